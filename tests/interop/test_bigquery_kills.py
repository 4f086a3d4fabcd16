"""From a real broker to the fake, however the loader dies."""

import gzip
import random
import signal
import time
from functools import partial

import pytest

from support.bigquery.faults import Disconnect, lose_answer
from support.bigquery.write_paths import BAD, EXACTLY_ONCE
from support.ticks import COLUMN, batch, tick, ticks

pytest_plugins = ["support.bigquery.fixtures"]

LIVES = 9
SHARE = 600
BATCH = 50
# Requests are smaller than a compressed message, so that a kill can come amid one.
SETTINGS = {"batching.maxBytes": 3000, "input.consumerConf.group.instance.id": "only"}
WORDS = ("--start", "earliest", "--bad", f"{BAD}/")


@pytest.fixture
def topic(firn, registry, broker):
    for life in range(LIVES):  # Each brings a new field.
        registry.add(f"com.acme/tick/1-0-{life}", {"n": "integer", f"field_{life}": "string"})
    firn.settings |= SETTINGS
    return broker.create_topic(partitions=3)


def compressed(events):
    return [gzip.compress(batch(events[at : at + BATCH])) for at in range(0, len(events), BATCH)]


def run_until_append(fake, start, rng):
    """The kill comes after a few requests: before the next is stored, or before its answer."""
    is_stored = rng.random() < 0.7

    def kill(call):
        try:
            if is_stored:
                call()
        finally:
            loader.send_signal(signal.SIGKILL)
        raise Disconnect

    fake.faults.add("AppendRows", *[None] * rng.randrange(8), kill)
    loader = start()
    assert loader.wait(code=None).code == -signal.SIGKILL


def live_and_die(firn, fake, broker, topic, pack):
    rng, start = random.Random(4), partial(firn.start_run, broker, topic, *WORDS)
    for life in range(LIVES):
        numbers = range(life * SHARE, (life + 1) * SHARE)
        broker.produce(topic, pack([tick(number, f"1-0-{life}") for number in numbers]))
        if life % 3 == 2:
            loader = start()
            time.sleep(rng.uniform(0, 0.5))
            loader.kill()
        else:
            run_until_append(fake, start, rng)
    firn.run(broker, topic, *WORDS)
    assert firn.failed_events(BAD) == []
    assert fake.column(COLUMN) == [{"n": number} for number in fake.column("txn_id")]
    return sorted(fake.column("txn_id"))


def test_kills_lose_nothing(firn, fake, broker, topic):
    numbers = live_and_die(firn, fake, broker, topic, list)
    assert set(numbers) == set(range(LIVES * SHARE))
    assert len(numbers) > LIVES * SHARE, "no kill came between an append and its commit"


@pytest.mark.parametrize("pack", [list, compressed])
def test_kills_repeat_nothing_with_exactly_once(firn, fake, broker, topic, pack):
    firn.settings |= EXACTLY_ONCE
    for call in ("CreateWriteStream", "FinalizeWriteStream", "jobs.query"):
        fake.faults.add(call, None, lose_answer)
    assert live_and_die(firn, fake, broker, topic, pack) == list(range(LIVES * SHARE))
    assert fake.faults.are_spent()


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_two_instances_repeat_nothing_when_one_dies_or_sleeps(firn, fake, broker, topic, fate):
    del firn.settings["input.consumerConf.group.instance.id"]
    firn.settings |= EXACTLY_ONCE | {
        "input.consumerConf.session.timeout.ms": 2000,
        "input.consumerConf.heartbeat.interval.ms": 200,
    }
    sent = 0

    def send():
        nonlocal sent
        broker.produce(topic, compressed(list(ticks(sent, sent + 3 * BATCH))))
        sent += 3 * BATCH

    def is_caught_up():
        return len(set(fake.column("txn_id"))) == sent

    first = firn.start_run(broker, topic, *WORDS)
    send()
    first.wait_until(is_caught_up, "the first events")
    second = firn.start_run(broker, topic, *WORDS)
    second.wait_until(lambda: send() or len(fake.write_api.streams) > 3, "a takeover", every=0.2)

    def strike(call):
        first.send_signal(fate)
        return call()

    fake.faults.add("AppendRows", None, strike)
    send()
    send()
    second.wait_until(is_caught_up, "the other instance to take over")
    first.send_signal(signal.SIGCONT)
    send()
    second.wait_until(is_caught_up, "the last events")
    first.stop(code=0 if fate == signal.SIGSTOP else None)
    second.stop()
    assert sorted(fake.column("txn_id")) == list(range(sent))


def test_several_topics_are_each_delivered_exactly_once(firn, fake, broker, topic):
    firn.settings |= EXACTLY_ONCE
    other, rng = broker.create_topic(partitions=2), random.Random(7)
    words = (*WORDS, "--topic", other)
    for life in range(2):
        broker.produce(topic, ticks(life * SHARE, life * SHARE + 400))
        broker.produce(other, ticks(life * SHARE + 400, (life + 1) * SHARE))
        run_until_append(fake, partial(firn.start_run, broker, topic, *words), rng)
    firn.run(broker, topic, *words)
    assert sorted(fake.column("txn_id")) == [*range(2 * SHARE)]
    assert fake.column("kafka_topic").count(other) == 400


def test_a_recreated_topic_is_not_resumed_from_the_old_ones_rows(firn, fake, broker, topic):
    firn.settings |= EXACTLY_ONCE
    broker.produce(topic, ticks(30))
    firn.run(broker, topic, *WORDS)
    broker.delete_topic(topic)
    broker.create_topic(topic, 3)
    broker.produce(topic, ticks(30, 36))
    assert "recreated" in firn.run(broker, topic, *WORDS, code=1).stderr

    group = {"input.consumerConf.group.id": "new"}
    where = ["--table", firn.table, "--brokers", broker.brokers, "--topic", topic]
    firn("offsets", *where, "--reset", "earliest", settings=group)
    firn.run(broker, topic, *WORDS, settings=group)
    # Under yet another group, only the table can tell how far the new topic was loaded.
    broker.produce(topic, ticks(36, 90))
    firn.run(broker, topic, *WORDS, settings={"input.consumerConf.group.id": "newer"})
    assert sorted(fake.column("txn_id")) == [*range(90)]
