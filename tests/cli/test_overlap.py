"""All that can happen to a commit while the next window is open."""

import signal
from functools import partial

import pytest

from support import kinesis as kinesis_support
from support.erasing import ANN, erase
from support.held_commit import HeldLoader
from support.ticks import (
    COLUMN,
    QUICK,
    TICK,
    committed,
    loaded,
    partitions_of,
    tick,
    ticks,
    uncommitted_files,
)

pytest_plugins = ["support.kinesis_fixtures"]
pytestmark = pytest.mark.usefixtures("tick_schema")

# A rival with these settings knows nothing of the loader, as a stale instance does not.
RIVAL = {"kafka": {"input.consumerConf.group.id": "rival"}, "kinesis": {"input.leaseTable": "none"}}


def use_kafka(firn, kafka, partitions=1):
    topic = kafka.create_topic(partitions=partitions)
    firn.settings |= QUICK | {"input.topicName": topic}
    firn.settings["input.bootstrapServers"] = f'"{kafka.brokers}"'
    return partial(kafka.produce, topic)


@pytest.fixture(params=["kafka", "kinesis"])
def source(request, firn):
    """Each source gets another format."""
    firn.format = {"kafka": "iceberg", "kinesis": "delta"}[request.param]
    return request.param


@pytest.fixture
def start(request, source, firn, preload):
    server = request.getfixturevalue(source)
    send = use_kafka(firn, server) if source == "kafka" else server.send
    return partial(HeldLoader, firn, preload, send)


def test_each_window_commits_its_own_rows_columns_and_failed_events(firn, registry, start):
    registry.add(f"{TICK}/1-0-1", {"n": "integer", "a": "integer"})
    registry.add(f"{TICK}/2-0-0", {"n": "string"})
    loader = start()
    loader.hold(tick(5, "1-0-1", {"a": 1}))
    loader.fill([tick(6, "1-0-1", {"a": 2}), tick(7, "2-0-0", {"n": "x"}), "bad"])
    loader.release()
    log = loader.stop_at(8).stderr
    said = [f"added field {COLUMN}.a", "committed 1 rows and 0", "tick_2", "2 rows and 1 failed"]
    assert sorted(said, key=log.rindex) == said and "reading on" not in log
    rows = sorted(firn.scan(), key=lambda row: row["txn_id"])
    assert [row[COLUMN]["a"] for row in rows[5:7]] == [1, 2]
    assert (loaded(firn), len(firn.failed_events())) == ([*range(8)], 1)


def test_a_conflict_drops_both_windows(firn, source, start):
    loader = start()
    loader.hold(tick(5))
    firn.catch_up(settings=RIVAL[source])
    loader.fill([*ticks(6, 10), "bad"])
    loader.release()
    assert "reading on from the table's offsets" in loader.stop_at(10).stderr
    assert (loaded(firn), len(firn.failed_events())) == ([*range(10)], 1)
    assert uncommitted_files(firn.table) == 0


def test_an_unknown_outcome_drops_the_open_window(firn, source, start):
    """The table, the start, the column and the first rows come before that commit."""
    at = {"kafka": "/v5.metadata.json", "kinesis": "04.json"}[source]
    once = {"retries.transientErrors.attempts": 1}
    loader = start(settings=once, env={"FAULT": "lose-answer", "FAULT_AT": at})
    loader.hold(tick(5))
    loader.fill(ticks(6, 10))
    loader.release()
    assert "may have landed" in loader.stop_at(10).stderr
    assert loaded(firn) == [*range(10)]


def test_an_erasure_covers_both_windows(firn, start):
    loader = start()
    loader.hold(tick(5, user_id=ANN))
    loader.fill([tick(6, user_id=ANN), tick(7, user_id=ANN, geo_latitude="north"), tick(8)])
    erase(firn)
    loader.release()
    assert loader.stop_at(6).json["erased"] == 3
    assert (loaded(firn), firn.failed_events()) == ([*range(5), 8], [])


def test_a_column_that_a_dropped_window_added_is_announced_once(firn, registry, start):
    registry.add(f"{TICK}/1-0-1", {"n": "string"})
    loader = start()
    loader.hold(tick(5, "1-0-1", {"n": "x"}))
    loader.fill(ticks(6, 8))
    erase(firn)
    loader.release()
    loader.process.wait_until(lambda: loader.probe.metric("events_good") == 8, "the rows")
    assert loader.probe.metric("recovery_columns_added") == 1
    result = loader.process.stop()
    [column] = result.json["recovery_columns"]
    assert result.stderr.count(f"added column {column}") == 1


def test_a_rewrite_costs_neither_window_and_sigterm_commits_both(firn, start):
    loader = start()
    loader.hold(tick(5))
    loader.fill(ticks(6, 10))
    firn("delete", "--table", firn.table, "--where", "txn_id = 0")
    firn("vacuum", "--table", firn.table)
    loader.process.send_signal(signal.SIGTERM)
    loader.release()
    assert loader.process.wait().json["loaded"] == 10
    assert loaded(firn) == [*range(1, 10)]


def test_a_commit_that_hangs_shows_in_health_and_lag(firn, kafka, preload):
    patience = {"monitoring.healthProbe.unhealthyLatency": "1s"}
    loader = HeldLoader(firn, preload, use_kafka(firn, kafka), settings=patience)
    probe, wait_until = loader.probe, loader.process.wait_until
    loader.hold(tick(5))
    loader.fill(ticks(6, 10))
    wait_until(lambda: probe.complains_of("no progress") and probe.metric("lag_messages") == 5)
    assert probe.metric("events_good") == 5
    loader.release()
    wait_until(lambda: probe.is_healthy() and probe.metric("lag_messages") == 0)
    assert committed(firn.table) == 10


def test_a_rebalance_beside_a_commit(firn, kafka, preload):
    loader = HeldLoader(firn, preload, use_kafka(firn, kafka, partitions=2))
    loader.hold(tick(5))
    loader.fill(ticks(6, 10))
    other = firn.start_stream(settings={"windowing": "100ms"})
    other.wait_until(lambda: partitions_of(other), "a partition")
    loader.release()
    loader.send(ticks(10, 14))
    loader.stop_at(14)
    other.stop()
    assert loaded(firn) == [*range(14)]


def test_a_lease_that_moves_beside_a_commit(firn, kinesis, preload):
    kinesis.create(2)
    loader = HeldLoader(firn, preload, kinesis.send)
    loader.hold(tick(5))
    loader.fill(ticks(6, 10))
    other = firn.start_stream()
    other.wait_for_log("reading these shards")
    loader.release()
    other.wait_until(lambda: kinesis_support.share_evenly([loader.process, other], [0, 1]))
    loader.send(ticks(10, 14))
    loader.stop_at(14)
    other.stop()
    assert loaded(firn) == [*range(14)]
