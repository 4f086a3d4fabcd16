"""Gives a table that `firn run` has written the history of many more commits of the same shape."""

import json
import os
import random
import re
import time
import uuid
from pathlib import Path
from typing import Any

from support.history import newest_version

MINUTE_MS, DAY_MINUTES = 60_000, 1440
WEEK_MINUTES = 7 * DAY_MINUTES
LOGGED_VERSIONS = 100
MOST_LINKS = 60_000  # ext4 allows 65,000 to a file.


def plant_leftovers(table: Path, commits: int) -> None:
    """A data file, a manifest and a manifest list for each commit, as empty hard links."""
    for number in range(commits):
        if number % (MOST_LINKS // 3) == 0:
            anchor = table / f"data/{uuid.uuid4()}.parquet"
            anchor.touch()
        name = f"{number:08x}-0000-4000-8000-{random.getrandbits(48):012x}"
        os.link(anchor, f"{table}/data/{name}.parquet")
        os.link(anchor, f"{table}/metadata/{name}-m0.avro")
        os.link(anchor, f"{table}/metadata/snap-{random.getrandbits(63)}-{number:08x}.avro")


def give_iceberg_a_past(table: Path, commits: int, next_expiries_ms: list[int]) -> None:
    """Leaves a week of snapshots in the metadata, as version number `commits`.

    All are copies of the current one, with offsets of nine digits. The oldest get times at which
    they expire at `next_expiries_ms`.
    """
    path = newest_version(table)
    metadata = json.loads(path.read_text())
    head = max(metadata["snapshots"], key=lambda snapshot: snapshot["sequence-number"])
    week_ms, count = WEEK_MINUTES * MINUTE_MS, WEEK_MINUTES + 7 * 24  # With the hourly optimize.
    times = [at - week_ms for at in next_expiries_ms]
    step = (head["timestamp-ms"] - times[-1]) // (count - len(times) + 1)
    times += range(times[-1] + step, head["timestamp-ms"], step)

    state = re.sub(r"(?<=[=,])\d{1,8}\b", "123456789", head["summary"]["firn.state"])
    snapshots: list[dict[str, Any]] = []
    parent = random.getrandbits(63)
    for number, at in enumerate(times, commits - len(times)):
        own = random.getrandbits(63)
        listed = f"metadata/snap-{own}-00000000.avro"
        os.link(head["manifest-list"].removeprefix("file://"), table / listed)
        snapshots.append(
            head
            | {"snapshot-id": own, "parent-snapshot-id": parent, "sequence-number": number}
            | {"timestamp-ms": at, "manifest-list": f"{metadata['location']}/{listed}"}
            | {"summary": head["summary"] | {"firn.state": state}}
        )
        parent = own
    snapshots.append(head | {"parent-snapshot-id": parent, "sequence-number": commits})

    versions = [table / f"metadata/v{commits - back}.metadata.json" for back in range(101)]
    metadata["snapshots"], metadata["last-sequence-number"] = snapshots, commits
    metadata["snapshot-log"] = [
        {key: snapshot[key] for key in ("timestamp-ms", "snapshot-id")} for snapshot in snapshots
    ]
    metadata["metadata-log"] = [
        {"timestamp-ms": at, "metadata-file": f"file://{version}"}
        for at, version in zip(times[-LOGGED_VERSIONS:], versions[:0:-1], strict=True)
    ]
    for old in table.glob("metadata/v*.metadata.json"):
        old.unlink()
    versions[0].write_text(json.dumps(metadata, separators=(",", ":")))
    for version in versions[1:]:
        os.link(versions[0], version)
    (table / "metadata/version-hint.text").write_text(str(commits))


def give_delta_a_week(table: Path) -> None:
    """Appends copies of the last commit of rows, of which every 60th replaces the hour's files."""
    log = table / "_delta_log"
    commits = sorted(log.glob("*.json"))
    texts = (path.read_text() for path in reversed(commits))
    actions = [json.loads(line) for line in next(t for t in texts if '"add"' in t).splitlines()]
    info, add = actions[0]["commitInfo"], next(each["add"] for each in actions if "add" in each)
    txns = [action for action in actions if "txn" in action]
    folder, start_ms = add["path"].rpartition("/")[0], int(time.time() * 1000)
    hour: list[str] = []
    for minute in range(WEEK_MINUTES):
        at, path = start_ms + minute, f"{folder}/{uuid.uuid4()}.parquet"
        os.link(table / add["path"], table / path)
        replaced, hour = (hour, []) if len(hour) == 60 else ([], [*hour, path])
        lines = [
            {"commitInfo": info | {"timestamp": at}},
            *txns,
            *({"remove": {"path": old, "deletionTimestamp": at}} for old in replaced),
            {"add": add | {"path": path}},
        ]
        text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
        (log / f"{len(commits) + minute:020}.json").write_text(text)


def plant_checkpoints(table: Path) -> None:
    """Names the newest checkpoint once more for every tenth version, to lengthen the listing."""
    newest = max(table.glob("_delta_log/*.checkpoint.parquet"))
    for version in range(200, int(newest.name[:20]), 10):
        os.link(newest, newest.with_name(f"{version:020}.checkpoint.parquet"))
