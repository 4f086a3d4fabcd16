"""Offsets in the consumer group, takeovers, and what bounds a window."""

import gzip
import json
import signal
import threading

import pytest

from support import wait_until
from support.bigquery.faults import Disconnect, lose_answer
from support.bigquery.write_paths import BAD, EXACTLY_ONCE
from support.monitoring import Probe
from support.ticks import batch, tick, ticks

pytest_plugins = ["support.bigquery.fixtures"]

GROUP = {"input.consumerConf.group.id": "loaders"}
STATIC_MEMBER = {"input.consumerConf.group.instance.id": "only"}
WORDS = ("--bad", f"{BAD}/")
SHORT_APP_ID = [{"name": "app_id", "type": "STRING", "maxLength": "5"}]


@pytest.fixture
def topic(registry, broker):
    registry.add("com.acme/tick/1-0-0", {"n": "integer"})
    return broker.create_topic()


def offsets(firn, broker, topic, *words, **how):
    source = ["--brokers", broker.brokers, "--topic", topic]
    return firn("offsets", "--json", "--table", firn.table, *source, *words, **how)


def die_after_rows(firn, fake, broker, topic, count):
    """Kills a loader once the table has that many rows, before it hears of the last ones."""

    def kill(call):
        reply = call()
        if len(fake.table.rows) < count:
            return reply
        loader.send_signal(signal.SIGKILL)
        raise Disconnect

    fake.faults.always["AppendRows"] = kill
    loader = firn.start_run(broker, topic, *WORDS, "--start", "earliest")
    assert loader.wait(code=None).code == -signal.SIGKILL
    del fake.faults.always["AppendRows"]


def test_offsets_are_shown_and_reset_in_the_group(firn, fake, broker, topic):
    firn.settings |= EXACTLY_ONCE
    broker.produce(topic, ticks(10))
    firn.run(broker, topic, *WORDS)
    assert offsets(firn, broker, topic).json["partitions"][0]["offset"] == 10
    offsets(firn, broker, topic, "--reset", "7", "--partition", "0")

    loader = firn.start_run(broker, topic, *WORDS)
    loader.wait_until(lambda: len(fake.table.rows) == 13, "the events after the reset")
    quick = {"retries.transientErrors.attempts": 1}
    refused = offsets(firn, broker, topic, "--reset", "earliest", code=None, settings=quick)
    assert refused.code != 0 and "stop the loaders" in refused.stderr
    loader.stop()
    assert fake.column("txn_id") == [*range(10), 7, 8, 9]
    assert fake.faults.calls["jobs.query"] == 0


def test_without_the_groups_offsets_the_table_says_where_to_resume(firn, fake, broker, topic):
    firn.settings |= EXACTLY_ONCE
    broker.produce(topic, [*ticks(3), gzip.compress(batch(ticks(3, 5)))])
    firn.run(broker, topic, *WORDS)
    broker.produce(topic, ticks(5, 7))
    firn.run(broker, topic, *WORDS, settings={"input.consumerConf.group.id": f"new-{topic}"})
    assert fake.column("txn_id") == [*range(7)]


def test_a_foreign_table_needs_a_start_which_is_then_kept(firn, fake, broker, topic):
    fake.target.create(SHORT_APP_ID)
    broker.produce(topic, ticks(3))
    assert "--start" in firn.run(broker, topic, *WORDS, code=2).stderr
    firn.run(broker, topic, *WORDS, "--start", "latest")
    broker.produce(topic, ticks(3, 5))
    firn.run(broker, topic, *WORDS, "--start", "latest")
    assert fake.column("txn_id") == [3, 4]


def test_another_loaders_group_gives_the_start(firn, fake, broker, topic):
    fake.target.create(SHORT_APP_ID)
    broker.produce(topic, ticks(5))
    broker.commit_group_offsets("loaders", topic, {0: 3})
    firn.run(broker, topic, *WORDS, settings=GROUP | EXACTLY_ONCE)
    assert fake.column("txn_id") == fake.column("kafka_offset") == [3, 4]
    assert broker.group_offsets("loaders", topic) == {0: 5}


def test_a_refused_row_is_stored_before_a_later_row_lands(firn, fake, broker, topic):
    firn.settings |= EXACTLY_ONCE | STATIC_MEMBER
    fake.target.create(SHORT_APP_ID)
    events = [tick(n, app_id="too long" if n == 2 else "fine") for n in range(6)]
    broker.produce(topic, [gzip.compress(batch(events))])
    die_after_rows(firn, fake, broker, topic, 5)
    assert firn.run(broker, topic, *WORDS).json["loaded"] == 0
    assert fake.column("txn_id") == fake.column("kafka_index") == [0, 1, 3, 4, 5]
    [failed] = firn.failed_events(BAD)
    assert "loader_runtime_error" in failed["schema"]
    assert failed["data"]["payload"]["app_id"] == "too long"


def test_a_takeover_waits_for_rows_that_the_table_does_not_show(firn, fake, broker, topic):
    firn.settings |= EXACTLY_ONCE | STATIC_MEMBER
    broker.produce(topic, ticks(5))
    die_after_rows(firn, fake, broker, topic, 5)
    hidden = fake.table.rows.pop()
    fake.faults.add("jobs.query", lose_answer)
    loader = firn.start_run(broker, topic, *WORDS)
    loader.wait_for_log("not known where to resume")
    fake.table.rows.append(hidden)
    broker.produce(topic, [tick(5)])
    loader.wait_until(lambda: 5 in fake.column("txn_id"), "the next event")
    assert fake.column("txn_id") == list(range(6))


def test_a_stream_that_has_expired_is_replaced(firn, fake, broker, topic):
    loader = firn.start_run(broker, topic, *WORDS, settings=EXACTLY_ONCE)
    broker.produce(topic, ticks(3))
    loader.wait_for_log("committed")
    fake.write_api.streams.clear()
    broker.produce(topic, ticks(3, 6))
    loader.wait_until(lambda: 5 in fake.column("txn_id"), "the later events")
    assert fake.column("txn_id") == list(range(6))


def test_a_huge_compressed_message_is_sent_in_several_windows(firn, fake, broker, topic):
    broker.produce(topic, [gzip.compress(batch(ticks(1500)))])
    settings = EXACTLY_ONCE | {"inMemBatchBytes": 100_000}
    result = firn.run(broker, topic, *WORDS, "--threads", "1", settings=settings)
    assert result.stderr.count("committed") > 3
    assert fake.column("kafka_index") == list(range(1500))


def test_a_row_too_large_for_any_request_is_a_size_violation(firn, fake, broker, topic):
    events = [tick(0), tick(1, useragent="x" * 10_000_000), tick(2)]
    broker.produce(topic, [gzip.compress(batch(events))])
    firn.run(broker, topic, *WORDS, settings={"decompression.maxBytesSinglePayload": 20_000_000})
    assert sorted(fake.column("txn_id")) == [0, 2]
    [failed] = firn.failed_events(BAD)
    assert "size_violation" in failed["schema"]
    assert f"{topic}/0@0#1" in json.dumps(failed)


def test_several_appends_are_in_flight(firn, fake, broker, topic):
    together = threading.Barrier(3)

    def meet(call):
        together.wait(60)
        return call()

    fake.faults.add("AppendRows", meet, meet, meet)
    broker.produce(topic, [gzip.compress(batch(ticks(200)))])
    settings = {"batching.maxBytes": 5000, "batching.writeBatchConcurrency": 3}
    firn.run(broker, topic, *WORDS, settings=settings | {"batching.maxDelay": "1 minute"})
    assert fake.faults.are_spent() and not together.broken
    assert sorted(fake.column("txn_id")) == list(range(200))


def test_a_takeover_finds_rows_that_were_encoded_beside_a_commit(firn, fake, broker, topic):
    """They are older than the note which that commit leaves in the group."""
    firn.settings |= EXACTLY_ONCE | STATIC_MEMBER | GROUP | {"input.debounceCommitOffsets": "0s"}
    fake.target.create(SHORT_APP_ID)
    probe = Probe()

    def fill_next_window(call):
        broker.produce(topic, ["bad", *ticks(3, 6)])
        wait_until(lambda: probe.metric("events_received") == 7, "the next window")
        return call()

    def die_after_the_note(call):
        wait_until(lambda: broker.group_offsets("loaders", topic) == {0: 1}, "the note")
        call()
        loader.send_signal(signal.SIGKILL)
        raise Disconnect

    # The first window's refused row makes it send a second request.
    fake.faults.add("AppendRows", fill_next_window, lambda call: call(), die_after_the_note)
    broker.produce(topic, [gzip.compress(batch([*ticks(2), tick(2, app_id="too long")]))])
    loader = firn.start_run(broker, topic, *WORDS, "--start", "earliest", settings=probe.settings)
    assert "committed 2 rows and 1 failed" in loader.wait(code=-signal.SIGKILL).stderr
    assert firn.run(broker, topic, *WORDS).json["loaded"] == 0
    assert fake.column("txn_id") == [0, 1, 3, 4, 5]
    assert any("runtime_error" in event["schema"] for event in firn.failed_events(BAD))
