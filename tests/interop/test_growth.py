"""Memory that must grow no faster than the job. bench/growth.py measures the full sizes."""

from datetime import date, timedelta

import pytest

from support.events import enriched, self_describing


@pytest.fixture
def peak_megabytes(firn):
    """Of a load into a new table."""
    firn.launcher = ["time", "--format=%M", "--output=peak"]

    def load(events, *words):
        firn.table = firn.folder / f"table-{len(events)}"
        firn.load(events, "--threads", 1, *words, settings={"inMemBatchBytes": "16MiB"})
        return int((firn.folder / "peak").read_text()) / 1000

    return load


def test_a_version_does_not_keep_a_copy_of_each_earlier_one(registry, peak_megabytes):
    properties = {f"field{n}": "string" for n in range(40)}
    keys = [registry.add(f"com.acme/many/1-0-{n}", properties) for n in range(200)]
    events = [enriched(self_describing(key, {"field1": "x"})) for key in keys]
    assert peak_megabytes(events) - peak_megabytes(events[:20]) < 70


def test_staged_files_take_little_memory(firn, each_format, peak_megabytes):
    days = [date(2020, 1, 1) + timedelta(days) for days in range(2200)]
    events = [enriched(collector_tstamp=f"{day} 00:00:00", txn_id=n) for n, day in enumerate(days)]
    by_day = "--partition-by", "day(collector_tstamp)"
    assert peak_megabytes(events[:700], *by_day) + 20 > peak_megabytes(events, *by_day)
    # Only its statistics tell the last file from the others.
    last = "--where", f"txn_id = {len(days) - 1}"
    plan = firn("optimize", "--table", firn.table, "--dry-run", "--all", "--json", *last).json
    assert plan["rows"] == 1
