#!/usr/bin/env python3
"""Write a workload that checks that Firn is not tuned to the standard one, as TSV on stdout.

The same arguments always give the same bytes.
"""

import argparse
import csv
import itertools
import random
import re
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from make_events import (
    DEVICES,
    FIELDS_FILE,
    SNOWPLOW,
    Session,
    agent_entities,
    compact,
    describe,
    event,
    new_id,
)

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def varied_events(rng: random.Random) -> Iterator[str]:
    """The standard workload's schemas, but each event has a visitor and a browser of its own."""
    with FIELDS_FILE.open() as table:
        names = [row["name"] for row in csv.DictReader(table, delimiter="\t")]
    now = datetime(2026, 1, 1)
    while True:
        now += timedelta(milliseconds=rng.randrange(600))
        session = Session(rng, now)
        session.events, session.page_id = rng.randrange(30), new_id(rng)
        session.page, session.previous_page = rng.getrandbits(30), rng.getrandbits(30)
        build = rng.getrandbits(30)
        agent = agent_entities(rng.choice(DEVICES), build)
        fields = event(rng, session, now)
        fields["derived_contexts"] = compact(describe(SNOWPLOW, "contexts", "1-0-1", agent))
        fields["useragent"] += f" Build/{build}"
        fields["geo_latitude"] = round(rng.uniform(-90, 90), 4)
        fields["geo_longitude"] = round(rng.uniform(-180, 180), 4)
        yield "\t".join(str(fields.get(name, "")) for name in names) + "\n"


def with_fresh_ids(rng: random.Random, text: str) -> str:
    """Ids that were equal stay equal, so a session is still a session."""
    fresh = {old: new_id(rng) for old in dict.fromkeys(UUID.findall(text))}
    return UUID.sub(lambda old: fresh[old[0]], text)


def copies(rng: random.Random, sample: Path) -> Iterator[str]:
    text = sample.read_text(encoding="utf-8").rstrip("\n")
    while True:
        yield from (line + "\n" for line in with_fresh_ids(rng, text).split("\n"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument(
        "samples",
        type=Path,
        nargs="*",
        help="files of enriched events, to be multiplied in equal shares with fresh ids; "
        "without any, the events are synthetic, and little in them repeats",
    )
    args = parser.parse_args()
    rng = random.Random(1)
    sources = [copies(rng, sample) for sample in args.samples] or [varied_events(rng)]
    for source in itertools.islice(itertools.cycle(sources), args.count):
        sys.stdout.buffer.write(next(source).encode())


if __name__ == "__main__":
    main()
