"""`firn run`: windows, messages, failed events and schemas.

The mock cluster takes three seconds to form a group, so each test starts few loaders.
"""

import base64
import gzip
import json
import subprocess

import pytest

from support.events import self_describing
from support.kafka import Error, Request
from support.monitoring import Probe
from support.ticks import (
    COLUMN,
    LONG_WINDOW,
    QUICK,
    TICK,
    await_rows,
    batch,
    committed,
    loaded,
    metadata,
    offsets,
    peak_megabytes,
    tick,
    ticks,
    uncommitted_files,
)

pytestmark = pytest.mark.usefixtures("tick_schema")


def zstd(data):
    return subprocess.run(["zstd", "-q"], input=data, capture_output=True, check=True).stdout


def kind(failed):
    return failed["schema"].split("/")[1]


def test_sigterm_commits_the_window_and_a_restart_reads_on(firn, kafka):
    topic, probe = kafka.create_topic(partitions=3), Probe()
    kafka.produce(topic, ticks(30))
    loader = firn.start_run(kafka, topic, settings=QUICK | LONG_WINDOW | probe.settings)
    loader.wait_until(lambda: "events_received 30\n" in probe.get("/metrics")[1])
    assert (committed(firn.table), offsets(firn.table)) == (0, {0: 0, 1: 0, 2: 0})
    assert loader.stop().json["loaded"] == 30
    group = f"firn-{metadata(firn.table)['table-uuid']}"
    assert kafka.group_offsets(group, topic) == offsets(firn.table) == {0: 10, 1: 10, 2: 10}

    kafka.produce(topic, ticks(30, 40))
    loader = firn.start_run(kafka, topic, settings=QUICK)
    await_rows(loader, firn.table, 40)  # No signal and no size: time closes this window.
    loader.wait_until(lambda: kafka.group_offsets(group, topic) == kafka.end_offsets(topic))
    assert loader.stop().json["loaded"] == 10
    assert firn.run(kafka, topic).json["commits"] == 0
    assert loaded(firn) == [*range(40)]


def test_a_window_closes_by_size(firn, kafka):
    topic = kafka.create_topic()
    kafka.produce(topic, ticks(4000))
    loader = firn.start_run(kafka, topic, settings=QUICK | LONG_WINDOW | {"inMemBatchBytes": 20000})
    await_rows(loader, firn.table, 2000)
    assert loader.stop().json["commits"] > 2
    assert loaded(firn) == [*range(offsets(firn.table)[0])]


def test_a_backlog_of_batches_on_several_lanes_is_cut_into_windows(firn, kafka):
    topic = kafka.create_topic(partitions=5)
    kafka.produce(topic, [gzip.compress(batch(ticks(n, n + 50))) for n in range(0, 3000, 50)])
    small = {"inMemBatchBytes": 20000, "decompression.maxBytesInBatch": 1000}
    result = firn.run(kafka, topic, "--threads", 4, settings=QUICK | LONG_WINDOW | small)
    assert result.json["commits"] > 2
    assert (loaded(firn), offsets(firn.table)) == ([*range(3000)], kafka.end_offsets(topic))


def test_each_message_is_fetched_once(firn, kafka):
    topic = kafka.create_topic()
    loader = firn.start_run(kafka, topic, settings=QUICK | {"input.consumerConf.debug": "fetch"})
    loader.wait_until(lambda: loader.stderr.count("Fetch topic") > 5)
    kafka.produce(topic, [tick(0)])
    await_rows(loader, firn.table, 1)
    assert loader.stop().stderr.count("Enqueue 1 message") == 1


def test_each_kind_of_message(firn, kafka):
    topic = kafka.create_topic()
    huge = tick(90, page_title="x" * 700_000)
    cut = gzip.compress(batch(ticks(9, 11))[:-5])
    unknown = zstd(batch([tick(91)], framing_version=2))
    messages = [
        self_describing(f"{TICK}/1-0-0", {"n": 0}, txn_id=0),
        b"",
        tick(1) + "\n",
        gzip.compress(batch(ticks(2, 4))),
        zstd(batch([tick(4), "", tick(5), "words"])),
        zstd(batch([tick(6), huge, tick(7)])),
        gzip.compress(batch([tick(8)]))[:-4],
        cut,
        unknown,
        zstd(batch([])),
        huge,
        tick(10),
        b"",
    ]
    kafka.produce(topic, messages, timestamp_ms=1_767_243_600_123)
    limit = {"decompression.maxBytesSinglePayload": 10_000}
    result = firn.run(kafka, topic, "--bad", "failed.jsonl", settings=QUICK | limit).json

    assert (loaded(firn), offsets(firn.table)) == ([*range(11)], {0: len(messages)})
    assert (result["failed"], result["empty_messages"]) == (6, 3)
    times = {row["txn_id"]: row["collector_tstamp"] for row in firn.scan()}
    assert times[0].startswith("2026-01-01T05:00:00.123")
    assert times[1].startswith("2026-01-01T00:00:00")

    def failed_at(place):
        source = f"(source: {topic}/0@{place},"
        [one] = (one for one in firn.failed_events("failed.jsonl") if source in json.dumps(one))
        return one["data"]

    assert failed_at("4#3")["payload"] == "words"
    for place in ("5#1", "10"):
        assert failed_at(place)["failure"]["actualSizeBytes"] == len(huge)
        assert failed_at(place)["payload"][:1000] == huge[:1000]
    for place, message, why in [("7#1", cut, "is cut"), ("8", unknown, "framing version 1")]:
        assert base64.b64decode(failed_at(place)["payload"]) == message
        assert why in failed_at(place)["failure"]["message"]


def test_json_in_confluent_s_framing_loads_and_avro_fails_by_name(firn, kafka):
    topic, header = kafka.create_topic(), b"\0\0\0\1\x7b"
    event = json.dumps(self_describing(f"{TICK}/1-0-0", {"n": 0}, txn_id=0)).encode()
    others = [header + b"\x02\x06\xff\xfe{", header + b"\0\x08\x01", header]
    kafka.produce(topic, [header + event, *others])
    [failure] = firn.run(kafka, topic, "--bad", "failed.jsonl", settings=QUICK).json["failures"]
    assert loaded(firn) == [0] and "neither Avro nor Protobuf" in failure["cause"]
    failed = firn.failed_events("failed.jsonl")
    assert [base64.b64decode(one["data"]["payload"]) for one in failed] == others


def test_a_large_batch_takes_little_memory_and_outlives_a_kill(firn, kafka, http_registry):
    topic, count, padding = kafka.create_topic(), 1500, "x" * 100_000
    firn.registry.add("com.acme/late/1-0-0", {"n": "integer"})
    events = [tick(number, data={"n": number, "dropped": padding}) for number in range(count)]
    events[-100] = tick(count - 100, contexts=[self_describing("com.acme/late/1-0-0", {"n": 1})])
    kafka.produce(topic, [zstd(batch(events))])
    late = "/schemas/com.acme/late/jsonschema/1-0-0"
    http_registry.answers[late] = (503, b"{}")
    patient = {"retries.transientErrors.attempts": 1000, "windowing": "1ms"}
    words = ["--iglu", http_registry.url, "--threads", 2]
    how = {"settings": QUICK | patient, "env": {"ASAN_OPTIONS": "quarantine_size_mb=8"}}

    loader = firn.start_run(kafka, topic, *words, **how)
    loader.wait_until(lambda: late in http_registry.requests)
    assert peak_megabytes(loader) < count * len(padding) / 1.5e6
    loader.kill()
    assert (committed(firn.table), offsets(firn.table)) == (0, {0: 0})

    del http_registry.answers[late]
    assert firn.run(kafka, topic, *words, **how).json["commits"] == 1
    assert loaded(firn) == [*range(count)]


def test_failed_events_reach_their_topic_before_the_commit(firn, kafka):
    topic, bad = kafka.create_topic(), kafka.create_topic()
    kafka.produce(topic, [tick(0), "words", "long " * 2000, tick(1)])
    kafka.fail_requests(Request.PRODUCE, *[Error.TOPIC_AUTHORIZATION_FAILED] * 10_000)
    output = {"output.bad.topicName": bad, "output.bad.maxRecordSize": 5000}
    loader = firn.start_run(kafka, topic, settings=QUICK | output)
    loader.wait_until(lambda: loader.stderr.count(f"publish failed events to topic '{bad}'") > 1)
    assert (committed(firn.table), offsets(firn.table), kafka.consume(bad)) == (0, {0: 0}, [])

    kafka.clear_failures(Request.PRODUCE)
    await_rows(loader, firn.table, 2)
    assert max(map(len, kafka.consume(bad))) <= 5000
    failed = {kind(one): one["data"] for one in map(json.loads, kafka.consume(bad))}
    assert failed["loader_parsing_error"]["payload"] == "words"
    assert failed["size_violation"]["payload"].startswith("long long")
    assert f"{topic}/0@2" in failed["size_violation"]["failure"]["expectation"]
    assert loader.stop().json["failed"] == 2
    assert loaded(firn) == [0, 1]


def test_a_missing_schema_stops_the_loader_before_its_event(firn, kafka, registry):
    topic = kafka.create_topic()
    kafka.produce(topic, [tick(0)])
    loader = firn.start_run(kafka, topic, settings=QUICK)
    await_rows(loader, firn.table, 1)
    kafka.produce(topic, [tick(1, "2-0-0"), tick(2)])
    said = loader.wait(code=1).stderr
    assert f"{topic}/0@1" in said and "tick/jsonschema/2-0-0" in said
    assert "exitOnMissingIgluSchema" in said
    assert (loaded(firn), offsets(firn.table), firn.failed_events()) == ([0], {0: 1}, [])


def test_max_failed_counts_each_window_by_itself(firn, kafka):
    topic = kafka.create_topic()
    loader = firn.start_run(kafka, topic, "--max-failed", 1, settings=QUICK)
    for number in range(2):
        kafka.produce(topic, ["words", tick(number)])
        await_rows(loader, firn.table, number + 1)
    kafka.produce(topic, [gzip.compress(batch([tick(2), "words", "words"]))])
    assert "more than --max-failed allows" in loader.wait(code=1).stderr
    assert (loaded(firn), offsets(firn.table)) == ([0, 1], {0: 4})
    assert uncommitted_files(firn.table) == 0


def test_a_dry_run_changes_nothing(firn, kafka):
    topic = kafka.create_topic(partitions=2)
    kafka.produce(topic, [*ticks(5), "words"])
    result = firn.run(kafka, topic, "--dry-run", settings={"input.consumerConf.group.id": "g"}).json
    assert (result["loaded"], result["failed"], result["columns_added"]) == (5, 1, [COLUMN])
    assert not firn.table.exists()
    assert kafka.group_offsets("g", topic) == {}


def test_a_dry_run_counts_each_event_once_despite_a_fault(firn, kafka):
    topic = kafka.create_topic()
    for number in range(3):  # The mock answers each fetch with one of these.
        kafka.produce(topic, [tick(number)])
    kafka.fail_requests(Request.FETCH, Error.NONE, Error.NONE, Error.OFFSET_OUT_OF_RANGE)
    result = firn.run(
        kafka, topic, "--dry-run", settings=QUICK | {"inMemBatchBytes": 1, "windowing": "1ms"}
    )
    assert "will be read again" in result.stderr
    assert result.json["loaded"] == 3


@pytest.mark.parametrize("respect", [False, True])
def test_a_schema_edited_in_place_needs_no_restart(firn, kafka, registry, respect):
    def fields():
        [column] = (one for one in firn.describe()["columns"] if one["name"] == COLUMN)
        return {field["name"]: field["required"] for field in column["fields"]}

    def send_until(data, seen):
        """Events meet the old schema until its time to live is over."""

        def attempt():
            kafka.produce(topic, [tick(1, data=data)])
            loader.wait_until(lambda: offsets(firn.table) == kafka.end_offsets(topic))
            return seen in firn.column(COLUMN)

        loader.wait_until(attempt)

    topic = kafka.create_topic()
    registry.add(f"{TICK}/1-0-0", {"n": "integer"}, required=["n"])
    schema = "com.snowplowanalytics.iglu/resolver-config/1-0-3"
    where = {"http": {"uri": f"file://{registry.path}"}}
    folder = {"name": "folder", "priority": 0, "vendorPrefixes": [], "connection": where}
    config = self_describing(schema, {"cacheSize": 9, "cacheTtl": 1, "repositories": [folder]})
    settings = QUICK | {"respectIgluNullability": respect}
    loader = firn.start_run(kafka, topic, "--iglu-config", firn.write([config]), settings=settings)
    send_until({"n": 0}, {"n": 0})
    assert fields() == {"n": respect}

    registry.add(f"{TICK}/1-0-0", {"n": "integer", "m": "string"}, required=["n", "m"])
    send_until({"n": 1, "m": "added"}, {"n": 1, "m": "added"})
    assert fields() == {"n": respect, "m": False}

    registry.add(f"{TICK}/1-0-0", {"n": "integer", "m": "string"})
    send_until({"m": "relaxed"}, {"n": None, "m": "relaxed"})
    assert fields() == {"n": False, "m": False}
    assert loader.stop().json["columns_added"] == [COLUMN]
