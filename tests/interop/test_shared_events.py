"""Public event files, checked against their own text and against what another loader wrote."""

import csv
import json
import re
from datetime import UTC, date, datetime
from decimal import Decimal

import jsonschema
import pytest

from support import ROOT, parquet_schema
from support.events import FIELDS
from support.program import json_lines
from support.readers import duckdb_rows, polars_rows, pyiceberg_rows, pyiceberg_table

# For each file, how many events load and how many fail.
COUNTS = {
    "ecommerce-a": (20, 0),
    "legacy-2014": (0, 2),
    "postgres-loader": (5, 0),
    "rdb-broken-migrations": (3, 0),
    "rdb-custom-contexts": (100, 0),
    "rdb-invalid-timestamp": (1, 2),
    "rdb-unknown-schema": (1, 3),
    "rdb-widerow-json": (46, 4),
    "rdb-widerow-parquet": (46, 4),
}
WITH_ROWS = [name for name, (loaded, _) in COUNTS.items() if loaded]
WITH_FAILURES = [name for name, (_, failed) in COUNTS.items() if failed]

BROKEN = "contexts_com_snowplowanalytics_snowplow_test_schema_broken_1"
SESSION = "contexts_com_snowplowanalytics_snowplow_client_session_1"
# Keys in rdb-custom-contexts.tsv that their schemas do not define.
UNDEFINED_KEYS = {"k_field", "l_field", "m_field"}
# The other loader adds this entity to events whose id repeats.
DUPLICATE = "contexts_com_snowplowanalytics_snowplow_duplicate_1"

with open(ROOT / "bench/enriched-fields.tsv") as _file:
    TYPES = {row["name"]: row["type"] for row in csv.DictReader(_file, delimiter="\t")}

each_reader = pytest.mark.parametrize("read", [pyiceberg_rows, duckdb_rows, polars_rows])


@pytest.fixture
def events(shared_data):
    return shared_data / "events"


@pytest.fixture
def load(firn, shared_data, events):
    def load_file(name, **settings):
        folders = ["iglu-central", "registries/rdb-loader", "registries/postgres-loader"]
        registries = [word for folder in folders for word in ("--iglu", shared_data / folder)]
        if name == "rdb-unknown-schema":
            settings["exitOnMissingIgluSchema"] = False
        code = 0 if name in WITH_ROWS else 1
        return firn.load(events / f"{name}.tsv", *registries, settings=settings, code=code)

    return load_file


def field_name(key):
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", key)
    return re.sub(r"[^a-z0-9_]", "_", words.lower())


def column_name(prefix, uri):
    vendor, name, _, version = uri.removeprefix("iglu:").split("/")
    name = re.sub(r"(?<=[^A-Z_])(?=[A-Z])", "_", name)
    return re.sub(r"[.-]", "_", f"{prefix}_{vendor}_{name}_{version.split('-')[0]}").lower()


def parse_json(text):
    return json.loads(text, parse_float=Decimal)


def plain_value(kind, text):
    if kind == "boolean":
        return text in ("1", "true")
    return text if kind in ("string", "timestamp") else Decimal(text)


def wide_row(line):
    """A line of TSV in the shape of the other loader's JSON output."""
    texts = {name: text for name, text in zip(FIELDS, line.split("\t"), strict=True) if text}
    row = {n: plain_value(TYPES[n], text) for n, text in texts.items() if TYPES[n] != "entities"}
    if "unstruct_event" in texts:
        event = parse_json(texts["unstruct_event"])["data"]
        row[column_name("unstruct_event", event["schema"])] = event["data"]
    for name in ("contexts", "derived_contexts"):
        for entity in parse_json(texts[name])["data"] if name in texts else []:
            data = entity["data"] | {"_schema_version": entity["schema"].rpartition("/")[2]}
            row.setdefault(column_name("contexts", entity["schema"]), []).append(data)
    return row


def differences(stored, source, path=""):
    """Yields the places where a value read from the table is not the JSON value it came from."""
    if isinstance(stored, dict) and isinstance(source, dict):
        source = {field_name(key): value for key, value in source.items()}
        for name in stored.keys() | source.keys():
            yield from differences(stored.get(name), source.get(name), f"{path}.{name}")
    elif isinstance(stored, list) and isinstance(source, list) and len(stored) == len(source):
        for pair in zip(stored, source, strict=True):
            yield from differences(*pair, f"{path}[]")
    elif not is_same_scalar(stored, source):
        yield f"{path}: {stored!r} was {source!r}"


def is_same_scalar(stored, source):
    if stored is None or source is None:
        return stored is source
    if isinstance(stored, datetime):
        try:
            moment = datetime.fromisoformat(source)
        except ValueError:
            return False  # That line failed, so it is no row's source.
        return stored == moment.replace(tzinfo=moment.tzinfo or UTC)
    if isinstance(stored, date):
        return stored == date.fromisoformat(source)
    if isinstance(stored, float):
        return stored == float(source)
    if isinstance(stored, str) and stored != source:
        try:
            return parse_json(stored) == source  # A field of type JSON.
        except ValueError:
            return False
    return stored == source and isinstance(stored, bool) == isinstance(source, bool)


def unexplained(rows, sources):
    """For each row that no source of its own matches, how it differs from the nearest."""
    sources, problems = list(sources), []
    for row in rows:
        assert row.pop("load_tstamp")
        found = [list(differences(row, source)) for source in sources]
        nearest = min(found, key=len)
        sources.pop(found.index(nearest))
        problems += nearest
    return problems


def without_keys(value, unwanted):
    if isinstance(value, dict):
        return {
            key: without_keys(item, unwanted) for key, item in value.items() if key not in unwanted
        }
    return [without_keys(item, unwanted) for item in value] if isinstance(value, list) else value


def as_seen_by(read, value):
    """PyIceberg reads a null list of structs as an empty one, whoever wrote it. DuckDB does not."""
    if read is not pyiceberg_rows:
        return value
    if isinstance(value, dict):
        return {key: as_seen_by(read, item) for key, item in value.items()}
    return [as_seen_by(read, item) for item in value] or None if isinstance(value, list) else value


def without_message(failure):
    return {key: value for key, value in failure.items() if key != "message"}


def test_every_file_has_its_counts(events):
    assert {file.stem for file in events.glob("*.tsv")} == set(COUNTS)


@pytest.mark.parametrize("name", WITH_ROWS)
def test_counts(firn, load, name):
    summary = load(name).json
    assert (summary["loaded"], summary["failed"]) == COUNTS[name]
    assert (len(firn.column("event_id")), len(firn.failed_events())) == COUNTS[name]


def test_a_file_of_an_older_format_loads_nothing_and_says_why(firn, load):
    assert "108" in load("legacy-2014").stderr
    failures = [without_message(event["data"]["failure"]) for event in firn.failed_events()]
    assert failures == [{"type": "FieldNumberMismatch", "fieldCount": 108}] * 2


@each_reader
@pytest.mark.parametrize("name", [name for name in WITH_ROWS if name != "rdb-broken-migrations"])
def test_rows_hold_the_values_of_the_file(firn, load, events, name, read):
    load(name)
    lines = (events / f"{name}.tsv").read_text().split("\n")
    sources = [wide_row(line) for line in lines if line.count("\t") == len(FIELDS) - 1]
    rows = as_seen_by(read, read(firn.table))
    assert len(rows) == COUNTS[name][0]
    assert unexplained(rows, as_seen_by(read, without_keys(sources, UNDEFINED_KEYS))) == []


def test_undefined_keys_are_counted(load):
    assert sum(load("rdb-custom-contexts").json["dropped_keys"].values()) == 27 * len(
        UNDEFINED_KEYS
    )


@each_reader
def test_rows_hold_the_values_that_the_other_loader_wrote(firn, load, events, read):
    load("rdb-widerow-json")
    lines = (events / "rdb-widerow-json.expected/widerows.ndjson").read_text().splitlines()
    sources = [parse_json(line) for line in lines]
    rows = without_keys(read(firn.table), {"_schema_version"})
    for row in rows:
        # Its JSON output lets a derived entity replace the tracker's. Firn keeps both.
        row[SESSION] = row[SESSION] and row[SESSION][-1:]
    assert len(rows) == 46
    assert unexplained(rows, sources) == []


@each_reader
def test_a_breaking_version_alone_goes_to_a_recovery_column(firn, load, read):
    [recovery] = load("rdb-broken-migrations").json["recovery_columns"]
    assert re.fullmatch(BROKEN + "_0_1_recovered_[0-9a-f]{8}", recovery)
    rows = as_seen_by(read, read(firn.table))
    assert {row["event_id"][:8]: (row[BROKEN], row[recovery]) for row in rows} == {
        "5710ea25": ([{"_schema_version": "1-0-0", "b_field": 1}], None),
        "cc80511b": (None, [{"_schema_version": "1-0-1", "b_field": "s"}]),
        "73716ce6": ([{"_schema_version": "1-1-0", "b_field": 2}], None),
    }


@pytest.mark.parametrize(
    "name", ["rdb-broken-migrations", "rdb-custom-contexts", "rdb-widerow-parquet"]
)
def test_types_are_those_that_the_other_loader_wrote(firn, load, events, name):
    def comparable(fields, left_out):
        # The two loaders spell recovery columns differently, and its file leaves them empty.
        return {
            re.sub(r"(_\d+_\d+)?_recovered_\w+", "_recovered", path): kind
            for path, kind in fields.items()
            if not re.search(left_out + r"|_recovered_\w+\.element\.", path)
        }

    load(name, respectIgluNullability=True)
    ours = parquet_schema.from_iceberg(pyiceberg_table(firn.table).schema().fields)
    theirs = parquet_schema.from_text((events / f"{name}.expected/parquet-schema.txt").read_text())
    assert comparable(ours, r"^load_tstamp$|\._schema_version$") == comparable(theirs, DUPLICATE)


@pytest.mark.parametrize("name", ["rdb-widerow-json", "rdb-widerow-parquet"])
def test_lines_that_the_other_loader_could_not_parse_fail_alike(firn, load, events, name):
    def parsing_errors(failed):
        found = [event["data"] for event in failed if "loader_parsing_error" in event["schema"]]
        return {data["payload"]: without_message(data["failure"]) for data in found}

    load(name)
    theirs = parsing_errors(json_lines((events / f"{name}.expected/badrows.ndjson").read_text()))
    assert len(theirs) == 2
    assert parsing_errors(firn.failed_events()) == theirs


@pytest.mark.parametrize("name", WITH_FAILURES)
def test_failed_events_are_valid_against_iglu_central(firn, load, shared_data, name):
    load(name)
    failed = firn.failed_events()
    assert len(failed) == COUNTS[name][1]
    for event in failed:
        file = shared_data / "iglu-central/schemas" / event["schema"].removeprefix("iglu:")
        validator = jsonschema.Draft4Validator(
            json.loads(file.read_text()), format_checker=jsonschema.FormatChecker()
        )
        validator.validate(event["data"])
