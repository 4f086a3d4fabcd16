"""Writes a folder for tests/fixtures. Its arguments are the program and the folder."""

import json
import sys
from contextlib import closing
from pathlib import Path

from support.delta import with_properties
from support.events import event_id, self_describing
from support.fake_cloud import FakeCloud
from support.kafka import MockCluster
from support.program import Firn
from support.registry import Registry
from support.replays import at, day
from support.ticks import TICK, tick
from support.upkeep import upkeep

TOPIC = "events"
SENT_AT = 1_767_225_600_000  # A table knows its topic by a message, and that by its time too.
ABSENT = "com.acme/absent/1-0-0"


def serve_archive(folder, cloud):
    for file in sorted(folder.glob("archive/*")):
        cloud.put(f"archive/{file.name}", file.read_bytes())


def fill_topic(folder, kafka):
    kafka.create_topic(TOPIC, partitions=2)
    kafka.produce(TOPIC, (folder / "topic.tsv").read_text().splitlines(), timestamp_ms=SENT_AT)


def replay(firn, days, *words):
    """It appends, so rows would repeat if the ledger were not understood."""
    words = [*words, "--from", day(0), "--to", day(days), "--strategy", "append", "--threads", 1]
    return upkeep(firn, "replay", "s3://b/archive", "--iglu", firn.registry.path, *words).json


def rows(firn):
    found = sorted(firn.scan(), key=lambda row: row["txn_id"])
    return [{name: value for name, value in row.items() if value is not None} for row in found]


def _write_lines(path, lines):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))


def _write_input(folder):
    registry = Registry(folder)
    registry.add(f"{TICK}/1-0-0", {"n": "integer"})
    registry.add(f"{TICK}/1-0-1", {"n": "string"})
    registry.add("com.acme/tag/1-0-0", {"names": {"type": "array", "items": {"type": "string"}}})
    tag = self_describing("com.acme/tag/1-0-0", {"names": ["a", "é"]})
    failing = self_describing(
        ABSENT, {"n": 9}, event_id=event_id(9), txn_id=9, collector_tstamp=at(3)
    )
    first = [
        tick(0, collector_tstamp=at(1), contexts=[tag], tr_total="12.50", geo_latitude=1.5),
        json.dumps(failing),
        tick(1, "1-0-1", {"n": "one"}, collector_tstamp=at(25), br_cookies=1),
    ]
    _write_lines(folder / "archive/a", first)
    _write_lines(folder / "archive/b", [tick(2, collector_tstamp=at(49))])
    _write_lines(folder / "topic.tsv", (tick(n, collector_tstamp=at(100)) for n in (3, 4, 5)))
    return registry


def _write(binary, folder):
    firn = Firn(binary, folder, _write_input(folder))
    firn.settings |= with_properties(checkpointInterval=5)
    with closing(FakeCloud()) as cloud, closing(MockCluster()) as kafka:
        firn.env |= cloud.env
        serve_archive(folder, cloud)
        fill_topic(folder, kafka)
        for name in ("iceberg", "delta"):
            firn.table = folder / name
            replay(firn, 2, "--format", name, "--batch-size", 2)
            one_small_commit = {"windowing": "1h", "maintenance.expireSnapshots": True}
            firn.run(kafka, TOPIC, "--threads", 1, "--start", "earliest", settings=one_small_commit)
            upkeep(firn, "optimize")
            _write_lines(folder / f"{name}.jsonl", map(json.dumps, rows(firn)))


if __name__ == "__main__":
    _write(*(Path(word).resolve() for word in sys.argv[1:]))
