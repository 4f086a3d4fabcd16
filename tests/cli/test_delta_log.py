"""A Delta table's log over time: checkpoints, clean-up, restores and vacuums."""

import json
import os
import shutil
import signal
import time

import pytest

from support import delta
from support.delta import DELTA, with_properties
from support.events import enriched
from support.ticks import QUICK, loaded, ticks

pytestmark = pytest.mark.usefixtures("tick_schema")

EVERY_SECOND = with_properties(checkpointInterval=2)
DAY = 24 * 3600


def load(firn, *numbers, **how):
    """One commit for each."""
    for number in numbers:
        result = firn.load([enriched(txn_id=number)], *DELTA, settings=EVERY_SECOND, **how)
    return result


def checkpoint_file(firn, version):
    return firn.table / f"_delta_log/{version:020}.checkpoint.parquet"


def age_log(firn, days, before_version):
    for file in firn.table.glob("_delta_log/0*"):
        if int(file.name[:20]) < before_version:
            os.utime(file, (time.time() - days * DAY,) * 2)


def upkeep(firn, *words, **how):
    return firn(*words, "--table", firn.table, "--json", **how)


def test_a_checkpoint_is_due_by_distance_from_the_last_good_one(firn, commit_fault):
    load(firn, 1)
    load(firn, 2, env=commit_fault("die-before", ".checkpoint.parquet"), code=-signal.SIGKILL)
    assert (delta.versions(firn.table), delta.checkpoints(firn.table)) == ([0, 1, 2], [])
    load(firn, 3, 4, 5)
    assert delta.checkpoints(firn.table) == [3, 5]

    checkpoint_file(firn, 5).write_bytes(checkpoint_file(firn, 5).read_bytes()[:-9])
    assert "passing over the checkpoint of version 5" in load(firn, 6).stderr
    assert (delta.checkpoints(firn.table), loaded(firn)) == ([3, 5, 6], [*range(1, 7)])


def test_a_checkpoint_that_fails_is_only_a_warning(firn, commit_fault):
    load(firn, 1)
    result = load(firn, 2, env=commit_fault("lose-answer", ".checkpoint.parquet"))
    assert "cannot write a checkpoint" in result.stderr
    assert loaded(firn) == [1, 2]


def test_the_log_is_cleaned_up_by_age_up_to_a_checkpoint(firn):
    load(firn, 1, 2, 3, 4, 5)
    age_log(firn, 29, before_version=6)
    age_log(firn, 31, before_version=4)
    load(firn, 6)
    assert (delta.versions(firn.table), delta.checkpoints(firn.table)[0]) == ([2, 3, 4, 5, 6], 2)
    assert [commit["id"] for commit in firn.history()["commits"]] == [*"23456"]
    assert firn.column("txn_id", "--as-of", 2) == [1, 2]
    assert "no commit with the id 1" in upkeep(firn, "rollback", "--to", 1, code=2).stderr
    for hint in ('{"version":1}', '{"version":99}', "{"):
        (firn.table / "_delta_log/_last_checkpoint").write_text(hint)
        assert firn.column("txn_id") == [*range(1, 7)]


def test_a_protected_log_is_cleaned_up_only_as_a_whole(firn):
    load(firn, 1, 2, 3)
    boundary = {"delta.requireCheckpointProtectionBeforeVersion": "4"}
    delta.alter(firn.table, properties=boundary, protocol=delta.featuring("checkpointProtection"))
    age_log(firn, 31, before_version=4)
    load(firn, 4)
    assert (delta.versions(firn.table)[0], delta.checkpoints(firn.table)) == (0, [2, 5])
    age_log(firn, 31, before_version=6)
    load(firn, 5, 6)
    assert (delta.versions(firn.table)[0], delta.checkpoints(firn.table)) == (5, [5, 7])
    assert loaded(firn) == [*range(1, 7)]


def test_a_large_checkpoint_is_written_less_often(firn):
    firn.load([enriched()], *DELTA)
    [add] = delta.actions(firn.table, "add")
    gone = (delta.removal(add | {"path": os.urandom(500).hex()}) for _ in range(1500))
    delta.append_commit(firn.table, *gone)
    for commits in (8, 12, 12):
        for _ in range(commits):
            delta.append_commit(firn.table)
        firn.load([enriched()])
    assert delta.checkpoints(firn.table) == [11, 37]


def test_a_kept_version_that_is_yet_to_come_expires_nothing(firn):
    load(firn, 1, 2)
    upkeep(firn, "optimize")
    delta.append_commit(firn.table, {"txn": {"appId": "firn-oldest-kept-version", "version": 99}})
    assert upkeep(firn, "vacuum").json["files"] == []
    assert firn.column("txn_id", "--as-of", 1) == [1]
    assert len(firn.history()["commits"]) == firn.describe()["commits"] == 4


def test_impossible_counts_are_taken_as_unknown(firn):
    load(firn, 1, 2)
    largest = {"size": 2**63 - 1, "stats": json.dumps({"numRecords": 2**63 - 1})}
    delta.append_commit(
        firn.table, *({"add": a | largest} for a in delta.actions(firn.table, "add"))
    )
    assert firn.history()["commits"][-1]["added_rows"] == firn.describe()["rows"] == 0
    assert loaded(firn) == [1, 2]
    (firn.table / f"_delta_log/{2**63 - 1:020}.json").write_text("{}")
    assert "has an impossible version" in firn.load([enriched()], code=1).stderr


def test_a_sidecar_without_a_size_is_read(firn):
    load(firn, 1, 2)
    (sidecars := firn.table / "_delta_log/_sidecars").mkdir()
    checkpoint_file(firn, 2).rename(sidecars / "a.parquet")
    lines = [{kind: delta.actions(firn.table, kind)[-1]} for kind in ("protocol", "metaData")]
    lines.append({"sidecar": {"path": "a.parquet"}})
    top = firn.table / f"_delta_log/{2:020}.checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json"
    top.write_text("\n".join(map(json.dumps, lines)))
    assert loaded(firn) == [1, 2]


def test_a_wrong_highest_column_id_gives_no_id_twice(firn):
    firn.load([enriched()], *DELTA, settings=with_properties(**{"columnMapping.mode": "id"}))
    event = enriched({"schema": firn.registry.add("a/b/1-0-0", {"n": "integer"}), "data": {"n": 1}})
    delta.alter(firn.table, properties={"delta.columnMapping.maxColumnId": str(2**63 - 1)})
    assert "leaves no ids" in firn.load([event], code=1).stderr
    delta.alter(firn.table, properties={"delta.columnMapping.maxColumnId": "1"})
    firn.load([event])
    ids = [field["metadata"]["delta.columnMapping.id"] for field in delta.schema_fields(firn.table)]
    assert len(ids) == len(set(ids))


def test_a_writer_that_wins_a_name_which_was_freed_does_not_report_success(firn, commit_fault):
    load(firn, 1)
    words = ["load", firn.write([enriched(txn_id=99)]), "--iglu", firn.registry.path]
    slow = firn.start(*words, "--table", firn.table, env=commit_fault("pause-before", "02.json"))
    slow.wait_until_paused()
    load(firn, 2, 3, 4)
    age_log(firn, 31, before_version=5)
    load(firn, 5, 6)
    slow.send_signal(signal.SIGCONT)
    assert "its log was cleaned up" in slow.wait(code=1).stderr
    assert (delta.versions(firn.table), loaded(firn)) == ([4, 5, 6], [*range(1, 7)])


def test_an_idle_stream_follows_a_log_that_was_cleaned_up(firn, kafka):
    topic = kafka.create_topic()
    kafka.produce(topic, ticks(1))
    loader = firn.start_run(kafka, topic, *DELTA, settings=QUICK | EVERY_SECOND)
    loader.wait_for_log("committed 1 rows")  # The table shows the row before the commit is over.
    loader.send_signal(signal.SIGSTOP)
    load(firn, 1, 2, 3, 4)
    age_log(firn, 31, before_version=99)
    load(firn, 5, 6)
    assert delta.versions(firn.table)[0] > 4
    loader.send_signal(signal.SIGCONT)
    kafka.produce(topic, ticks(7, 8))
    loader.wait_until(lambda: loader.stderr.count("committed 1 rows") == 2)
    assert loaded(firn) == [*range(8)]

    loader.send_signal(signal.SIGSTOP)
    shutil.rmtree(firn.table)
    load(firn, 0)
    loader.send_signal(signal.SIGCONT)
    kafka.produce(topic, ticks(8, 9))
    assert "another table has taken its place" in loader.wait(code=1).stderr


def test_a_missing_or_damaged_commit_is_named(firn):
    for number in range(3):
        firn.load([enriched(txn_id=number)], *DELTA)
    path = delta.commit_files(firn.table)[2]
    path.write_bytes(path.read_bytes()[:-20])
    assert f"{path.name}' is damaged: line 2" in firn.load([enriched()], code=1).stderr
    path.write_text("")
    assert f"{path.name}' is damaged: it is empty" in firn.load([enriched()], code=1).stderr
    path.unlink()
    assert f"{path.name}' is missing" in firn.load([enriched()], code=1).stderr


def test_a_restore_by_another_engine_stops_the_stream_until_a_reset(firn, kafka):
    topic = kafka.create_topic()
    for start in (0, 5):
        earlier = delta.actions(firn.table, "add")
        kafka.produce(topic, ticks(start, start + 5))
        firn.run(kafka, topic, *DELTA, settings=QUICK | EVERY_SECOND)
    # Under delta.setTransactionRetentionDuration, Spark keeps only those with a recent time.
    oldest = min(txn.get("lastUpdated", 0) for txn in delta.actions(firn.table, "txn"))
    assert oldest / 1000 > time.time() + 36500 * DAY
    undone = delta.actions(firn.table, "add")[len(earlier) :]
    delta.append_commit(firn.table, *map(delta.removal, undone), operation="RESTORE")
    delta.append_commit(firn.table)

    # Neither a commit of metadata, nor one of rows, nor a checkpoint may hide it.
    key = firn.registry.add("com.acme/other/1-0-0", {"n": "integer"})
    event = enriched({"schema": key, "data": {}}, txn_id=99)
    for step in (lambda: None, lambda: firn.load([event])):
        step()
        assert firn.describe()["offsets"] == {topic: {"0": 5}}
        assert "rolled the table back" in firn.run(kafka, topic, settings=QUICK, code=1).stderr
    source = ["--brokers", kafka.brokers, "--topic", topic, "--table", firn.table]
    firn("offsets", *source, "--reset", 5, "--partition", 0)
    firn.run(kafka, topic, settings=QUICK)
    assert loaded(firn) == [*range(10), 99]

    upkeep(firn, "rollback", "--to", 0)
    assert (firn.describe()["offsets"], loaded(firn)) == ({}, [])


def test_a_vacuum_ends_versions_for_rollbacks_too(firn):
    load(firn, 1, 2)
    upkeep(firn, "rollback", "--to", 1)
    load(firn, 3)
    commits = [
        (c["operation"], c["added_rows"], c["removed_rows"]) for c in firn.history()["commits"]
    ]
    assert commits == [("load", 1, 0), ("load", 1, 0), ("rollback", 0, 1), ("load", 1, 0)]

    def vacuum(last):
        done = upkeep(firn, "vacuum", "--retain", "0s", "--force", "--retain-last", last).json
        return done["versions_expired"], [file["path"] for file in done["files"]]

    undone = delta.actions(firn.table, "add")[1]["path"]
    assert (vacuum(3), firn.column("txn_id", "--as-of", 2)) == ((1, []), [1, 2])
    (firn.table / undone).rename(firn.folder / "aside")
    assert undone in upkeep(firn, "rollback", "--to", 2, code=1).stderr
    (firn.folder / "aside").rename(firn.table / undone)

    assert (vacuum(2), vacuum(2)) == ((1, [undone]), (0, []))
    assert [commit["id"] for commit in firn.history()["commits"]] == ["3", "4"]
    assert "no commit with the id 2" in upkeep(firn, "rollback", "--to", 2, code=2).stderr
    assert loaded(firn) == [1, 3]


def test_only_what_a_delta_writer_may_have_left_is_an_orphan(firn):
    load(firn, 1)
    orphans = ["data/a.parquet", "d=1/e=2/b.parquet", "_change_data/c.parquet", "d.parquet"]
    others = ["notes.txt", "other/data/e.parquet", "_delta_log/_sidecars/f.parquet", "_g.parquet"]
    for name in orphans + others:
        (firn.table / name).parent.mkdir(parents=True, exist_ok=True)
        (firn.table / name).write_text("old")
    for file in firn.table.rglob("*"):
        os.utime(file, (time.time() - 8 * DAY,) * 2)
    assert sorted(file["path"] for file in upkeep(firn, "vacuum").json["files"]) == sorted(orphans)
