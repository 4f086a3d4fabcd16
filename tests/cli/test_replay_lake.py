"""What replays do to the rows and files of lake tables, alone and beside other writers."""

import signal

import pytest

from support.events import self_describing
from support.replays import Archive, at, day, event
from support.ticks import QUICK, await_rows, loaded, partitions_of

OVERWRITE = ("--strategy", "insert_overwrite")


@pytest.fixture
def archive(firn):
    return Archive(firn)


def effect(result):
    return [result.json[count] for count in ("added", "kept", "removed")]


def users(firn):
    return sorted(
        (row["txn_id"], row["user_id"]) for row in firn.scan(columns=["txn_id", "user_id"])
    )


def paused_in_commit(firn, archive, commit_fault, *words):
    replay = firn.start(*archive.words(*words), env=commit_fault("pause-before"))
    replay.wait_until_paused()
    return replay


def resume(replay):
    replay.send_signal(signal.SIGCONT)
    return replay.wait()


def test_a_merge_adds_what_is_missing_and_a_restatement_replaces(
    firn, registry, archive, each_format
):
    registry.add("com.acme/click/1-0-0", {"a": "integer"})
    firn.load([event(n, hour, user_id="old") for n, hour in [(0, 1), (1, 2), (9, 3), (8, 100)]])
    [load_time] = set(firn.column("load_tstamp"))
    click = self_describing("com.acme/click/1-0-0", {"a": 1})
    archive.add("a.tsv", [event(0, 1, user_id="new"), event(1, 5, user_id="new", unstruct=click)])

    result = archive.replay()
    assert (effect(result), len(result.json["columns_added"])) == ([1, 1, 0], 1)
    assert effect(archive.replay("--restate")) == [2, 0, 2]
    assert users(firn) == [(0, "new"), (1, "new"), (1, "old"), (8, "old"), (9, "old")]
    for row in firn.scan(columns=["user_id", "load_tstamp"]):
        assert (row["load_tstamp"] == load_time) == (row["user_id"] == "old")


def test_the_first_of_a_key_that_loads_is_the_one(firn, archive):
    archive.add("b.tsv", [event(0, 1, user_id="third"), event(1, 1, user_id="second")])
    archive.add("a.tsv", [event(0, 1, page_urlport="x")] * 2 + [event(1, 1, user_id="first")])
    archive.add(
        "c.tsv", [event(0, 1, user_id="fourth", collector_tstamp="2024-01-01 01:00:00.000")]
    )
    result = archive.replay("--threads", 3).json
    assert (result["events"], result["failed"], result["duplicates"]) == (6, 2, 2)
    assert users(firn) == [(0, "third"), (1, "first")]


def test_lookback_bounds_a_key_without_the_time(firn, archive):
    firn.load([event(0, -5, user_id="near"), event(1, -7, user_id="far")])
    archive.add("a.tsv", [event(n, 1, user_id="new") for n in (0, 1)])
    archive.add("b.tsv", [event(2, 23, user_id="first"), event(2, 25, user_id="second")])
    words = ["--unique-key", "event_id", "--lookback", "6h"]
    archive.replay(*words)
    assert users(firn) == [(0, "near"), (1, "far"), (1, "new"), (2, "first")]
    archive.replay(*words, "--restate")
    assert users(firn) == [(0, "new"), (1, "far"), (1, "new"), (2, "first")]


def test_an_overwrite_replaces_whole_intervals_but_not_by_a_few_rows(firn, archive, each_format):
    firn.load([event(n, hour) for n, hour in enumerate([-1, 0, 1, 23, 24, 72])])
    archive.add("a.tsv", [event(10, 5)])
    assert "has 3 rows, and would be left with 1" in archive.replay(*OVERWRITE, code=1).stderr
    assert (loaded(firn), len(list(firn.table.rglob("*.parquet")))) == ([*range(6)], 1)
    archive.add("b.tsv", [event(11, 6)])
    assert (effect(archive.replay(*OVERWRITE)), loaded(firn)) == ([2, 0, 3], [0, 4, 5, 10, 11])
    static = [*OVERWRITE, "--restate", "--partitions", "static"]
    archive.replay(*static, code=1)
    archive.replay(*static, "--force")
    assert loaded(firn) == [0, 5, 10, 11]


def test_files_are_ruled_out_and_dropped_without_being_read(firn, archive, each_format):
    firn.load([event(n, 12 * n) for n in range(6)], "--partition-by", "day(collector_tstamp)")
    for file in firn.table.rglob("*.parquet"):
        file.write_bytes(b"unreadable")
    archive.add("a.tsv", [event(10, 30), event(11, 80)])
    assert effect(archive.replay(days=(3, 4))) == [1, 0, 0]
    assert effect(archive.replay(*OVERWRITE)) == [1, 0, 2]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_batch_lands_although_the_next_cannot_begin(firn, archive, threads):
    firn.load([event(0, 30)])
    [file] = firn.table.rglob("*.parquet")
    whole = file.read_bytes()
    file.write_bytes(b"unreadable")
    archive.add("a.tsv", [event(1, 1), event(2, 2, page_urlport="x"), event(0, 30), event(3, 31)])
    assert file.name in archive.replay("--threads", threads, code=1).stderr
    assert archive.intervals()["loaded"] == [[day(0), day(1)]]
    file.write_bytes(whole)
    assert effect(archive.replay("--threads", threads)) == [1, 1, 0]
    assert (loaded(firn), len(firn.failed_events())) == ([0, 1, 3], 1)


@pytest.mark.parametrize("words", [(), OVERWRITE], ids=str)
def test_a_backfill_finds_rows_beyond_a_stretch_without_any(firn, archive, each_format, words):
    for hours in [3], [6, 8]:
        firn.load([event(hour, hour) for hour in hours])
    archive.add("a.tsv", [event(n, n) for n in range(10)])
    archive.replay(*words, "--interval", "hour")
    assert loaded(firn) == [*range(10)]


@pytest.mark.parametrize("words", [(), OVERWRITE], ids=str)
def test_a_backfill_does_not_list_the_tables_files_for_each_interval(firn, cloud, archive, words):
    firn.format = "delta"
    archive.add("a.tsv", [event(n, n) for n in range(8)])
    for name, its_words in ("tried", words), ("appended", ("--strategy", "append")):
        firn.table = f"s3://b/{name}"
        archive.replay(*its_words, "--interval", "hour")
    tried, appended = (cloud.seen(f"GET .*/{name}/_delta_log/0") for name in ("tried", "appended"))
    assert 0 < len(tried) <= len(appended) + 3 * 8  # Each batch looks for a newer version.


def test_restating_moves_events_out_of_a_recovery_column(firn, registry, archive):
    registry.add("com.acme/click/1-0-0", {"a": "integer"})
    registry.add("com.acme/click/1-0-1", {"a": "number"})
    clicks = [self_describing("com.acme/click/1-0-1", {"a": a}) for a in (2, 2.5)]
    archive.add("a.tsv", [event(n, 1, unstruct=click) for n, click in enumerate(clicks)])
    [recovery] = archive.replay().json["recovery_columns"]
    registry.add("com.acme/click/1-0-2", {"a": "integer"}, **{"$supersedes": ["1-0-1"]})
    archive.replay("--restate")
    main = "unstruct_event_com_acme_click_1"
    rows = sorted(firn.scan(columns=["txn_id", main, recovery]), key=lambda row: row["txn_id"])
    assert [(row[main], row[recovery]) for row in rows] == [({"a": 2}, None), (None, {"a": 2.5})]


@pytest.mark.parametrize("words", [(), ("--restate",), OVERWRITE], ids=str)
def test_only_rows_that_bear_on_a_batch_make_it_start_again(firn, archive, commit_fault, words):
    firn.load([event(0, 1)])
    archive.add("a.tsv", [event(0, 1), event(1, 2), event(2, 25), event(3, 49)])
    replay = paused_in_commit(firn, archive, commit_fault, *words, "--to", day(1))
    firn.load([event(10, -1), event(11, 100)])
    archive.replay(*words, days=(1, 2))
    assert "planning anew" not in resume(replay).stderr

    replay = paused_in_commit(firn, archive, commit_fault, *words, "--from", day(2))
    firn.load([event(3, 49)])
    assert "added rows to the same interval; planning anew" in resume(replay).stderr
    assert loaded(firn) == [0, 1, 2, 3, 10, 11]


def test_a_merge_outlives_a_compaction_but_not_the_loss_of_its_matches(firn, archive, commit_fault):
    firn.load([event(0, 1)])
    firn.load([event(9, 1)])
    archive.add("a.tsv", [event(0, 1), event(1, 2), event(2, 25)])
    replay = paused_in_commit(firn, archive, commit_fault, "--to", day(1))
    firn("optimize", "--table", firn.table)
    assert firn.describe()["files"] == 1
    assert "planning anew" not in resume(replay).stderr

    before = firn.history()["commits"][-1]["id"]
    firn.load([event(2, 25)])
    replay = paused_in_commit(firn, archive, commit_fault)
    firn("rollback", "--table", firn.table, "--to", before)
    assert "deleted rows" in resume(replay).stderr
    assert loaded(firn) == [0, 1, 2, 9]


def test_two_replays_of_one_interval_load_it_once(firn, archive, commit_fault, each_format):
    firn.load([event(9, 100)])
    archive.add("a.tsv", [event(n, 24 * n) for n in range(3)])
    replay = paused_in_commit(firn, archive, commit_fault, "--strategy", "append")
    archive.replay("--strategy", "append", days=(1, 2))
    assert "another replay has loaded" in resume(replay).stderr
    assert loaded(firn) == [0, 1, 2, 9]


def test_the_ledger_stays_small_and_goes_back_with_the_rows(firn, archive, each_format):
    archive.add("a.tsv", [event(n, n) for n in range(16)])
    words = ["--interval", "hour", "--to", at(16), "--strategy", "append"]
    archive.replay(*words)
    folder = firn.table / ("_delta_log/.firn" if each_format == "delta" else "_firn/ledger")
    side_files = list(folder.iterdir())
    assert sum(file.read_text().count('"archive"') for file in side_files) == 48  # Not 136.
    firn("rollback", "--table", firn.table, "--to", firn.history()["commits"][6]["id"])
    firn("vacuum", "--table", firn.table, "--retain", "0s", "--retain-last", 1, "--force")
    assert archive.intervals()["loaded"] == [[day(0), at(7) + "Z"]]
    assert (archive.replay(*words).json["added"], loaded(firn)) == (9, [*range(16)])

    for file in folder.iterdir():
        file.write_text("{")
    assert "is damaged" in archive.replay(code=1).stderr


def test_a_replay_keeps_behind_the_stream_and_adds_only_what_it_lacks(firn, kafka, archive):
    topic = kafka.create_topic(partitions=2)
    events = [event(n, 10 * n) for n in range(7)]
    kafka.produce(topic, events[:6:2] + [events[5]])
    firn.run(kafka, topic, settings=QUICK)
    archive.add("a.tsv", events)

    assert archive.replay("--settle", "36500d").json["held_back"] == [[day(0), day(3)]]
    result = archive.replay()
    assert (effect(result), result.json["held_back"]) == ([2, 3, 0], [[day(2), day(3)]])
    assert "the stream has come to 2024-01-03T02:00:00Z" in result.stderr
    assert (effect(archive.replay("--force")), loaded(firn)) == ([1, 1, 0], [*range(7)])


def test_a_partition_that_another_instance_has_not_committed_holds_replays_back(
    firn, kafka, archive
):
    topic = kafka.create_topic(partitions=2)
    slow = firn.start_run(kafka, topic, settings=QUICK | {"windowing": "1h"})
    quick = firn.start_run(kafka, topic, settings=QUICK)
    for loader in slow, quick:
        loader.wait_until(lambda loader=loader: len(partitions_of(loader)) == 1, "one partition")
    kafka.produce(topic, [event(0, 1)], *partitions_of(slow))
    kafka.produce(topic, [event(1, 50)], *partitions_of(quick))
    await_rows(quick, firn.table, 1)
    assert archive.replay("--dry-run").json["held_back"] == [[day(0), day(3)]]

    slow.stop()
    kafka.produce(topic, [event(2, 51)], 0)
    await_rows(quick, firn.table, 3)
    assert archive.replay("--dry-run").json["held_back"] == [[day(2), day(3)]]
