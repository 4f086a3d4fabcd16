"""How the metadata of an Iceberg table stays small."""

import json
import shutil
import time

import pytest

from support import ROOT
from support.history import age, edited_metadata, newest_version, repeat_head
from support.replays import Archive, event
from support.ticks import QUICK, loaded, metadata, offsets, ticks
from support.upkeep import EVERYTHING, commits, data_files, fill, plant, stored, upkeep

pytestmark = pytest.mark.usefixtures("tick_schema")
EXPIRE, CAP = "maintenance.expireSnapshots", "maintenance.maxMetadataSize"
PROPERTIES = "output.good.icebergTableProperties"


@pytest.fixture
def stream(firn, kafka):
    """Each call streams five more ticks, in one commit."""
    topic, sent = kafka.create_topic(), []
    firn.settings |= QUICK | {"maintenance.optimizeEvery": "off"}

    def more(**how):
        kafka.produce(topic, ticks(len(sent), len(sent) + 5))
        sent.extend(range(5))
        return firn.run(kafka, topic, "--threads", 1, **how)

    return more


def ids(firn):
    return [int(commit["id"]) for commit in commits(firn)]


def lengthen(firn, count, start_ms=None):
    start_ms = start_ms or int(time.time() * 1000)
    with edited_metadata(firn.table) as edited:
        repeat_head(edited, range(start_ms, start_ms + count))


def test_a_stream_expires_its_old_snapshots_and_a_vacuum_finds_their_files(firn, stream):
    stream()
    firn.load(ticks(100, 105))
    small = data_files(firn.table)
    upkeep(firn, "optimize")
    last_old = ids(firn)[-1]
    age(firn.table, 8)
    before = stored(firn.table)

    assert "is large" not in stream().stderr
    assert ids(firn)[:-1] == [last_old]  # It was the newest until now.
    assert before <= stored(firn.table) and offsets(firn.table) == {0: 10}

    upkeep(firn, "vacuum")
    assert not small & data_files(firn.table) and len(data_files(firn.table)) == 2
    assert len(stored(firn.table, "snap-*.avro")) == 2
    assert loaded(firn) == [*range(10), *range(100, 105)]
    assert len(firn.scan("--as-of", last_old)) == 10


def test_a_short_retention_frees_the_files_of_dropped_snapshots_at_once(firn, stream):
    short = {"maintenance.retain": "0s", "maintenance.allowShortRetention": True}
    stream(settings=short)
    firn.load(ticks(100, 105))
    upkeep(firn, "optimize")
    stream(settings=short)
    assert len(commits(firn)) == 1 and len(data_files(firn.table)) == 4
    assert upkeep(firn, "vacuum", "--retain", "1h", "--force").json["files_deleted"] == 0
    upkeep(firn, "vacuum", *EVERYTHING)
    assert len(data_files(firn.table)) == 2 and len(stored(firn.table, "snap-*.avro")) == 1
    assert loaded(firn) == [*range(10), *range(100, 105)]


def test_expiry_spares_tags_branches_and_other_engines_snapshots(firn, stream):
    stream()
    lengthen(firn, 5)
    tagged, branched, foreign, _, _, head = ids(firn)[-6:]
    with edited_metadata(firn.table) as edited:
        edited["refs"]["t"] = {"snapshot-id": tagged, "type": "tag", "max-ref-age-ms": 1}
        edited["refs"]["b"] = {"snapshot-id": branched, "type": "branch"}
        edited["snapshots"][-4]["summary"] = {"operation": "append"}
    age(firn.table, 8)
    stream()
    assert ids(firn)[:-1] == [tagged, branched, foreign, head]
    assert set(metadata(firn.table)["refs"]) == {"main", "t", "b"}


@pytest.mark.parametrize(
    "at_creation, later",
    [
        ({}, {EXPIRE: False}),
        ({EXPIRE: False}, {}),
        ({}, {"maintenance.retain": "9d"}),
        ({f"{PROPERTIES}.history.expire.max-snapshot-age-ms": "9" * 30}, {}),
        ({f"{PROPERTIES}.gc.enabled": "false"}, {EXPIRE: True}),
    ],
)
def test_settings_and_properties_keep_the_history(firn, stream, at_creation, later):
    stream(settings=at_creation)
    lengthen(firn, 3)
    age(firn.table, 8)
    before = ids(firn)
    stream(settings=later)
    assert ids(firn)[:-1] == before


def test_another_engines_rollback_is_still_seen_after_expiry(firn, stream):
    stream()
    lengthen(firn, 3)
    age(firn.table, 8)
    stream()
    with edited_metadata(firn.table) as edited:
        edited["current-snapshot-id"] = edited["refs"]["main"]["snapshot-id"] = ids(firn)[0]
    firn.load(ticks(100, 101), settings={EXPIRE: True})
    assert "rolled the table back" in stream(code=1).stderr
    assert list(firn.describe()["offsets"].values()) == [{"0": 5}]


def test_an_existing_table_keeps_its_history_and_is_warned_of(firn, stream):
    fill(firn, 1)
    lengthen(firn, 2000)
    age(firn.table, 8)
    for result in [stream(), firn.load(ticks(1)), firn("describe", "--table", firn.table)]:
        assert result.stderr.count("is large") == 1 and EXPIRE in result.stderr
    described = firn.describe()
    assert described["commits"] == 2004  # With that of the offsets that the stream starts from.
    assert described["metadata_bytes"] == newest_version(firn.table).stat().st_size

    firn.load(ticks(1), settings={EXPIRE: True})
    assert len(commits(firn)) == 5
    assert "is large" not in firn.load(ticks(1)).stderr


def test_the_metadata_stays_under_its_cap(firn):
    fill(firn, 1)
    lengthen(firn, 300)
    tagged = ids(firn)[0]
    with edited_metadata(firn.table) as edited:
        edited["refs"]["t"] = {"snapshot-id": tagged, "type": "tag"}
    assert CAP in firn.load(ticks(5, 6), settings={CAP: "100kB"}).stderr
    assert 80_000 < newest_version(firn.table).stat().st_size <= 100_000
    assert tagged in ids(firn) and loaded(firn) == [*range(6)]

    too_low = firn.load(ticks(6, 7), settings={CAP: "10kB"})
    assert "is large" in too_low.stderr and len(commits(firn)) == 2


def test_a_snapshot_costs_few_bytes_for_each_partition(firn, kafka):
    topic = kafka.create_topic(partitions=50)
    kafka.produce(topic, ticks(50))
    firn.run(kafka, topic, settings=QUICK)
    assert len(json.dumps(metadata(firn.table)["snapshots"][-1]["summary"])) < 700
    assert commits(firn)[-1]["offsets"] == {topic: {str(number): 1 for number in range(50)}}


def test_a_table_of_the_first_release_keeps_the_form_that_the_release_reads(firn):
    shutil.copytree(ROOT / "tests/fixtures/0.1.0/iceberg", firn.table)
    held = firn.describe()["offsets"]
    for settings, member in [({}, "firn.marks"), ({EXPIRE: True}, "firn.state")]:
        firn.load(ticks(1), settings=settings)
        assert member in metadata(firn.table)["snapshots"][-1]["summary"]
        assert held and commits(firn)[-1]["offsets"] == held


def test_a_burst_of_commits_leaves_a_bounded_number_of_versions(firn):
    fill(firn, 1)
    newest = newest_version(firn.table)
    for number in range(len(stored(firn.table, "v*.json")) + 1, 300):
        shutil.copy(newest, newest.with_name(f"v{number}.metadata.json"))
    firn.load(ticks(1))
    assert len(stored(firn.table, "v*.json")) == 101


def test_a_vacuum_finds_orphans_in_the_folders_that_the_table_names(firn):
    places = {"write.data.path": "rows", "write.metadata.path": "lists"}
    fill(firn, 1, settings={f"{PROPERTIES}.{k}": f"{firn.table}/{v}" for k, v in places.items()})
    strays = {"rows/a.parquet", "lists/a.avro", "metadata/a.stats"}
    for path in [*strays, "other/a.parquet"]:
        plant(firn.table / path, 9)
    assert {file["path"] for file in upkeep(firn, "vacuum", *EVERYTHING).json["files"]} == strays


def test_describe_reads_only_the_ends_of_a_long_history(firn):
    fill(firn, 1)
    lengthen(firn, 300)
    with edited_metadata(firn.table) as edited:
        edited["snapshots"][200]["manifest-list"] += ".absent"
    plant(firn.table / "data/stray.parquet", 9)
    assert firn.describe()["health"]["files_to_vacuum"] == 1
    assert "is missing" in upkeep(firn, "vacuum", "--dry-run", code=1).stderr


def test_describe_reads_only_the_ends_of_a_long_delta_log(firn):
    firn.format = "delta"
    fill(firn, 1)
    last = max(firn.table.glob("_delta_log/*.json"))
    info = last.read_text().splitlines()[0]
    for version in range(int(last.stem) + 1, 300):
        last.with_name(f"{version:020}.json").write_text(info + "\n")
    firn.load(ticks(5, 6))  # It writes a checkpoint.
    listed = len(commits(firn))
    last.with_name(f"{200:020}.json").write_text(info + "\ndamaged\n")
    plant(firn.table / "stray.parquet", 9)
    described = firn.describe()
    assert (described["commits"], described["health"]["files_to_vacuum"]) == (listed, 1)
    assert "is damaged" in upkeep(firn, "vacuum", "--dry-run", code=1).stderr


def test_a_long_backfill_joins_small_intervals_unless_told_their_number(firn):
    archive = Archive(firn)
    archive.add("a.tsv", [event(hour, hour) for hour in range(240)])
    words = ["--interval", "hour", "--set", "maintenance.optimizeEvery=off"]
    planned = archive.replay(*words, "--batch-size", 1, "--dry-run", days=(0, 10))
    assert len(planned.json["batches"]) == 240
    archive.replay(*words, days=(0, 10))
    assert 100 < len(commits(firn)) < 115 and loaded(firn) == [*range(240)]
