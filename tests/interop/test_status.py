"""The figures of `firn status`, against DuckDB's counts over the rows."""

from datetime import date, datetime

import pytest
from deltalake import DeltaTable

from support.bigquery.faults import ApiError, refuse
from support.folder_catalog import FolderCatalog
from support.people import merge_on_read
from support.readers import duckdb_rows
from support.repairs import EVENT, fix_schema, repair
from support.replays import Archive
from support.status import DAY, add_schemas, days_ago, mixed, rows_by_column, said, screen, status
from support.upkeep import commits, upkeep

pytest_plugins = ["support.bigquery.fixtures"]


def check(figure, truth, slack=0):
    least, most = figure["least"], figure["most"]
    assert least - slack <= truth and (most is None or truth <= most + slack), (figure, truth)
    assert (figure["accuracy"] == "exact") == (least == most)


def check_against_duckdb(firn):
    """Returns whether all counts are exact."""
    report = status(firn)
    now = datetime.fromisoformat(report["time"])
    columns = report["schemas"] + report["recovery_columns"]
    day = f"{report['day_column']}::DATE"
    days = [date.fromisoformat(each["day"]) for each in report["days"]]
    counts = [(report["rows"], "count(*)")]
    counts += [(d["rows"], f"count_if({day} = '{d['day']}')") for d in report["days"]]
    times = [(report["age_seconds"], "max(load_tstamp)")]
    for each in columns:
        name, is_recent = each["column"], f"{day} BETWEEN '{days[0]}' AND '{days[-1]}'"
        counts += [(each["rows"], f"count({name})")]
        counts += [(each["recent_rows"], f"count({name}) FILTER ({is_recent})")]
        times += [(each["age_seconds"], f"max(load_tstamp) FILTER ({name} IS NOT NULL)")]
    terms = ", ".join(f"{sql} AS c{i}" for i, (_, sql) in enumerate(counts + times))
    truths = [*duckdb_rows(firn.table, f"SELECT {terms} FROM events")[0].values()]
    for (figure, _), truth in zip(counts, truths, strict=False):
        check(figure, truth or 0)
    for (figure, _), truth in zip(times, truths[len(counts) :], strict=True):
        if truth:
            check(figure, (now - truth).total_seconds(), slack=2)
        else:
            assert figure is None or figure["most"] is None
    return all(figure["accuracy"] == "exact" for figure, _ in counts)


def fill(firn, earlier, *words):
    add_schemas(firn.registry)
    for n, age in enumerate([10, 3, 3, 0]):
        events = mixed(n * 50, n * 50 + 20 + n * 7, collector_tstamp=days_ago(age + 1).isoformat())
        firn.load(events, *words, env=earlier(age * DAY + 100 - n))


@pytest.mark.parametrize("partitioning", ["day(load_tstamp)", "day(collector_tstamp)"])
def test_figures_stay_exact_through_every_command(firn, each_format, earlier, partitioning):
    fill(firn, earlier, "--partition-by", partitioning)
    assert check_against_duckdb(firn)
    upkeep(firn, "optimize")
    assert check_against_duckdb(firn)
    before = commits(firn)[-1]["id"]
    upkeep(firn, "delete", "--where", "txn_id < 5 OR txn_id > 170")
    fix_schema(firn.registry)
    assert repair(firn, "--cast").json["moved"]
    assert check_against_duckdb(firn)
    archive = Archive(firn)
    archive.add("a.tsv", mixed(500, 520, collector_tstamp="2024-01-02 00:00:00"))
    archive.replay()
    assert check_against_duckdb(firn)
    upkeep(firn, "rollback", "--to", before)
    assert check_against_duckdb(firn)


def test_masks_and_files_of_many_days_give_bounds(firn, each_format, earlier):
    merge_on_read(firn)
    fill(firn, earlier, "--partition-by", "none")
    upkeep(firn, "delete", "--where", "txn_id IN (2, 50, 51, 190)")
    assert not check_against_duckdb(firn) and said(status(firn)["rows"]) == 118
    upkeep(firn, "optimize")
    assert not check_against_duckdb(firn)
    report = status(firn)
    assert all(isinstance(rows, int) for rows in rows_by_column(report).values())
    assert {said(each["rows"]) for each in report["days"]} == {"at most 118"}


def test_files_that_another_engine_wrote_are_not_counted_as_empty(firn, each_format, earlier):
    fill(firn, earlier, *(["--partition-by", "none"] if each_format == "iceberg" else []))
    if each_format == "delta":
        DeltaTable(firn.table).optimize.compact()
    else:
        FolderCatalog(firn.table).table().delete("txn_id = 50")
    assert not check_against_duckdb(firn)
    report = status(firn)
    assert rows_by_column(report)[EVENT].startswith("at least") and report["uncounted_files"]
    assert isinstance(said(report["rows"]), int) and "Not counted" in screen(firn)


def test_bigquery_gives_estimates_and_reads_no_rows(firn, fake):
    add_schemas(firn.registry)
    for n, age in enumerate([2, 0]):
        events = mixed(n * 10, n * 10 + 4 + n, collector_tstamp=days_ago(age).isoformat())
        firn.load(events, "--partition-by", "day(collector_tstamp)")
    report = status(firn, "--max-age", "1h")
    assert said(report["rows"]) == "about 9" and report["age_seconds"]["accuracy"] == "about"
    assert [said(each["rows"]) for each in report["days"]] == ["about 4", "about 0", "about 5"]
    assert set(rows_by_column(report).values()) == {"unknown"}
    assert report["recovery_columns"][0]["cause"] == "'a' is string, but was int64"
    assert said(report["failed"]["pending"]) == "unknown" and "--bad" in screen(firn)

    oldest = int(days_ago(1 / 24).timestamp() * 1000)
    fake.table.resource["streamingBuffer"] = {"estimatedRows": "6", "oldestEntryTime": str(oldest)}
    assert said(status(firn)["rows"]) == "about 15"

    fake.faults.add("jobs.query", refuse(ApiError("accessDenied", "no bigquery.tables.list")))
    result = firn("status", "--table", firn.table)
    assert "about 15 rows" in result.stdout and "Last load  at most 6" in result.stdout
    assert "cannot tell the rows of each day" in result.stderr
