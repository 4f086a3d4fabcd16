"""Firn's Parquet files, as PyArrow and DuckDB read them."""

import datetime
import json
import random
from decimal import Decimal

import duckdb
import polars
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from support.events import enriched, event_id, self_describing
from support.families import filled

UTC = datetime.UTC
EPOCH = datetime.datetime(1970, 1, 1, tzinfo=UTC)

pytest_plugins = ["support.trino"]


def decimals(digits):
    bound = 10 ** (digits - 3)
    schema = {"type": "number", "multipleOf": 0.01, "minimum": -bound, "maximum": bound}
    return schema, lambda rng: Decimal(f"{rng.randint(-bound, bound)}e-2")


LEAVES = [
    ({"type": "boolean"}, lambda rng: rng.random() < 0.5),
    ({"type": "integer", "minimum": -9, "maximum": 9}, lambda rng: rng.randint(-9, 9)),
    ({"type": "integer"}, lambda rng: rng.getrandbits(64) - 2**63),
    ({"type": "number"}, lambda rng: rng.choice([0.0, -0.0, rng.gauss(0, 1e6)])),
    ({"type": "string"}, lambda rng: rng.choice(["", "a", "é" * 70, "\U0010ffff" * 70])),
    ({"type": "string"}, lambda rng: f"{rng.getrandbits(12):x}"),
    (
        {"type": "string", "format": "date"},
        lambda rng: EPOCH.date() + datetime.timedelta(rng.randint(-999, 999)),
    ),
    (
        {"type": "string", "format": "date-time"},
        lambda rng: EPOCH + datetime.timedelta(microseconds=rng.getrandbits(50) - 2**49),
    ),
    *map(decimals, (9, 18, 38)),
]


def random_type(rng, depth):
    """A JSON Schema, and a function that makes values of it."""
    draw = rng.random() if depth else 1
    if draw < 0.3:
        schema, item = maybe_null(rng, *random_type(rng, depth - 1))
        sizes = rng.choice([[0, 1, 3], [1], [0, 0, 0, 12]])
        return {"type": "array", "items": schema}, lambda r: [
            item(r) for _ in range(r.choice(sizes))
        ]
    return random_object(rng, depth - 1) if draw < 0.5 else rng.choice(LEAVES)


def maybe_null(rng, schema, make):
    share = rng.choice([0, 0, 0.01, 0.5, 0.99])
    if not share:
        return schema, make
    nullable = schema | {"type": [schema["type"], "null"]}
    return nullable, lambda r: None if r.random() < share else make(r)


def random_object(rng, depth):
    members = {name: maybe_null(rng, *random_type(rng, depth)) for name in "abcd"}
    properties = {name: schema for name, (schema, _) in members.items()}
    schema = {"type": "object", "properties": properties, "required": list(members)}
    return schema, lambda r: {name: make(r) for name, (_, make) in members.items()}


def to_json(value):
    def special(leaf):
        return f"<<{leaf}>>" if isinstance(leaf, Decimal) else leaf.isoformat()

    return json.dumps(value, default=special).replace('"<<', "").replace('>>"', "")


def only_file(firn):
    [path] = firn.table.glob("data/*.parquet")
    return path


def check_statistics(path):
    """Of every chunk, against the values in its pages."""
    file = pq.ParquetFile(path)
    for group in range(file.num_row_groups):
        metadata = file.metadata.row_group(group)
        leaves = [leaf for column in file.read_row_group(group).columns for leaf in flatten(column)]
        for i, leaf in enumerate(leaves):
            statistics, values = metadata.column(i).statistics, leaf.drop_null()
            assert statistics.num_values == len(values)
            if len(values) and statistics.has_min_max:
                extremes = pc.min_max(values).as_py()
                assert statistics.min <= extremes["min"] <= extremes["max"] <= statistics.max
                if not isinstance(statistics.min, str):
                    assert (statistics.min, statistics.max) == tuple(extremes.values())


def flatten(array):
    if str(array.type).startswith("list"):
        return flatten(pc.list_flatten(array))
    if str(array.type).startswith("struct"):
        return [leaf for child in array.flatten() for leaf in flatten(child)]
    return [array]


@pytest.mark.parametrize("seed", range(8))
def test_random_nested_values_come_back(firn, registry, seed):
    rng = random.Random(seed)
    schema, make = random_object(rng, 3)
    late_schema, make_late = random_type(rng, 2)
    registry.add("com.acme/t/1-0-0", **schema)
    registry.add("com.acme/t/1-0-1", schema["properties"] | {"e": late_schema}, required=[*"abcd"])

    events, expected = [], []
    for i in range(1500):
        entities, stored = [], []
        for _ in range(rng.choice([0, 1, 1, 2])):
            late = {"e": make_late(rng)} if i > 700 and rng.random() < 0.5 else {}
            version, data = f"1-0-{len(late)}", make(rng) | late
            entities.append(self_describing(f"com.acme/t/{version}", data))
            stored.append({"_schema_version": version, "e": None} | data)
        events.append(
            to_json(
                self_describing(
                    "com.example/placeholder/1-0-0", {}, contexts=entities, txn_id=i % 100
                )
            )
        )
        expected.append(stored or None)
    firn.load(events, "--threads", 1, settings={"respectIgluNullability": seed % 2 == 0})

    path, column = only_file(firn), "contexts_com_acme_t_1"
    assert pq.read_table(path)[column].to_pylist() == expected
    assert [row[0] for row in duckdb.sql(f"SELECT {column} FROM '{path}'").fetchall()] == expected
    check_statistics(path)

    # A delete copies the other rows by column.
    firn("delete", "--table", firn.table, "--where", "txn_id < 3 OR txn_id = 50")
    [copy] = set(firn.table.glob("data/*.parquet")) - {path}
    kept = [row for i, row in enumerate(expected) if i % 100 not in (0, 1, 2, 50)]
    assert pq.read_table(copy)[column].to_pylist() == kept
    check_statistics(copy)


def test_siblings_whose_pages_end_at_different_rows_keep_their_levels(firn, registry):
    sizes = {"long": 300, "as_long": 300, "shorter": 170, "short": 1, "gaps": 300, "never": 0}
    registry.add("com.acme/t/1-0-0", dict.fromkeys(sizes, "string"))
    rng = random.Random(2)

    def entity(i):
        data = {name: rng.randbytes(size).hex() or None for name, size in sizes.items()}
        return data | ({"gaps": None} if 2000 < i < 4000 and i % 3 else {})

    rows = [[entity(i) for _ in range(rng.choice([0, 1, 3]))] for i in range(8000)]
    firn.load(
        [
            enriched(contexts=[self_describing("com.acme/t/1-0-0", data) for data in row])
            for row in rows
        ],
        "--threads",
        1,
    )

    path, column = only_file(firn), "contexts_com_acme_t_1"
    expected = [[{"_schema_version": "1-0-0"} | data for data in row] or None for row in rows]
    assert pq.read_table(path)[column].to_pylist() == expected
    assert [row[0] for row in duckdb.sql(f"SELECT {column} FROM '{path}'").fetchall()] == expected
    check_statistics(path)


def load_rare_entities(firn, registry):
    """Their pages are mostly levels, which the leaves share. Returns each column's rows."""
    rng = random.Random(3)
    makers = {
        "flag": lambda: rng.choice(["on", "off"]),
        "id": lambda: rng.randbytes(60).hex(),
        "never": lambda: None,
        "sometimes": lambda: rng.choice([None, "x"]),
        "url": lambda: "https://example.com/" * 9 + rng.choice("abc"),
    }
    shares = {"a": 0.003, "b": 0.03, "c": 0.1}
    expected = {name: [] for name in shares}
    events = [[] for _ in range(8000)]
    for name, share in shares.items():
        registry.add(f"com.acme/{name}/1-0-0", dict.fromkeys(makers, "string"))
        for entities in events:
            data = {key: make() for key, make in makers.items()} if rng.random() < share else None
            expected[name].append(data and [{"_schema_version": "1-0-0"} | data])
            if data:
                entities.append(self_describing(f"com.acme/{name}/1-0-0", data))
    lines = [enriched(contexts=entities, txn_id=i) for i, entities in enumerate(events)]
    firn.load(lines, "--threads", 1)
    return {f"contexts_com_acme_{name}_1": rows for name, rows in expected.items()}


def test_rare_entities_whose_leaves_share_their_levels_come_back(firn, registry):
    expected = load_rare_entities(firn, registry)
    path = only_file(firn)
    check_statistics(path)
    firn("delete", "--table", firn.table, "--where", "txn_id = 0")  # Firn reads them too.
    [copy] = set(firn.table.glob("data/*.parquet")) - {path}
    for column, rows in expected.items():
        assert pq.read_table(path)[column].to_pylist() == rows
        assert polars.read_parquet(path)[column].to_list() == rows
        assert [row[0] for row in duckdb.sql(f"SELECT {column} FROM '{path}'").fetchall()] == rows
        assert pq.read_table(copy)[column].to_pylist() == rows[1:]


def assert_rare_entities(rows, expected):
    rows = sorted(rows, key=lambda row: row["txn_id"])
    for column, entities in expected.items():
        assert filled([row.get(column) for row in rows]) == filled(entities)


def test_spark_reads_rare_entities(firn, registry, spark):
    expected = load_rare_entities(firn, registry)
    assert_rare_entities(spark.rows(firn.table, ", ".join(["txn_id", *expected])), expected)


def test_trino_reads_rare_entities(firn, registry, trino):
    """Its zstd is not the reference library."""
    expected = load_rare_entities(firn, registry)
    assert_rare_entities(trino.rows(trino.register(firn.table)), expected)


def test_many_pages_dictionaries_that_give_out_and_several_row_groups(firn, registry):
    registry.add("com.acme/t/1-0-0", {"words": {"type": "array", "items": {"type": "string"}}})
    rng = random.Random(1)
    rows = [
        {
            "event_id": event_id(i),
            "app_id": "constant",
            "user_id": f"user-{i // 2}" if i % 7 else None,  # Outgrows its dictionary midway.
            "page_title": rng.randbytes(150).hex(),
            "txn_id": i // 1000,
            "se_label": "late" if i > 150_000 else None,
        }
        for i in range(160_000)
    ]
    words = [f"{i:x}" for i in range(70_000)]  # Fills a dictionary within one row.
    events = [enriched(**row) for row in rows]
    events[5] = enriched(self_describing("com.acme/t/1-0-0", {"words": words * 2}), **rows[5])
    firn.load(events, "--threads", 1, settings={"inMemBatchBytes": "32MB"})

    path = only_file(firn)
    table, metadata = pq.read_table(path), pq.read_metadata(path)
    assert table.select(list(rows[0])).to_pylist() == rows
    assert table["unstruct_event_com_acme_t_1"].drop_null().to_pylist() == [{"words": words * 2}]
    assert metadata.num_row_groups > 1
    chunks = {c.path_in_schema: c for c in map(metadata.row_group(0).column, range(129))}
    assert chunks["app_id"].has_dictionary_page and chunks["app_id"].total_compressed_size < 500
    assert not chunks["event_id"].has_dictionary_page
    assert {chunk.compression for chunk in chunks.values()} == {"ZSTD"}
    check_statistics(path)
