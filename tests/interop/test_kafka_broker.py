"""What only a real broker shows: retention, administration, transactions, limits and eviction."""

import json
import signal
import time

import pytest
from pyiceberg.serializers import ToOutputFile
from pyiceberg.table.update import SetSnapshotRefUpdate, update_table_metadata

from support import wait_until
from support.readers import pyiceberg_table
from support.ticks import QUICK, await_rows, loaded, offsets, partitions_of, tick, ticks

pytestmark = pytest.mark.usefixtures("tick_schema")

HOUR_MS = 3_600_000
NEW_YEAR_MS = 1_767_225_600_000


def reset(firn, broker, topic, *words):
    where = ["--table", firn.table, "--brokers", broker.brokers, "--topic", topic]
    firn("offsets", *where, "--reset", *words)


def test_retention_that_passes_a_running_loader_stops_it(firn, broker, http_registry):
    topic = broker.create_topic()
    broker.produce(topic, ticks(10))
    http_registry.stop()
    loader = firn.start_run(broker, topic, "--iglu", http_registry.url, settings=QUICK)
    loader.wait_for_log("will be read again")
    broker.delete_records(topic, {0: 4})
    said = loader.wait(code=1).stderr
    assert "now begins at 4" in said and "--reset earliest --partition 0" in said
    assert offsets(firn.table) == {0: 0}

    reset(firn, broker, topic, "earliest", "--partition", 0)
    firn.run(broker, topic)
    assert loaded(firn) == [*range(4, 10)]


@pytest.mark.parametrize("partitions", [1, 2])
def test_a_recreated_topic_needs_a_reset(firn, broker, partitions):
    topic = broker.create_topic(partitions=2)
    broker.produce(topic, ticks(10))
    loader = firn.start_run(broker, topic, settings=QUICK)
    await_rows(loader, firn.table, 10)
    broker.delete_topic(topic)
    loader.wait_for_log("create the topic")
    broker.create_topic(topic, partitions)
    broker.produce(topic, ticks(10, 12))
    for said in (loader.wait(code=1).stderr, firn.run(broker, topic, code=1).stderr):
        assert "recreated" in said and "--reset earliest" in said

    reset(firn, broker, topic, "earliest")
    firn.run(broker, topic, settings=QUICK)
    assert loaded(firn) == [*range(12)]
    assert offsets(firn.table) == broker.end_offsets(topic)


def test_a_topic_that_is_recreated_under_a_paused_loader_stops_it(firn, broker):
    topic = broker.create_topic()
    broker.produce(topic, ticks(10))
    loader = firn.start_run(
        broker, topic, settings={"input.consumerConf.session.timeout.ms": 60_000}
    )
    await_rows(loader, firn.table, 10)
    loader.send_signal(signal.SIGSTOP)
    broker.delete_topic(topic)
    broker.create_topic(topic)
    broker.produce(topic, ticks(10, 35))
    time.sleep(1)  # The loader checks the topic again after that long.
    loader.send_signal(signal.SIGCONT)
    assert "recreated" in loader.wait(code=1).stderr
    reset(firn, broker, topic, "earliest")
    firn.run(broker, topic, settings=QUICK)
    assert loaded(firn) == [*range(35)]


def test_retention_does_not_pass_for_a_recreated_topic(firn, broker):
    topic = broker.create_topic()
    broker.produce(topic, ticks(10))
    firn.run(broker, topic, settings=QUICK)
    broker.delete_records(topic, {0: 10})
    broker.produce(topic, ticks(10, 12))
    assert "warning" not in firn.run(broker, topic, settings=QUICK).stderr
    assert loaded(firn) == [*range(12)]


def test_a_static_member_that_returns_with_other_topics_reads_them(firn, broker):
    a, b, c = (broker.create_topic(partitions=2) for _ in range(3))
    static = {"input.consumerConf.group.instance.id": "one"}
    static["input.consumerConf.session.timeout.ms"] = 280_000
    for number, (first, *more) in enumerate([[a], [a, "--topic", b], [c]]):
        broker.produce([a, b, c][number], ticks(4 * number, 4 * number + 4))
        firn.run(broker, first, *more, settings=static, timeout=60)
    assert loaded(firn) == [*range(12)]


def test_added_partitions_are_read_from_their_start(firn, broker):
    topic = broker.create_topic()
    broker.produce(topic, [tick(100)])
    settings = QUICK | {"input.consumerConf.topic.metadata.refresh.interval.ms": 500}
    loader = firn.start_run(broker, topic, "--start", "latest", settings=settings)
    loader.wait_until(lambda: partitions_of(loader))
    broker.grow_topic(topic, 3)
    broker.produce(topic, ticks(9))
    await_rows(loader, firn.table, 9)
    loader.stop()
    assert loaded(firn) == [*range(9)]


def test_a_time_is_a_start_and_a_reset(firn, broker):
    topic = broker.create_topic()
    for hour in range(4):
        broker.produce(topic, [tick(hour)], timestamp_ms=NEW_YEAR_MS + hour * HOUR_MS)
    firn.run(broker, topic, "--start", "2026-01-01T01:30")
    assert loaded(firn) == [2, 3]
    for when, offset in [("2026-01-01T01:00", 1), ("2026-01-02", 4), ("1960-01-01", 0)]:
        reset(firn, broker, topic, when)
        assert offsets(firn.table) == {0: offset}


def test_only_committed_transactions_are_loaded(firn, broker):
    topic = broker.create_topic()
    for start, end in [(0, "commit"), (100, "abort"), (2, "commit"), (102, "abort")]:
        with broker.transaction(topic, ticks(start, start + 2), end):
            pass
    with broker.transaction(topic, ticks(4, 6), "commit"):
        firn.run(broker, topic)
        # Each transaction ends in a marker, which has an offset too.
        assert (loaded(firn), offsets(firn.table)) == ([0, 1, 2, 3], {0: 12})
    wait_until(lambda: broker.end_offsets(topic) == {0: 15}, "the last marker")
    firn.run(broker, topic)
    assert (loaded(firn), offsets(firn.table)) == ([*range(6)], {0: 15})


def test_a_topic_with_a_lower_limit_gets_size_violations(firn, broker):
    topic, bad = broker.create_topic(), broker.create_topic(config={"max.message.bytes": 3000})
    small = [f"words {number}" for number in range(50)]
    broker.produce(topic, [*small[:25], "long " * 1000, *small[25:], tick(0)])
    firn.run(broker, topic, settings={"output.bad.topicName": bad})
    failed = [json.loads(message) for message in broker.consume(bad)]
    [violation] = (one["data"] for one in failed if "size_violation" in one["schema"])
    assert f"{topic}/0@25" in violation["failure"]["expectation"]
    assert sorted(one["data"]["payload"] for one in failed) == sorted(
        [*small, violation["payload"]]
    )
    assert loaded(firn) == [0]


def test_an_absent_topic_for_failed_events_is_outwaited(firn, broker):
    topic = broker.create_topic()
    bad = f"{topic}-failed"
    broker.produce(topic, [tick(0), "words"])
    loader = firn.start_run(broker, topic, settings=QUICK | {"output.bad.topicName": bad})
    loader.wait_for_log("create the topic")
    broker.create_topic(bad)
    loader.wait_until(lambda: offsets(firn.table) == {0: 2})
    loader.stop()
    assert {json.loads(message)["data"]["payload"] for message in broker.consume(bad)} == {"words"}


def test_back_pressure_does_not_get_the_loader_evicted(firn, broker, http_registry):
    topic = broker.create_topic(partitions=2)
    broker.produce(topic, ticks(10_000))
    http_registry.gate.clear()
    impatient = {
        "input.consumerConf.group.id": "held-up",
        "input.consumerConf.session.timeout.ms": 2000,
        "input.consumerConf.max.poll.interval.ms": 2000,
    }
    loader = firn.start_run(broker, topic, "--iglu", http_registry.url, settings=QUICK | impatient)
    loader.wait_until(lambda: http_registry.requests)
    time.sleep(4.5)
    http_registry.gate.set()
    await_rows(loader, firn.table, 10_000)
    assert broker.log.read_text().count("Stabilized group held-up ") == 1
    assert loader.stop().stderr.count("partition@offset") == 1
    assert loaded(firn) == [*range(10_000)]


def roll_back(folder, snapshot_id):
    """PyIceberg has no catalog for such a folder, so this stores the version that it makes."""
    table = pyiceberg_table(folder)
    update = SetSnapshotRefUpdate(ref_name="main", type="branch", snapshot_id=snapshot_id)
    hint = folder / "metadata/version-hint.text"
    version = int(hint.read_text()) + 1
    file = table.io.new_output(str(folder / f"metadata/v{version}.metadata.json"))
    ToOutputFile.table_metadata(update_table_metadata(table.metadata, (update,)), file)
    hint.write_text(str(version))


def test_a_rollback_by_another_engine_stops_the_loader_until_a_reset(firn, broker):
    topic = broker.create_topic()
    loader = firn.start_run(broker, topic, settings=QUICK)
    for number in range(2):
        broker.produce(topic, [tick(number)])
        loader.wait_until(lambda n=number: loader.stderr.count("committed 1 row") > n)
    roll_back(firn.table, int(firn.history()["commits"][-2]["id"]))
    broker.produce(topic, [tick(2)])
    for said in (loader.wait(code=1).stderr, firn.run(broker, topic, code=1).stderr):
        assert "rolled the table back" in said
    assert loaded(firn) == [0]

    reset(firn, broker, topic, 1, "--partition", 0)
    firn.run(broker, topic)
    assert loaded(firn) == [0, 1, 2]
