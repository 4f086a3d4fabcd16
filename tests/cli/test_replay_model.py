"""Seeded sequences of replays. With REPLAY_SEEDS=2 or more, each strategy meets each layout."""

import pytest

from support.operations import check_operations
from support.replays import SEEDS, STRATEGIES, check_replays

PARTITIONS = ["day(load_tstamp)", "day(collector_tstamp)"]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_any_sequence_ends_as_one_clean_replay(firn, commit_fault, each_format, strategy, seed):
    turn = seed + STRATEGIES.index(strategy) + (each_format == "delta")
    words = ["--partition-by", PARTITIONS[turn % 2]]
    check_replays(firn, strategy, seed, *words, faults=commit_fault, steps=6 if seed == 0 else 12)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_mix_of_streams_replays_and_reloads_loses_or_repeats(firn, kafka, each_format, seed):
    check_operations(firn, kafka, f"{seed} {each_format}")
