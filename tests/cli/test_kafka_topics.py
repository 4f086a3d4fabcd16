"""Several topics in one table, topics that are recreated, and streams beside replays."""

from contextlib import closing
from datetime import UTC, datetime

import pytest

from support.kafka import MockCluster
from support.monitoring import Probe
from support.ticks import LONG_WINDOW, QUICK, await_rows, loaded, partitions_of, tick, ticks

pytestmark = pytest.mark.usefixtures("tick_schema")

JANUARY = ["--from", "2026-01-01", "--to", "2026-02-01"]


def on_day(day, numbers):
    return [tick(n, collector_tstamp=f"2026-01-{day:02} 12:00:00") for n in numbers]


def replay(firn, events):
    words = ["--table", firn.table, "--iglu", firn.registry.path, "--json", *JANUARY]
    archive = firn.folder / "archive.tsv"
    if not archive.exists():
        firn.write(events).rename(archive)
    return firn("replay", archive, *words)


def offsets_of(firn, kafka, topic, *words, **how):
    where = ["--table", firn.table, "--brokers", kafka.brokers, "--topic", topic]
    return firn("offsets", *where, *words, **how)


def test_one_run_reads_every_topic(firn, kafka, each_format):
    a, b = kafka.create_topic("a", partitions=2), kafka.create_topic("a.1", partitions=3)
    kafka.produce(a, ticks(4))
    kafka.produce(b, ticks(4, 10))
    more = ["--topic", b, "--topic", a]
    assert firn.run(kafka, a, *more, "--dry-run").json["loaded"] == 10
    assert firn.run(kafka, a, *more).json["loaded"] == 10
    assert firn.describe()["offsets"] == {a: {"0": 2, "1": 2}, b: {"0": 2, "1": 2, "2": 2}}
    assert firn.run(kafka, b, "--dry-run").json["events"] == 0
    assert loaded(firn) == [*range(10)]
    assert "takes one" in offsets_of(firn, kafka, a, "--topic", b, code=2).stderr


def test_instances_share_several_topics_and_report_their_lag(firn, kafka):
    a, b = kafka.create_topic("a", partitions=2), kafka.create_topic("b", partitions=2)
    probe = Probe()
    first = firn.start_run(kafka, a, "--topic", b, settings=QUICK | probe.settings)
    lags = [f'lag_messages{{topic="{topic}",partition="1"}} 0' for topic in (a, b)]
    first.wait_until(lambda: all(lag in probe.get("/metrics")[1] for lag in lags))
    second = firn.start_run(kafka, a, "--topic", b, settings=QUICK)
    second.wait_until(lambda: partitions_of(second))
    kafka.produce(a, ticks(10))
    kafka.produce(b, ticks(10, 20))
    await_rows(first, firn.table, 20)
    assert first.stop().json["loaded"] + second.stop().json["loaded"] == 20
    assert loaded(firn) == [*range(20)]


@pytest.mark.parametrize("together", [True, False])
def test_the_slowest_topic_holds_a_replay_back(firn, kafka, each_format, together):
    fast, slow = kafka.create_topic("fast"), kafka.create_topic("slow")
    behind = on_day(3, range(10, 20))
    kafka.produce(fast, on_day(20, [0]))
    kafka.produce(slow, behind[:1])
    if together:
        firn.run(kafka, fast, "--topic", slow)
    else:
        firn.run(kafka, fast)
        firn.run(kafka, slow, settings={"input.consumerConf.group.id": "second"})

    assert "topic 'slow'" in replay(firn, on_day(1, [1]) + behind).stderr
    assert loaded(firn) == [0, 1, 10]
    kafka.produce(slow, behind[1:] + on_day(9, [20]))
    firn.run(kafka, slow, settings={"input.consumerConf.group.id": "third"})
    replay(firn, [])
    assert loaded(firn) == [0, 1, *range(10, 21)]


def test_a_table_with_replayed_rows_needs_a_start(firn, kafka):
    topic = kafka.create_topic()
    kafka.produce(topic, on_day(1, range(7)))
    replay(firn, on_day(1, range(7)))
    usual = {
        "input.consumerConf.group.id": "new",
        "input.consumerConf.auto.offset.reset": "earliest",
    }
    for settings in ({}, usual):
        said = firn.run(kafka, topic, settings=settings, code=2).stderr
        assert "'firn replay'" in said and "--start" in said
    firn.run(kafka, topic, "--start", "latest")
    kafka.produce(topic, on_day(2, range(7, 10)))
    firn.run(kafka, topic)
    assert loaded(firn) == [*range(10)]


@pytest.mark.parametrize("start", ["earliest", "latest"])
def test_a_recreated_topic_that_has_grown_stops_the_loader(firn, kafka, each_format, start):
    topic = kafka.create_topic("t", partitions=2)
    kafka.produce(topic, ticks(10))
    firn.run(kafka, topic, "--start", start)
    before = loaded(firn)
    with closing(MockCluster()) as other:
        other.produce(other.create_topic(topic, partitions=2), ticks(100, 125))
        for words in ([], ["--dry-run"]):
            said = firn.run(other, topic, *words, code=1).stderr
            assert "recreated" in said and "--reset earliest" in said
        assert "recreated" in offsets_of(firn, other, topic).stderr
        assert loaded(firn) == before
        assert not offsets_of(firn, other, topic, "--reset", "earliest").stderr
        firn.run(other, topic)
    assert loaded(firn) == [*before, *range(100, 125)]


def test_load_tstamp_is_never_before_the_event_was_read(firn, kafka):
    topic, probe = kafka.create_topic(), Probe()
    kafka.produce(topic, [tick(0)])
    loader = firn.start_run(kafka, topic, settings=QUICK | LONG_WINDOW | probe.settings)
    loader.wait_until(lambda: "events_received 1\n" in probe.get("/metrics")[1])
    sent_at = datetime.now(UTC)
    kafka.produce(topic, [tick(1)])
    loader.wait_until(lambda: "events_received 2\n" in probe.get("/metrics")[1])
    loader.stop()
    stamps = {row["txn_id"]: row["load_tstamp"] for row in firn.scan()}
    assert datetime.fromisoformat(stamps[1]) > sent_at


def test_no_repeated_option_is_ignored_in_silence(firn):
    said = firn.load([tick(0)], "--table", "a", "--table", "b", code=2).stderr
    assert "--table is given twice" in said
    assert "'1' replaces '2'" in firn.load([tick(0)], "--threads", 2, "--threads", 1).stderr
    assert not firn.load([tick(0)], "--table", "a", "--table", "a").stderr
