"""Each fault at each call on a disk, a bucket or a registry. `make sweep` tries them all."""

import itertools

import pytest

from support.media import FAULTS, Bucket, Disk
from support.sweep import SWEEP, TRIALS, sweep

PLACES = [("iceberg", "disk"), ("delta", "bucket"), ("iceberg", "bucket"), ("delta", "disk")]
ALL = [(trial, *place) for trial, place in itertools.product(TRIALS, PLACES)]
# Each command in each format, and in each place.
HALF = [case for number, case in enumerate(ALL) if number % 8 in (0, 1, 6, 7)]


@pytest.mark.parametrize(("trial", "table_format", "place"), ALL if SWEEP else HALF)
def test_nothing_is_lost_or_repeated(firn, kafka, preload, trial, table_format, place):
    firn.format = table_format
    if place == "bucket":
        sweep(TRIALS[trial], firn, Bucket, kafka, [*FAULTS.values()])
    else:
        faults = [fault for fault in FAULTS.values() if not fault.is_late]
        sweep(TRIALS[trial], firn, lambda firn: Disk(firn, preload("call_fault")), kafka, faults)
