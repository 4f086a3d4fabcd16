"""What the statements of `firn replay` do to a BigQuery table."""

import time

import pytest

from support.bigquery.replays import Ticks, dated, kill_in_call
from support.bigquery.target import TARGETS
from support.events import self_describing
from support.operations import check_operations
from support.overwrites import OverwriteChecks
from support.replays import SEEDS, STRATEGIES, check_replays
from support.ticks import COLUMN, TICK

pytest_plugins = ["support.bigquery.fixtures"]
pytestmark = pytest.mark.usefixtures("tick_schema")


# The emulator is slow, so it takes part in some tests only when REPLAY_SEEDS asks for a longer run.
IS_LONG = len(SEEDS) > 1
seldom_emulated = pytest.mark.parametrize(
    "target", TARGETS if IS_LONG else TARGETS[-1:], indirect=True
)


@pytest.fixture
def archive(firn):
    return Ticks(firn)


def effect(result):
    return [result.json[name] for name in ("added", "kept", "removed")]


def values(target, *names):
    return sorted(tuple(row[name] for name in names) for row in target.rows())


def test_a_merge_adds_what_is_missing_and_a_restatement_replaces_whole(
    firn, registry, target, archive
):
    firn.load([dated(n, app_id="old") for n in (101, 101, 102, 201)])  # As a stream repeats.
    target.alter([*target.get().schema, {"name": "Note", "type": "STRING"}])
    target.client.query_and_wait(f"UPDATE `{target.id}` SET Note = 'mine' WHERE TRUE")
    registry.add("com.acme/tag/1-0-0", {"at": {"type": "array", "items": {"type": "integer"}}})
    tag = self_describing("com.acme/tag/1-0-0", {"at": [1, 2]})
    archive.add_ticks(*(dated(n, app_id="new", contexts=[tag]) for n in (101, 103, 201, 301)))

    assert effect(archive.replay()) == [2, 2, 0]
    old, new = ("old", "mine"), ("new", None)
    kept = [(102, *old), (103, *new), (201, *old), (301, *new)]
    assert values(target, "txn_id", "app_id", "Note") == [(101, *old), (101, *old), *kept]

    assert effect(archive.replay("--restate", "--to", "2024-01-02")) == [2, 0, 3]
    assert values(target, "txn_id", "app_id", "Note") == [(101, *new), *kept]
    [row] = (row for row in target.rows() if row["txn_id"] == 101)
    assert row[COLUMN] == {"n": 101}
    assert row["contexts_com_acme_tag_1"] == [{"_schema_version": "1-0-0", "at": [1, 2]}]


@seldom_emulated
def test_nulls_in_a_key_match_and_lookback_bounds_the_search(firn, target, archive):
    firn.load([dated(101, app_id="near"), dated(102, app_id="far")])
    archive.add_ticks(dated(201, app_id="near"), dated(401, app_id="far"))
    archive.replay("--unique-key", "app_id,user_id", "--lookback", "1d", "--batch-size", "1")
    assert values(target, "txn_id") == [(101,), (102,), (401,)]


def test_an_overwrite_replaces_intervals_but_does_not_halve_them(firn, target, archive):
    firn.load([dated(n) for n in (101, 102, 103, 201, 301)])
    archive.add_ticks(111, 311)
    overwrite = "--strategy", "insert_overwrite"
    assert "--allow-shrink" in archive.replay(*overwrite, code=1).stderr
    assert len(target.rows()) == 5

    archive.add_ticks(112)
    assert effect(archive.replay(*overwrite)) == [3, 0, 4]
    assert values(target, "txn_id") == [(111,), (112,), (201,), (311,)]
    archive.replay(*overwrite, "--restate", "--partitions", "static", "--force")
    assert values(target, "txn_id") == [(111,), (112,), (311,)]


@seldom_emulated
@pytest.mark.usefixtures("target")
class TestOverwrites(OverwriteChecks):
    pass


@seldom_emulated
def test_a_restatement_empties_a_recovery_column(firn, registry, target, archive):
    registry.add(f"{TICK}/1-0-1", {"n": "number"})
    archive.add_ticks(101, dated(102, "1-0-1"))
    archive.replay()
    [recovery] = (name for name in target.columns() if "recovered" in name)
    registry.add(f"{TICK}/1-0-2", {"n": "integer"}, **{"$supersedes": ["1-0-1"]})
    archive.replay("--restate")
    moved = [(n, {"n": n}, None) for n in (101, 102)]
    assert values(target, "txn_id", COLUMN, recovery) == moved


@seldom_emulated
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("partitions", ["day(load_tstamp)", "day(collector_tstamp)"])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_any_sequence_ends_as_one_clean_replay(request, firn, target, strategy, partitions, seed):
    def kill_at_a_call(words, chance):
        fake = request.getfixturevalue("fake")
        call = chance.choice(["jobs.insert", "jobs.insert", "jobs.query", "upload.put"])
        kill_in_call(firn, fake, words, call, chance.randrange(4), lands=chance.random() < 0.5)

    def kill_by_the_clock(words, chance):
        victim = firn.start(*words)
        time.sleep(chance.random() * 3)
        victim.kill()

    firn.settings["retries.transientErrors.delay"] = "20ms"
    kill = kill_at_a_call if request.node.callspec.params["target"] == "fake" else kill_by_the_clock
    steps = 9 if IS_LONG else 3
    check_replays(firn, strategy, seed, "--partition-by", partitions, kill=kill, steps=steps)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_mix_of_streams_replays_and_reloads_loses_or_repeats(firn, fake, broker, seed):
    check_operations(firn, broker, f"{seed} bigquery")
