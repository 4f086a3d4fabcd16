"""`firn optimize`, and the health in `firn describe`."""

import random
import signal

import pytest

from support.events import enriched, self_describing
from support.ticks import loaded, tick, ticks
from support.upkeep import commits, data_files, fill, stored, upkeep

pytestmark = pytest.mark.usefixtures("tick_schema")


def optimize(firn, *words, **how):
    return upkeep(firn, "optimize", *words, **how).json


def counts(result):
    return result["files_removed"], result["files_added"], result["commits"]


def on_day(day, number):
    return tick(number, collector_tstamp=f"2026-01-0{day} 12:00:00.000")


def test_small_files_are_merged_once_and_every_value_stays(firn, registry, each_format):
    fill(firn, 2)
    price = {"type": "number", "multipleOf": 0.01, "minimum": 0, "maximum": 1000}
    key = registry.add("com.acme/cart/1-0-0", {"price": price, "tags": {"type": "array"}})
    carts = [self_describing(key, data) for data in ({"price": 1.25, "tags": [None, 1]}, {})]
    firn.load([enriched(contexts=carts, txn_id=10, geo_latitude=-0.5)])
    rows, before = firn.scan(), stored(firn.table)

    health = firn.describe()["health"]
    assert (health["small_files"], health["advice"]) == (3, ["firn optimize"])
    assert counts(optimize(firn, "--dry-run")) == (3, 0, 0) and stored(firn.table) == before
    assert "Rewrote 3 files" in firn("optimize", "--table", firn.table).stdout
    assert firn.scan() == rows
    assert commits(firn)[-1]["operation"] == "optimize"
    assert counts(optimize(firn)) == (0, 0, 0)
    assert "Upkeep        none needed" in firn("describe", "--table", firn.table).stdout

    assert counts(optimize(firn, "--strategy", "sort", "--by", "txn_id desc")) == (1, 1, 1)
    assert firn.scan() == rows[::-1]


def test_rows_that_suddenly_grow_are_all_copied_once(firn):
    """They are too heavy for the batch that a copy by column planned, so it gives up midway."""
    titles = ["short"] * 3000 + [f"{number:0100000}" for number in range(60)] + ["short"] * 10
    firn.load([enriched(txn_id=n, page_title=t) for n, t in enumerate(titles)], "--threads", 1)
    assert counts(optimize(firn, "--all")) == (1, 1, 1)
    assert firn.column("txn_id") == list(range(len(titles)))
    assert firn.column("page_title") == titles


def test_where_chooses_files_and_partitions_stay_apart(firn, each_format):
    shape = ["--partition-by", "day(collector_tstamp)"]
    for load in range(2):
        firn.load([on_day(day, day * 10 + load) for day in (1, 2, 3)], *shape)
    assert counts(optimize(firn, "--where", "day(collector_tstamp) = '2026-01-02'")) == (2, 1, 1)
    assert counts(optimize(firn, "--threads", 2)) == (4, 2, 1)
    assert loaded(firn) == [10, 11, 20, 21, 30, 31]


def test_small_files_move_to_the_current_partitioning(firn):
    for day in (1, 2):
        firn.load([on_day(day, day), on_day(3, day + 2)], "--partition-by", "none")
    firn.load([on_day(3, 5)], "--partition-by", "day(collector_tstamp)")
    assert counts(optimize(firn))[:2] == (3, 3)
    assert counts(optimize(firn)) == (0, 0, 0)
    assert loaded(firn) == [1, 2, 3, 4, 5]


def test_clustering_takes_only_new_files_and_its_keys_can_change(firn, each_format):
    fill(firn, 2, "--cluster-by", "txn_id")
    first = optimize(firn)
    assert (first["strategy"], counts(first)) == ("cluster", (2, 1, 1))
    assert counts(optimize(firn)) == (0, 0, 0)

    firn.load(map(tick, [12, 10, 11]))
    assert firn.describe()["health"]["unclustered_files"] == 1
    assert optimize(firn)["rows"] == 3
    assert [number for number in firn.column("txn_id") if number >= 10] == [10, 11, 12]

    before = data_files(firn.table)
    firn.load([], "--cluster-by", "app_id,txn_id")
    assert data_files(firn.table) == before
    assert counts(optimize(firn, "--all")) == (2, 1, 1)
    assert loaded(firn) == [*range(13)]


def test_a_sort_spills_within_its_memory_and_cuts_files_at_the_target(firn):
    numbers = random.Random(1).sample(range(3000), 3000)
    firn.load(tick(n, page_title=random.Random(n).randbytes(200).hex()) for n in numbers)
    words = ["--strategy", "sort", "--by", "txn_id", "--target-size", "150kB"]
    small, before = {"inMemBatchBytes": "256kB"}, stored(firn.table)
    failed = upkeep(firn, "optimize", *words, settings=small, env={"TMPDIR": "absent"}, code=1)
    assert "set TMPDIR" in failed.stderr and stored(firn.table) == before

    assert optimize(firn, *words, settings=small)["files_added"] >= 4
    assert firn.column("txn_id") == sorted(numbers)
    sizes = [(firn.table / path).stat().st_size for path in data_files(firn.table) - before]
    assert all(150_000 <= size < 200_000 for size in sorted(sizes)[1:]), sizes


def test_groups_that_were_done_stay_when_a_file_is_damaged(firn):
    fill(firn, 3)
    sound = data_files(firn.table)
    firn.load(ticks(15, 20))
    [damaged] = (firn.table / path for path in data_files(firn.table) - sound)
    intact = damaged.read_bytes()
    damaged.write_bytes(intact[:-4] + b"????")
    words = ["--max-group-size", len(intact) * 5 // 2, "--threads", 1]
    result = upkeep(firn, "optimize", *words, code=1)
    assert damaged.name in result.stderr and counts(result.json) == (2, 1, 1)
    assert len(data_files(firn.table)) == 5
    damaged.write_bytes(intact)
    assert loaded(firn) == [*range(20)]


def test_rows_that_go_during_an_optimize_do_not_come_back(firn, commit_fault):
    fill(firn, 3)
    paused = firn.start("optimize", "--table", firn.table, env=commit_fault("pause-before"))
    paused.wait_until_paused()
    upkeep(firn, "rollback", "--to", commits(firn)[-2]["id"])
    paused.send_signal(signal.SIGCONT)
    assert "planning again" in paused.wait().stderr
    assert loaded(firn) == [*range(10)]
    assert (firn.describe()["files"], len(data_files(firn.table))) == (1, 4)


def test_a_signal_keeps_what_is_done(firn, commit_fault):
    fill(firn, 2)
    words = ["--all", "--max-group-size", "1kB", "--threads", 1, "--table", firn.table, "--json"]
    paused = firn.start("optimize", *words, env=commit_fault("pause-before"))
    paused.wait_until_paused()
    paused.send_signal(signal.SIGTERM)
    paused.send_signal(signal.SIGCONT)
    result = paused.wait(code=1)
    assert "stopped by a signal" in result.stderr and counts(result.json) == (1, 1, 1)
    assert loaded(firn) == [*range(10)] and len(data_files(firn.table)) == 3


def test_wrong_usage_changes_nothing(firn):
    assert "table" in upkeep(firn, "optimize", code=1).stderr and not firn.table.exists()
    firn.format = "delta"
    fill(firn, 1)
    before = stored(firn.table)
    for words, says in [
        (["--strategy", "fast"], "binpack, sort or zorder"),
        (["--strategy", "sort"], "needs its columns"),
        (["--by", "app_id"], "needs --strategy"),
        (["--strategy", "zorder", "--by", "app_id,nope"], "'nope': the table has no such column"),
        (["--where", "nope = 1"], "no column 'nope'"),
        (["--target-size", "big"], "such as 256MB"),
        (["--manifests", "--all"], "does not go with --all"),
        (["--manifests"], "is for Iceberg"),
    ]:
        assert says in upkeep(firn, "optimize", *words, code=2).stderr
    assert stored(firn.table) == before


def test_bigquery_needs_no_upkeep(firn, closed_address):
    firn.table = "bigquery://project/dataset/events"
    firn.settings["output.good.endpoint"] = f"http://{closed_address}"
    assert "needs no upkeep" in firn("optimize", "--table", firn.table).stdout
    assert upkeep(firn, "vacuum").json["needs_upkeep"] is False
    assert "SYSTEM_TIME" in upkeep(firn, "rollback", "--to", "2026-01-01", code=2).stderr
