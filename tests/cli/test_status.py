"""`firn status`. tests/interop/test_status.py compares its figures with DuckDB's."""

import shutil

import pytest

from support import ROOT, delta
from support.events import enriched, self_describing
from support.healing import LENIENT, ORDER, order
from support.kinesis import STREAM
from support.repairs import CLICK, ENTITIES, EVENT, click, data, fix_schema
from support.replays import Archive, day, event
from support.status import (
    DAY,
    add_schemas,
    days_ago,
    mixed,
    paste,
    rows_by_column,
    said,
    screen,
    status,
)
from support.ticks import QUICK, ticks
from support.upkeep import data_files, upkeep

pytest_plugins = ["support.kinesis_fixtures"]

FIXTURES = ROOT / "tests/fixtures"
TAGS, BROKEN = "contexts_com_acme_tag_1", f"{EVENT}_0_1"


def commands(report):
    return [step["command"] for step in report["next"]]


def test_it_counts_days_and_schemas_without_a_data_file(firn, each_format, earlier):
    add_schemas(firn.registry)
    firn.load(mixed(0, 4), env=earlier(9 * DAY))
    firn.load(mixed(4, 16), env=earlier(2 * DAY))
    firn.load([click(16, data(1, "1-0-0"))], env=earlier(DAY))
    for file in data_files(firn.table):
        (firn.table / file).unlink()

    report = status(firn)
    assert said(report["rows"]) == 17 and report["format"] == each_format
    assert [said(each["rows"]) for each in report["days"]] == [0, 0, 0, 0, 12, 1, 0]
    assert rows_by_column(report) == {EVENT: 9, TAGS: 6, BROKEN: 4}
    assert [said(each["recent_rows"]) for each in report["schemas"]] == [7, 4]
    assert [said(each["age_seconds"]) // DAY for each in report["schemas"]] == [1, 2]
    assert said(report["age_seconds"]) // DAY == 1
    assert [said(each["rows"]) for each in status(firn, "--days", 2)["days"]] == [1, 0]
    text = screen(firn)
    assert f"{days_ago(2):%F}  12  {'#' * 40}\n" in text
    assert "  Last load  24 h ago, at " in text and "! Recovery   " + BROKEN in text


def test_the_chart_of_an_idle_table_ends_with_its_rows(firn):
    firn.load([event(0, 0), event(1, 49)], "--partition-by", "day(collector_tstamp)")
    report = status(firn)
    days = {each["day"]: said(each["rows"]) for each in report["days"]}
    assert days == {"2024-01-01": 1, "2024-01-02": 0, "2024-01-03": 1}
    assert report["day_column"] == "collector_tstamp" and said(report["age_seconds"]) < 600


def test_an_empty_table_has_never_been_loaded(firn, each_format):
    firn.load([])
    report = status(firn, "--max-age", "1h", code=1)
    assert (said(report["rows"]), report["age_seconds"], report["lag"]) == (0, None, None)
    assert "Last load  never" in screen(firn) and "Nothing to run next." in screen(firn)
    paste(firn, *commands(report))


def test_its_commands_heal_a_table_when_pasted(firn, each_format):
    firn.table = firn.folder / "it's a $table"
    add_schemas(firn.registry)
    firn.load([*mixed(0, 4), order(4)], settings=LENIENT)
    archive = Archive(firn)
    archive.add("a.tsv", [event(10 + n, 24 * n) for n in range(3)])
    archive.replay(days=(0, 1))
    archive.replay(days=(2, 3))

    report = status(firn)
    [column] = report["recovery_columns"]
    assert (column["version"], column["cause"]) == ("1-0-1", "'a' is string, but was int64")
    assert (column["schema"], column["repairable"]) == (None, None)
    assert said(report["failed"]["pending"]) == 1 and ORDER.split("/")[1] in screen(firn)
    assert said(report["gaps"]) == 1 and report["replays"][0]["missing"] == [[day(1), day(2)]]
    paste(firn, commands(report)[1], IGLU=str(firn.registry.path))

    registry = ("--iglu", firn.registry.path)
    [column] = status(firn, *registry)["recovery_columns"]
    assert column["schema"] == f"iglu:{CLICK}/jsonschema/1-0-1" and not column["repairable"]
    assert "no version supersedes it" in column["obstacle"] and "in 1-0-0" in column["cause"]

    fix_schema(firn.registry)
    firn.registry.add(ORDER, {"n": "integer"})
    for command in commands(status(firn, *registry)):
        paste(firn, command.replace(" --dry-run", ""))
    limits = ["--max-failed", 0, "--max-recovered", 0, "--max-gaps", 0, "--max-age", "1h"]
    report = status(firn, *registry, *limits)
    assert rows_by_column(report)[BROKEN] == 0 and said(report["rows"]) == 8
    paste(firn, *commands(report))
    assert commands(status(firn)) == []


def test_each_threshold_fails_by_itself(firn, earlier):
    add_schemas(firn.registry)
    firn.load([*mixed(0, 4), order(4)], settings=LENIENT, env=earlier(7200))
    leaves = status(firn)["leaf_columns"]
    limits = {"--max-age": ("1h", "3h"), "--max-failed": (0, 1), "--max-recovered": (0, 1)}
    limits["--max-columns"] = (leaves - 1, leaves)
    tight, loose = ([w for name, two in limits.items() for w in (name, two[i])] for i in (0, 1))
    assert status(firn, *loose)["exceeded"] == {}
    assert status(firn, *tight, code=1)["exceeded"].keys() == limits.keys()

    result = firn("status", "--table", firn.table, "--max-age", "1h", "--max-lag", "1h", code=1)
    assert "! Last load  2 h ago" in result.stdout
    assert "load is 2 h, which is more than --max-age 1h" in result.stderr
    assert "the lag is unknown, which may be more than --max-lag 1h" in result.stderr
    without_unit = firn("status", "--table", firn.table, "--max-age", 30, code=2)
    assert "must be a duration such as 7d, 6h or 30m" in without_unit.stderr


def test_hundreds_of_schemas_fit_a_screen_and_warn_of_the_limit(firn):
    keys = [f"com.acme/s{n}/1-0-0" for n in range(500)]
    for key in keys:
        firn.registry.add(key, {f"p{n}": "integer" for n in range(15)})
    firn.load([enriched(contexts=[self_describing(key, {"p0": 1}) for key in keys])])
    lines = screen(firn).splitlines()
    assert len(lines) <= 24
    assert any(line.startswith("! Columns    8,129 of 10,000") for line in lines)
    report = status(firn)
    assert [said(each["rows"]) for each in report["schemas"]] == [1] * 500
    assert paste(firn, *commands(report)).count("  entity com_acme_s") == 500
    assert "8129 leaf columns; past 10000" in firn("describe", "--table", firn.table).stderr


def test_describe_shows_the_columns_of_schemas_first(firn):
    add_schemas(firn.registry)
    firn.load([click(0, data(1, "1-0-0"), [data("x")])])
    text = firn("describe", "--table", firn.table).stdout
    assert text.index(EVENT) < text.index("(recovery column)") < text.index("  app_id")
    table = firn.describe()
    [flagged] = [column["name"] for column in table["columns"] if column.get("recovery")]
    assert flagged.startswith(ENTITIES) and table["columns"][0]["name"] == "app_id"
    assert (table["leaf_columns"], table["near_column_limit"]) == (132, False)


@pytest.mark.parametrize(
    "release, clicks, broken",
    [
        ("0.3.0/recovery-columns", "unknown", "at least 1"),
        ("0.4.0/schema-rows", 6, 3),
    ],
)
def test_stored_counts_are_read(firn, each_format, release, clicks, broken):
    shutil.copytree(FIXTURES / release / each_format, firn.table)
    counts = rows_by_column(status(firn))
    assert (counts[EVENT], counts[BROKEN]) == (clicks, broken)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_an_earlier_table_says_what_it_does_not_know(firn, each_format, release):
    shutil.copytree(FIXTURES / release / each_format, firn.table)
    report = status(firn, "--max-recovered", 100, code=1)
    assert said(report["rows"]) == sum(said(each["rows"]) for each in report["days"]) == 5
    assert set(rows_by_column(report).values()) == {"unknown"} and report["uncounted_files"]
    assert said(report["failed"]["pending"]) == 1 and report["lag"]["watermark"]
    upkeep(firn, "optimize", "--all")
    assert status(firn, "--max-recovered", 1)["uncounted_files"] == 0


@pytest.mark.parametrize("tag", ["zz", "1:2", "1:-2,", "1:2,,"])
def test_a_damaged_count_is_unknown(firn, tag):
    firn.format = "delta"
    add_schemas(firn.registry)
    firn.load(mixed(0, 1))
    [add] = delta.actions(firn.table, "add")
    delta.append_commit(firn.table, {"add": add | {"tags": {"firn.schemaRows": tag}}})
    assert rows_by_column(status(firn))[EVENT] == "unknown"


def test_only_the_newest_failed_events_are_read(firn):
    firn.load([order(0), enriched()], settings=LENIENT)
    [stored] = (firn.table / "_failed").iterdir()
    for n in range(4096):
        stored.with_name(f"9999-{n:04}.jsonl").write_text("cut short\n" if n == 4095 else "")
    assert said(status(firn)["failed"]["pending"]) == "at least 1"
    assert said(status(firn, "--all")["failed"]["pending"]) == 2


def test_kafka_tells_the_lag(firn, kafka, tick_schema):
    topics = [kafka.create_topic(partitions=2) for _ in range(2)]
    source = ["--brokers", kafka.brokers, "--topic", topics[0], "--topic", topics[1]]
    kafka.produce(topics[0], ticks(4))
    kafka.produce(topics[1], ticks(4, 6))
    firn.catch_up(*source, settings=QUICK)
    assert status(firn)["lag"]["seconds"]["accuracy"] == "at most"
    assert said(status(firn, *source, "--max-lag", "1s")["lag"]["messages"]) == 0

    kafka.produce(topics[0], ticks(6, 9))
    kafka.produce(topics[1], ticks(9, 11))
    report = status(firn, *source, "--max-lag", "1m", code=1)
    assert said(report["lag"]["messages"]) == 5
    assert "Lag        5 messages; in time, at most" in screen(firn, *source)
    paste(firn, *commands(report), IGLU=str(firn.registry.path))


def test_a_stream_that_does_not_answer_hides_nothing_else(firn, kinesis):
    kinesis.send(ticks(3))
    firn.catch_up()
    assert said(status(firn)["lag"]["seconds"]) == 0
    kinesis.send(ticks(3, 5))
    assert said(status(firn)["lag"]["seconds"]) > 0

    secrets = {"erasure.key": "hunter2" * 5, "output.good.catalog.options.a": "hunter2"}
    report = status(firn, "--stream", f"no-{STREAM}", settings=secrets)
    assert said(report["rows"]) == 3 and f"no-{STREAM}" in report["lag"]["error"]
    [command] = commands(report)
    assert 'erasure.key="$ERASURE_KEY"' in command and "hunter2" not in command
