"""Gives an Iceberg table in a folder a past, by editing its newest version in place."""

import json
from contextlib import contextmanager

from support.upkeep import DAY, backdate, stored


def newest_version(table):
    number = (table / "metadata/version-hint.text").read_text()
    return table / f"metadata/v{number}.metadata.json"


@contextmanager
def edited_metadata(table):
    path = newest_version(table)
    metadata = json.loads(path.read_text())
    yield metadata
    path.write_text(json.dumps(metadata, separators=(",", ":")))


def age(table, days):
    """Moves every commit so far, and every file, back in time."""
    with edited_metadata(table) as metadata:
        for item in metadata["snapshots"] + metadata["snapshot-log"] + metadata["metadata-log"]:
            item["timestamp-ms"] -= days * DAY * 1000
    for path in stored(table):
        backdate(table / path, days)


def repeat_head(metadata, times_ms):
    """Adds a commit at each of these times that changes nothing: a copy of the current snapshot."""
    head = next(
        s for s in metadata["snapshots"] if s["snapshot-id"] == metadata["current-snapshot-id"]
    )
    for time in times_ms:
        head = head | {
            "snapshot-id": head["snapshot-id"] - 2,
            "parent-snapshot-id": head["snapshot-id"],
            "sequence-number": head["sequence-number"] + 1,
            "timestamp-ms": time,
        }
        metadata["snapshots"].append(head)
        metadata["snapshot-log"].append({"timestamp-ms": time, "snapshot-id": head["snapshot-id"]})
    metadata["current-snapshot-id"] = metadata["refs"]["main"]["snapshot-id"] = head["snapshot-id"]
    metadata["last-sequence-number"] = head["sequence-number"]
