"""What keeps replays into lake tables from losing rows, or from hiding that they have."""

import json
import os
import shutil

import pytest

from support import ROOT
from support.fixtures import replay, serve_archive
from support.overwrites import OVERWRITE, OverwriteChecks
from support.replays import Archive, at, day, event
from support.ticks import QUICK, loaded
from support.upkeep import EVERYTHING, upkeep


@pytest.fixture
def archive(firn):
    return Archive(firn)


class TestOverwrites(OverwriteChecks):
    pass


def test_events_without_ids_account_for_rows_by_their_time(firn, registry, archive):
    registry.add("com.acme/sale/1-0-0", {"at": "string", "n": "integer"})
    plain = ["--schema", "iglu:com.acme/sale/jsonschema/1-0-0", "--time-field", "at"]
    sale = json.dumps({"at": at(1), "n": 1})
    archive.add("2024-01-01/a.jsonl", [sale] * 2)
    narrow = [*plain, *OVERWRITE, "--path", "%F"]
    archive.replay(*narrow)
    assert archive.replay(*narrow, "--restate").json["removed"] == 2
    firn.load([sale], *plain)
    assert "would remove 1 row " in archive.replay(*narrow, "--restate", code=1).stderr


def test_each_guard_has_its_own_option(firn, kafka, archive):
    topic = kafka.create_topic()
    kafka.produce(topic, [event(n, 1) for n in range(10)])
    firn.run(kafka, topic, settings=QUICK)
    archive.add("a.tsv", [event(0, 1)])
    said = archive.replay(*OVERWRITE, "--allow-shrink").stderr
    assert "--ignore-stream" in said and "--force" not in said
    assert "--allow-shrink" in archive.replay(*OVERWRITE, "--ignore-stream", code=1).stderr
    assert len(loaded(firn)) == 10
    assert "removed 9 more rows" in archive.replay(*OVERWRITE, "--force").stderr
    assert loaded(firn) == [0]


@pytest.mark.parametrize(
    "text",
    ["junk\n", '{"no": "event"}\n', f"{event(9, 1)}\n".replace("\t", ",")],
    ids=["text", "json", "csv"],
)
def test_an_unreadable_file_is_named_until_it_is_mended_or_gone(firn, archive, text):
    archive.add("2024-01-01/a.tsv", [event(0, 1)])
    mended, gone = (archive.add(f"2024-01-01/{name}", []) for name in ("mended", "gone"))
    archive.add("2024-01-01/empty", [])
    for file in mended, gone:
        file.write_text(text)
    names = ["2024-01-01/gone", "2024-01-01/mended"]
    for words in [], ["--dry-run"], ["--path", "other"], ["--shard", "1/2"]:
        result = archive.replay(*words)
        assert result.json["unreadable_files"] == names and f"'{names[0]}'" in result.stderr
    assert "2 unreadable files" in firn(*(w for w in archive.words() if w != "--json")).stdout
    assert sorted(archive.intervals()["unreadable_files"]) == names
    assert f"unreadable {names[0]}\n" in firn("intervals", "--table", firn.table).stdout

    mended.write_text(f"{event(1, 2)}\n")
    assert archive.replay().json["unreadable_files"] == names[:1]
    gone.unlink()
    assert (archive.replay().json["unreadable_files"], loaded(firn)) == ([], [0, 1])
    assert "unreadable_files" not in archive.intervals()


def test_a_file_that_stops_a_replay_is_named_by_intervals(firn, archive):
    archive.add("a.tsv", [event(0, 1)])
    archive.replay()
    for mend in (lambda file: file.unlink(), lambda file: file.write_text(f"{event(1, 2)}\n")):
        (archive.path / "b").write_bytes(b"\x1f\x8bbroken")
        for _ in range(2):
            assert "archive/b" in archive.replay(code=1).stderr
        assert archive.intervals()["unreadable_files"] == ["b"]
        mend(archive.path / "b")
        archive.replay()
        assert "unreadable_files" not in archive.intervals()
    assert loaded(firn) == [0, 1]


def ledger_files(firn):
    return [*firn.table.glob("_firn/ledger/*"), *firn.table.glob("_delta_log/.firn/*")]


@pytest.mark.parametrize("shards", [1, 3])
def test_a_run_of_intervals_without_events_is_one_record(firn, archive, shards):
    archive.add("a.tsv", [event(0, 1)])
    span = ["--from", "1970-01-01", "--to", day(1), "--interval", "hour"]
    for shard in range(shards):
        words = archive.words(*span, "--shard", f"{shard}/{shards}", days=None)
        firn(*(word for word in words if word != "--json"))
    assert sum(file.stat().st_size for file in ledger_files(firn)) < 10_000
    assert archive.intervals()["loaded"] == [["1970-01-01T00:00:00Z", day(1)]]

    archive.add("b.tsv", [event(1, -1000)])
    [late] = archive.replay(*span, days=None).json["intervals"]
    assert (late["from"], late["late"], loaded(firn)) == (at(-1000) + "Z", True, [0, 1])


def test_json_lists_each_interval_of_a_run(archive):
    intervals = archive.replay().json["intervals"]
    assert [(i["from"], i["to"]) for i in intervals] == [(day(n), day(n + 1)) for n in range(3)]


def clean_as_trino_does(table):
    """Its vacuum spares only the log, and the data files that the log names."""
    for file in table.rglob("*"):
        if file.is_file() and file.suffix != ".parquet" and "_delta_log" not in file.parts:
            file.unlink()


def test_a_delta_ledger_outlives_a_cleaner(firn, archive):
    firn.format = "delta"
    archive.add("a.tsv", [event(n, 24 * n) for n in range(3)])
    archive.replay("--strategy", "append")
    clean_as_trino_does(firn.table)
    assert archive.replay("--strategy", "append").json["commits"] == 0


def test_a_released_delta_ledger_moves_with_its_next_record(firn, cloud):
    folder = ROOT / "tests/fixtures/0.1.0"
    firn.format = "delta"
    shutil.copytree(folder / "delta", firn.table)
    shutil.copytree(folder / "schemas", firn.registry.path / "schemas", dirs_exist_ok=True)
    serve_archive(folder, cloud)
    upkeep(firn, "vacuum", *EVERYTHING)
    assert replay(firn, 3)["added"] == 1
    clean_as_trino_does(firn.table)
    assert replay(firn, 3)["commits"] == 0


@pytest.mark.parametrize("lost", ["all", "oldest"])
def test_a_lost_ledger_is_said_and_a_merge_goes_on(firn, archive, each_format, lost):
    archive.add("a.tsv", [event(n, 24 * n) for n in range(4)])
    archive.replay()
    for file in ledger_files(firn):
        if lost == "all" or not json.loads(file.read_text())["earlier"]:
            file.unlink()

    shown = firn("intervals", "--table", firn.table, "--json")
    assert shown.json == {"loaded": [], "missing": [], "lost_ledgers": 1}
    assert "is lost" in shown.stderr
    assert upkeep(firn, "vacuum", *EVERYTHING).stderr.count("is lost") == 1
    append = ["--strategy", "append"]
    assert "--strategy merge" in archive.replay(*append, code=1).stderr

    assert "is lost" in archive.replay(days=(0, 2)).stderr
    assert "2024-01-03" in archive.replay(*append, code=1).stderr
    archive.replay(days=(0, 4))
    archive.add("b.tsv", [event(4, 1)])
    assert "lost" not in archive.replay(*append).stderr
    assert (loaded(firn), archive.intervals()["loaded"]) == ([*range(5)], [[day(0), day(4)]])


def test_failed_events_within_a_cleaners_reach_are_warned_of(firn):
    events = [event(0, 1), event(1, 1, page_urlport="x")]
    assert "cleaner" not in firn.load(events[:1]).stderr
    assert firn.load(events).stderr.count("cleaner") == 1
    assert "cleaner" in firn.load(events, "--bad", "./table/../table/bad/").stderr
    assert "cleaner" not in firn.load(events, "--bad", "table-bad/").stderr


def test_a_file_that_reads_differently_under_the_same_time_is_indexed_again(firn, archive):
    file = archive.add("a.tsv", [event(0, 1), event(1, 1)])
    archive.replay("--strategy", "insert_overwrite")
    before = file.stat()
    file.write_text(f"{event(0, 1)}\n{event(2, 1)}\n")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    archive.add("late.tsv", [event(3, 1)])
    archive.replay("--strategy", "insert_overwrite")
    assert loaded(firn) == [0, 2, 3]
    assert archive.replay("--strategy", "insert_overwrite").json["commits"] == 0
