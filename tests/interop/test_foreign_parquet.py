"""Tables whose files PyArrow wrote and whose metadata PyIceberg wrote, read and rewritten."""

import datetime as dt
import itertools
import json
import math
import random
import struct
import uuid
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import types as t
from pyiceberg.io.pyarrow import PyArrowFileIO, schema_to_pyarrow
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestEntry,
    ManifestEntryStatus,
    ManifestWriterV2,
    write_manifest_list,
)
from pyiceberg.partitioning import UNPARTITIONED_PARTITION_SPEC
from pyiceberg.schema import Schema
from pyiceberg.table.metadata import new_table_metadata
from pyiceberg.table.sorting import UNSORTED_SORT_ORDER
from pyiceberg.typedef import Record

EPOCH = dt.datetime(1970, 1, 1)


def field(number, name, kind, required=False):
    return t.NestedField(number, name, kind, required=required)


ITEM = t.StructType(
    field(31, "sku", t.StringType(), required=True),
    field(32, "sizes", t.ListType(33, t.IntegerType(), element_required=True)),
)
EVERY_TYPE = Schema(
    field(1, "long", t.LongType(), required=True),
    field(2, "boolean", t.BooleanType()),
    field(3, "int", t.IntegerType()),
    field(4, "float", t.FloatType()),
    field(5, "double", t.DoubleType()),
    field(6, "small", t.DecimalType(9, 2)),
    field(7, "medium", t.DecimalType(15, 0)),
    field(8, "large", t.DecimalType(28, 0)),
    field(9, "date", t.DateType()),
    field(10, "time", t.TimeType()),
    field(11, "local", t.TimestampType()),
    field(12, "instant", t.TimestamptzType()),
    field(13, "string", t.StringType()),
    field(14, "uuid", t.UUIDType()),
    field(15, "fixed", t.FixedType(3)),
    field(16, "binary", t.BinaryType()),
    field(17, "items", t.ListType(30, ITEM, element_required=False)),
    field(18, "grid", t.ListType(34, t.ListType(35, t.LongType(), False), False)),
    field(19, "names", t.MapType(36, t.StringType(), 37, t.DoubleType(), False)),
    field(20, "numbers", t.MapType(38, t.IntegerType(), 39, t.ListType(40, t.DateType()))),
)

DELTAS = {
    **dict.fromkeys(["long", "int", "grid.list.element.list.element"], "DELTA_BINARY_PACKED"),
    **dict.fromkeys(["binary", "fixed", "large", "items.list.element.sku"], "DELTA_BYTE_ARRAY"),
    "string": "DELTA_LENGTH_BYTE_ARRAY",
}
SPLIT = dict.fromkeys(["long", "int", "float", "double", "fixed", "large"], "BYTE_STREAM_SPLIT")


def time_text(value):
    micros = value.microsecond
    return value.isoformat(
        timespec="microseconds" if micros % 1000 else "milliseconds" if micros else "seconds"
    )


def leaf_value(kind, rng):
    """A value for PyArrow, and what a scan should print for it."""
    number = rng.randrange(-3, 3) if rng.random() < 0.5 else rng.randrange(-(10**9) + 1, 10**9)
    moment = EPOCH + dt.timedelta(seconds=number, microseconds=number)
    raw = rng.randbytes(16)
    if isinstance(kind, t.DecimalType):
        value = Decimal(number * 10 ** (kind.precision - 9)).scaleb(-kind.scale)
        return value, float(value) if kind.scale else int(value)
    single = struct.unpack("f", struct.pack("f", number / 7))[0]
    return {
        t.BooleanType: (number > 0,) * 2,
        t.IntegerType: (number,) * 2,
        t.LongType: (number << 33,) * 2,
        t.FloatType: (single,) * 2,
        t.DoubleType: (number / 7,) * 2,
        t.DateType: (moment.date(), moment.date().isoformat()),
        t.TimeType: (moment.time(), time_text(moment.time())),
        t.TimestampType: (moment, time_text(moment)),
        t.TimestamptzType: (moment.replace(tzinfo=dt.UTC), time_text(moment) + "Z"),
        t.StringType: ('é"\n' * (number % 3),) * 2,
        t.UUIDType: (raw, str(uuid.UUID(bytes=raw))),
        t.FixedType: (raw[:3], raw[:3].hex()),
        t.BinaryType: (raw[: number % 9], raw[: number % 9].hex()),
    }[type(kind)]


def random_value(kind, required, rng):
    if not required and rng.random() < 0.2:
        return None, None
    if isinstance(kind, t.StructType):
        pairs = {f.name: random_value(f.field_type, f.required, rng) for f in kind.fields}
        return tuple({name: pair[side] for name, pair in pairs.items()} for side in (0, 1))
    count = range(rng.randrange(4))
    if isinstance(kind, t.ListType):
        pairs = [random_value(kind.element_type, kind.element_required, rng) for _ in count]
        return tuple([pair[side] for pair in pairs] for side in (0, 1))
    if isinstance(kind, t.MapType):
        keys = dict.fromkeys(leaf_value(kind.key_type, rng)[0] for _ in count)
        pairs = {key: random_value(kind.value_type, kind.value_required, rng) for key in keys}
        return [(k, v[0]) for k, v in pairs.items()], {str(k): v[1] for k, v in pairs.items()}
    return leaf_value(kind, rng)


def make_table(folder, schema, rows, arrow_schema=None, properties=None, **parquet_options):
    """An Iceberg table of one data file. The schema keeps its field ids."""
    folder.mkdir(parents=True)
    data = pa.Table.from_pylist(rows, arrow_schema or schema_to_pyarrow(schema))
    pq.write_table(data, folder / "rows.parquet", **parquet_options)
    adopt(folder, schema, len(rows), properties=properties)


def describe_file(path, row_count, content=DataFileContent.DATA, **more):
    return DataFile.from_args(
        content=content,
        file_path=path.as_uri(),
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=row_count,
        file_size_in_bytes=path.stat().st_size,
        **more,
    )


class DeleteManifestWriter(ManifestWriterV2):
    def content(self):
        return ManifestContent.DELETES


def write_manifest(kind, path, schema, files, sequence_number):
    output = PyArrowFileIO().new_output(path.as_uri())
    with kind(UNPARTITIONED_PARTITION_SPEC, schema, output, 1, "deflate") as manifest:
        for file in files:
            entry = {"snapshot_id": 1, "sequence_number": sequence_number, "data_file": file}
            manifest.add(ManifestEntry.from_args(status=ManifestEntryStatus.ADDED, **entry))
    return manifest.to_manifest_file()


def adopt(folder, schema, row_count, deletes=(), properties=None):
    """Makes a table of the folder's rows.parquet, and of delete files that came later."""
    (folder / "metadata").mkdir()
    files = [describe_file(folder / "rows.parquet", row_count)]
    manifests = [write_manifest(ManifestWriterV2, folder / "metadata/m.avro", schema, files, 1)]
    if deletes:
        path = folder / "metadata/d.avro"
        manifests.append(write_manifest(DeleteManifestWriter, path, schema, deletes, 2))
    list_uri, spec = (folder / "metadata/list.avro").as_uri(), UNPARTITIONED_PARTITION_SPEC
    with write_manifest_list(2, PyArrowFileIO().new_output(list_uri), 1, None, 2, "deflate") as out:
        out.add_manifests(manifests)

    empty = new_table_metadata(schema, spec, UNSORTED_SORT_ORDER, folder.as_uri())
    metadata = json.loads(empty.model_dump_json())
    snapshot = {"snapshot-id": 1, "timestamp-ms": metadata["last-updated-ms"]}
    details = {"sequence-number": 2, "manifest-list": list_uri, "summary": {"operation": "append"}}
    metadata |= {
        "schemas": [json.loads(schema.model_dump_json())],
        "last-column-id": schema.highest_field_id,
        "last-sequence-number": 2,
        "properties": properties or {},
        "current-snapshot-id": 1,
        "snapshots": [snapshot | details],
        "snapshot-log": [snapshot],
        "refs": {"main": {"snapshot-id": 1, "type": "branch"}},
    }
    (folder / "metadata/v1.metadata.json").write_text(json.dumps(metadata))
    (folder / "metadata/version-hint.text").write_text("1")


def check_every_type(firn, **parquet_options):
    rng = random.Random(1)
    rows, printed = zip(
        *(random_value(EVERY_TYPE.as_struct(), True, rng) for _ in range(1200)), strict=True
    )
    small = {"row_group_size": 700, "data_page_size": 2000, "write_batch_size": 300}
    make_table(firn.table, EVERY_TYPE, list(rows), **small, **parquet_options)
    assert firn.scan() == list(printed)
    rewrite(firn)
    assert firn.scan() == list(printed)


@pytest.mark.parametrize(
    ("codec", "page_version", "dictionary"),
    [
        ("none", "1.0", True),
        ("none", "2.0", False),
        ("snappy", "1.0", False),
        ("snappy", "2.0", True),
        ("gzip", "2.0", True),
        ("zstd", "1.0", True),
        ("zstd", "2.0", False),
        ("lz4", "1.0", True),
        ("brotli", "2.0", False),
    ],
)
def test_every_type_codec_and_page(firn, codec, page_version, dictionary):
    check_every_type(
        firn, compression=codec, data_page_version=page_version, use_dictionary=dictionary
    )


@pytest.mark.parametrize(
    "options",
    [
        {"version": "1.0"},
        {"dictionary_pagesize_limit": 100},
        {"store_decimal_as_integer": True},
        {"use_deprecated_int96_timestamps": True},
        {"write_page_index": True, "write_page_checksum": True},
        {"column_encoding": DELTAS, "use_dictionary": False, "data_page_version": "2.0"},
        {"column_encoding": SPLIT, "use_dictionary": False},
    ],
    ids=lambda options: next(iter(options)),
)
def test_other_layouts(firn, options):
    check_every_type(firn, **options)


@pytest.mark.parametrize(
    ("stored", "value", "kind", "printed"),
    [
        (pa.int32(), -5, t.LongType(), -5),
        (pa.float32(), 1.5, t.DoubleType(), 1.5),
        (pa.decimal128(4, 2), Decimal("-1.25"), t.DecimalType(30, 2), -1.25),
        (pa.timestamp("ms", "UTC"), 1, t.TimestamptzType(), "1970-01-01T00:00:00.001Z"),
        (pa.timestamp("ns"), -1, t.TimestampType(), "1969-12-31T23:59:59.999999"),
        (pa.uint32(), 2**32 - 1, t.LongType(), 2**32 - 1),
        (pa.uint64(), 2**64 - 1, t.DecimalType(20, 0), 2**64 - 1),
        (pa.int32(), -5, t.DoubleType(), -5),
        (pa.decimal128(4, 2), Decimal("-1.25"), t.DecimalType(9, 4), -1.25),
        (pa.date32(), 1, t.TimestampType(), "1970-01-02T00:00:00"),
        (pa.time32("ms"), 1000, t.TimeType(), "00:00:01"),
    ],
)
def test_promotions_and_units(firn, stored, value, kind, printed):
    arrow_schema = pa.schema([pa.field("old", stored, metadata={"PARQUET:field_id": "1"})])
    make_table(firn.table, Schema(field(1, "a", kind)), [{"old": value}, {}], arrow_schema)
    assert firn.column("a") == [printed, None]
    rewrite(firn)
    assert firn.column("a") == [printed, None]


@pytest.mark.parametrize(
    ("stored", "value", "kind", "says"),
    [
        (pa.uint64(), 2**63, t.LongType(), "too large"),
        (pa.decimal128(4, 0), 1000, t.DecimalType(3, 0), "too large"),
        (pa.binary(2), b"ab", t.FixedType(3), "cannot be read as fixed(3)"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(firn, stored, value, kind, says):
    make_table(firn.table, Schema(field(1, "a", kind)), [{"a": value}], pa.schema({"a": stored}))
    result = firn("scan", "--table", firn.table, code=1)
    assert says in result.stderr and "'rows.parquet': column 'a'" in result.stderr
    assert result.stdout == ""
    assert says in firn("optimize", "--table", firn.table, "--all", code=1).stderr


def test_a_page_is_checked_against_its_checksum(firn):
    options = {"compression": "none", "write_page_checksum": True, "write_statistics": False}
    make_table(firn.table, Schema(field(1, "a", t.StringType())), [{"a": "intact"}], **options)
    path = firn.table / "rows.parquet"
    path.write_bytes(path.read_bytes().replace(b"intact", b"broken"))
    assert "checksum is wrong" in firn("scan", "--table", firn.table, code=1).stderr


def id_of(arrow_field, ids):
    """Without ids in the file, fields are found by name."""
    return max(int((arrow_field.metadata or {}).get(b"PARQUET:field_id", 0)), 0) or next(ids)


def iceberg_type(kind, ids):
    if pa.types.is_struct(kind):
        return t.StructType(
            *(field(id_of(f, ids), f.name, iceberg_type(f.type, ids)) for f in kind)
        )
    if pa.types.is_map(kind):
        key, value = iceberg_type(kind.key_type, ids), iceberg_type(kind.item_type, ids)
        return t.MapType(next(ids), key, next(ids), value, False)
    if pa.types.is_list(kind):
        return t.ListType(next(ids), iceberg_type(kind.value_type, ids), False)
    if pa.types.is_decimal(kind):
        return t.DecimalType(kind.precision, kind.scale)
    return {
        pa.null(): t.IntegerType(),
        pa.bool_(): t.BooleanType(),
        pa.int32(): t.IntegerType(),
        pa.int64(): t.LongType(),
        pa.uint64(): t.DecimalType(20, 0),
        pa.float32(): t.FloatType(),
        pa.float64(): t.DoubleType(),
        pa.string(): t.StringType(),
        pa.binary(): t.BinaryType(),
        pa.timestamp("us"): t.TimestampType(),
    }[kind]


def as_printed(value):
    if isinstance(value, dict):
        return {str(key): as_printed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_printed(item) for item in value]
    convert = {bytes: bytes.hex, Decimal: float, dt.datetime: time_text}.get(type(value))
    return convert(value) if convert else value


def test_the_files_of_other_writers_read_as_pyarrow_reads_them(firn, shared_data, tmp_path):
    paths = sorted((shared_data / "parquet").glob("*.parquet"))
    assert len(paths) >= 25
    for path in paths:
        file = pq.ParquetFile(path, coerce_int96_timestamp_unit="us")
        rows = file.read().to_pylist(maps_as_pydicts="strict")
        schema = Schema(*iceberg_type(pa.struct(file.schema_arrow), itertools.count(1000)).fields)
        firn.table = tmp_path / path.stem
        firn.table.mkdir()
        (firn.table / "rows.parquet").write_bytes(path.read_bytes())
        adopt(firn.table, schema, len(rows))
        assert firn.scan() == as_printed(rows), path.name
        firn("optimize", "--table", firn.table, "--all")
        assert firn.scan() == as_printed(rows), path.name


def rewrite(firn):
    """The file that optimize makes of the table, by column."""
    firn("optimize", "--table", firn.table, "--all")
    [path] = firn.table.glob("data/**/*.parquet")
    return path


@pytest.mark.parametrize("codec", ["zstd", "snappy", "gzip", "uncompressed"])
def test_a_rewrite_keeps_every_value(firn, codec):
    rng = random.Random(2)
    rows = [random_value(EVERY_TYPE.as_struct(), True, rng)[0] | {"long": n} for n in range(400)]
    properties = {
        "write.parquet.compression-codec": codec,
        "write.parquet.row-group-size-bytes": "1",
    }
    schema = Schema(field(1, "long", t.LongType()), *EVERY_TYPE.fields[1:])
    make_table(firn.table, schema, rows, properties=properties)
    new, old = pq.ParquetFile(rewrite(firn)), pq.ParquetFile(firn.table / "rows.parquet")
    assert new.read().to_pylist() == old.read().to_pylist()
    assert new.num_row_groups == 4

    for group in range(new.num_row_groups):
        values = new.read_row_group(group)
        for i, column in enumerate(EVERY_TYPE.fields[:16]):
            chunk = new.metadata.row_group(group).column(i)
            present = values[column.name].drop_null().to_pylist()
            present = [v.bytes if isinstance(v, uuid.UUID) else v for v in present]
            assert chunk.compression == codec.upper()
            assert (chunk.statistics.min, chunk.statistics.max) == (min(present), max(present))


def test_filters_find_every_row_of_a_rewritten_file(firn):
    filtered = [field(1, "long", t.LongType()), field(2, "word", t.StringType())]
    schema = Schema(*filtered, field(3, "real", t.DoubleType()))
    rows = [{"long": 2 * n, "word": f"w{n % 50}", "real": n or math.nan} for n in range(5000)]
    enabled = {f"write.parquet.bloom-filter-enabled.column.{f.name}": "true" for f in filtered}
    make_table(firn.table, schema, rows, properties=enabled)
    path, db = str(rewrite(firn)), duckdb.connect()

    def excluded(column, values):
        query = "SELECT bloom_filter_excludes FROM parquet_bloom_probe(?, ?, ?)"
        return sum(db.execute(query, [path, column, value]).fetchone()[0] for value in values)

    assert excluded("long", range(0, 10000, 200)) == 0
    assert excluded("long", range(1, 10000, 200)) >= 45
    assert excluded("word", [f"w{n}" for n in range(50)]) == 0
    assert excluded("word", [f"x{n}" for n in range(50)]) >= 45
    # No reader here shows it yet. In Thrift: null_count (3) is 0, nan_count (9) is 1, and no more.
    assert b"\x36\x00\x66\x02\x00" in Path(path).read_bytes()[-1000:]
    # DuckDB ranks NaN highest.
    assert db.sql(f"SELECT long FROM '{path}' WHERE real > 9999").fetchall() == [(0,)]


def test_a_dictionary_after_the_first_page_is_left_to_the_reader_of_rows(firn, tmp_path):
    schema, rows = Schema(field(1, "long", t.LongType())), [{"long": n} for n in range(40)]
    how = {"compression": "none", "write_batch_size": 20, "dictionary_pagesize_limit": 1}
    make_table(firn.table, schema, rows, **how)
    make_table(tmp_path / "plain", schema, rows[20:], use_dictionary=False, **how)
    path = firn.table / "rows.parquet"
    chunk, last_page = (
        pq.read_metadata(each).row_group(0).column(0).total_compressed_size
        for each in (path, tmp_path / "plain/rows.parquet")
    )
    data, end = path.read_bytes(), len(b"PAR1") + chunk
    path.write_bytes(b"PAR1" + data[end - last_page : end] + data[4 : end - last_page] + data[end:])
    assert pq.read_table(rewrite(firn)).to_pylist() == rows[20:] + rows[:20]


def test_deleted_rows_stay_deleted(firn):
    long, word = field(1, "long", t.LongType()), field(2, "word", t.StringType())
    rows = [{"long": n, "word": ["a", "b", None][n % 3]} for n in range(3000)]
    gone = range(0, 3000, 7)
    firn.table.mkdir()

    def write(name, fields, values, content=DataFileContent.DATA, **more):
        data = pa.Table.from_pylist(values, schema_to_pyarrow(Schema(*fields)))
        pq.write_table(data, firn.table / name, row_group_size=400)
        return describe_file(firn.table / name, len(values), content, **more)

    path = write("rows.parquet", [long, word], rows).file_path
    place = [field(2147483546, "file_path", t.StringType()), field(2147483545, "pos", t.LongType())]
    places = [{"file_path": path, "pos": n} for n in gone] + [{"file_path": path + "2", "pos": 1}]
    deletes = [
        write("p.parquet", place, places, DataFileContent.POSITION_DELETES),
        write("e.parquet", [word], [{}], DataFileContent.EQUALITY_DELETES, equality_ids=[2]),
    ]
    adopt(firn.table, Schema(long, word), len(rows), deletes)
    left = [row for row in rows if row["word"] and row["long"] not in gone]
    assert firn.column("long") == [row["long"] for row in left]
    assert pq.read_table(rewrite(firn)).to_pylist() == firn.scan() == left
