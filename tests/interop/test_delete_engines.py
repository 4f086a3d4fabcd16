"""What other engines read after Firn's deletes and merges, and what Firn reads after theirs."""

import pyarrow as pa
import pytest
from deltalake import DeltaTable, QueryBuilder

from support import delta
from support.people import NUMBERS, load_visits, merge_on_read, visit
from support.readers import duckdb_rows, polars_rows, pyiceberg_rows, pyiceberg_table
from support.replays import Archive, event
from support.ticks import loaded
from support.upkeep import EVERYTHING, upkeep

BY_DAY = ("--partition-by", "day(collector_tstamp)")
OTHERS = [n for n in NUMBERS if n % 4]


def delete(firn, where, *words):
    return upkeep(firn, "delete", "--where", where, *words).json


def numbers(rows):
    return sorted(row["txn_id"] for row in rows)


def native_rows(firn):
    """delta-rs applies deletion vectors only in SQL."""
    if firn.format == "iceberg":
        return pyiceberg_rows(firn.table, ["txn_id"])
    query = QueryBuilder().register("events", DeltaTable(firn.table))
    return pa.table(query.execute("SELECT txn_id FROM events").read_all()).to_pylist()


def assert_all_read(firn, expected):
    assert loaded(firn) == expected and firn.describe()["rows"] == len(expected)
    assert numbers(native_rows(firn)) == expected
    assert numbers(polars_rows(firn.table, ["txn_id"])) == expected
    assert numbers(duckdb_rows(firn.table, "SELECT txn_id FROM events")) == expected
    assert duckdb_rows(firn.table, "SELECT count(*) AS n FROM events") == [{"n": len(expected)}]


def restate(firn, number):
    archive = Archive(firn)
    archive.add("a.tsv", [event(number, 24 * (number // 8) + number % 8, app_id="new")])
    archive.replay("--restate")


@pytest.mark.parametrize("masks", [False, True])
def test_other_readers_see_deletes_and_merges(firn, each_format, masks):
    if masks:
        merge_on_read(firn)
    load_visits(firn, *BY_DAY)
    assert delete(firn, "user_id = 'ann'")["files_masked"] == 3 * masks
    delete(firn, "txn_id < 10")
    restate(firn, 17)
    upkeep(firn, "vacuum", *EVERYTHING)
    assert firn.describe()["delete_files"] == 2 * masks
    assert_all_read(firn, OTHERS[7:])


def test_a_mask_of_many_rows(firn, each_format):
    """Past 65,536 rows, a vector has several containers; past 4,096 in one, that is a bitset."""
    merge_on_read(firn)
    firn.load((event(n, 1) for n in range(70_000)), "--threads", 1)
    delete(firn, "txn_id BETWEEN 10 AND 66000 OR txn_id = 69999")
    assert_all_read(firn, [*range(10), *range(66_001, 69_999)])


def test_a_mask_lies_in_the_partition_of_its_file_after_the_spec_has_changed(firn):
    firn.format = "iceberg"
    merge_on_read(firn)
    load_visits(firn, *BY_DAY)
    firn.load([visit(24), visit(25)], "--threads", 1, "--partition-by", "app_id")
    assert delete(firn, "user_id = 'ann'")["files_masked"] == 4
    tasks = list(pyiceberg_table(firn.table).scan().plan_files())
    assert len({task.file.spec_id for task in tasks}) == 2
    for task in tasks:
        (mask,) = task.delete_files
        assert (mask.spec_id, mask.partition) == (task.file.spec_id, task.file.partition)
    assert_all_read(firn, [*OTHERS, 25])


def test_a_catalog_takes_masks_on_main_and_from_a_branch(firn, catalog):
    merge_on_read(firn)
    load_visits(firn)
    assert delete(firn, "txn_id = 1")["files_masked"] == 1
    delete(firn, "user_id = 'ann'", "--branch", "fix")
    upkeep(firn, "publish", "--branch", "fix")
    assert catalog.numbers() == OTHERS[1:]


def test_spark_and_firn_delete_from_the_same_files(firn, spark, each_format):
    merge_on_read(firn)
    tracked = "_metadata.row_id, _metadata.row_commit_version" if each_format == "delta" else "1"
    if each_format == "delta":
        firn.settings |= delta.with_properties(
            enableDeletionVectors="true", enableRowTracking="true"
        )
    load_visits(firn, *BY_DAY)
    name = spark.table(firn.table)

    def rows():
        return {row["txn_id"]: row for row in spark.rows(firn.table, f"txn_id, {tracked}")}

    before = rows()
    spark.sql(f"DELETE FROM {name} WHERE txn_id = 1")
    delete(firn, "user_id = 'ann'")
    assert rows() == {n: before[n] for n in OTHERS[1:]}
    # Spark answers these from the metadata, if that says it may.
    totals = spark.rows(firn.table, "count(*) AS n, min(txn_id) AS low")
    assert totals == [{"n": 17, "low": 2}]

    spark.sql(f"DELETE FROM {name} WHERE txn_id = 2")
    restate(firn, 17)
    assert sorted(rows()) == OTHERS[2:] and firn.describe()["delete_files"] == 3
    assert_all_read(firn, OTHERS[2:])
