"""What `firn run` tells the outside: health, metrics, alerts and logs."""

import json
import signal
import socket
import time
from contextlib import closing
from datetime import UTC, datetime

import jsonschema
import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.events import enriched, self_describing, uri
from support.monitoring import Probe, Statsd, Webhook
from support.program import json_lines

CLICK = "com.acme/click"
QUICK = {"retries.transientErrors.delay": "10ms", "retries.setupErrors.delay": "50ms"}
HOUR_MILLIS = 3_600_000


@pytest.fixture
def probe():
    return Probe()


@pytest.fixture
def statsd():
    with closing(Statsd()) as server:
        yield server


@pytest.fixture
def webhook():
    with closing(Webhook()) as server:
        yield server


@pytest.fixture
def topic(kafka, registry):
    registry.add(f"{CLICK}/1-0-0", {"n": "integer"})
    return kafka.create_topic(partitions=2)


@pytest.fixture
def start(firn, kafka, topic, probe):
    def start_loader(*words, settings=None):
        settings = QUICK | probe.settings | (settings or {})
        return firn.start_run(kafka, topic, "--start", "earliest", *words, settings=settings)

    return start_loader


def click(version="1-0-0", data=None, **fields):
    return enriched(self_describing(f"{CLICK}/{version}", data or {"n": 1}), **fields)


def scrape(probe):
    """{name: samples}, as Prometheus' own client reads them."""
    families = text_string_to_metric_families(probe.get("/metrics")[1])
    return {family.name: family.samples for family in families}


def metric(probe, name):
    return sum(sample.value for sample in scrape(probe).get(name, []))


def series(probe, name, *labels):
    """{values of the labels: value}"""
    samples = scrape(probe)[name]
    values = {tuple(sample.labels[label] for label in labels): sample.value for sample in samples}
    assert len(values) == len(samples)
    return values


def warnings(webhook, name):
    alerts = webhook.payloads("alert")
    return [alert["message"] for alert in alerts if alert["tags"].get("firn_warning") == name]


def test_health_follows_an_outage_of_the_registry(start, firn, kafka, topic, probe, http_registry):
    loader = start("--iglu", http_registry.url)
    loader.wait_until(probe.is_healthy)
    assert probe.get("/any/path") == (200, "healthy\n")
    assert firn("health", "--port", probe.port).stdout == "healthy\n"

    http_registry.stop()
    kafka.produce(topic, [click()])
    loader.wait_until(lambda: probe.complains_of(CLICK))
    assert probe.get()[1].count("\n") == 1
    assert scrape(probe)["healthy"][0].value == 0
    assert "unhealthy: " in firn("health", settings=probe.settings, code=1).stderr

    http_registry.start()
    loader.wait_until(lambda: probe.is_healthy() and metric(probe, "events_good") == 1)
    loader.stop()
    assert len(firn.scan()) == 1


def test_a_loader_is_live_while_it_outwaits_a_fault_but_not_while_stuck(
    start, kafka, topic, probe, http_registry
):
    http_registry.gate.clear()
    http_registry.failures = [401]
    kafka.produce(topic, [click()])
    settings = {"monitoring.healthProbe.unhealthyLatency": "1s", "retries.setupErrors.delay": "1h"}
    loader = start("--iglu", http_registry.url, "--threads", 1, settings=settings)
    loader.wait_until(lambda: http_registry.requests and probe.get("/live") == (503, "stuck\n"))
    http_registry.gate.set()
    loader.wait_until(lambda: probe.complains_of("401") and probe.get("/live") == (200, "live\n"))


def test_health_follows_an_outage_of_the_broker(start, kafka, topic, probe):
    loader = start()
    loader.wait_until(probe.is_healthy)
    kafka.stop()
    loader.wait_until(lambda: probe.complains_of(kafka.brokers))
    kafka.start()
    loader.wait_until(probe.is_healthy)
    kafka.produce(topic, [click()])
    loader.wait_until(lambda: metric(probe, "events_good") == 1)


def test_a_loader_is_unhealthy_while_every_event_fails(start, kafka, topic, probe):
    loader = start()
    kafka.produce(topic, ["not an event"])
    loader.wait_until(lambda: probe.complains_of("every event"))
    kafka.produce(topic, [click()])
    loader.wait_until(probe.is_healthy)


def test_health_asks_no_proxy(start, firn, probe, http_registry):
    start().wait_until(probe.is_healthy)
    firn("health", "--port", probe.port, env={"http_proxy": http_registry.url, "no_proxy": ""})
    assert not http_registry.requests


def test_health_fails_without_a_loader(firn, http_registry):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        assert "no answer" in firn("health", "--port", unheard.getsockname()[1], code=1).stderr
    http_registry.answers["/"] = 200, b"another server"
    assert "not Firn's" in firn("health", "--port", http_registry.port, code=1).stderr
    assert "no probe" in firn("health", settings={"monitoring.healthProbe.port": 0}, code=2).stderr


def test_a_port_in_use_names_the_setting(start, http_registry):
    stderr = start(settings={"monitoring.healthProbe.port": http_registry.port}).wait(1).stderr
    assert "already in use" in stderr and "'monitoring.healthProbe.port'" in stderr


@pytest.mark.parametrize(
    "key, value",
    [
        ("monitoring.healthProbe.address", "not-an-address"),
        ("monitoring.webhook.endpoint", "s3cret"),
        ("monitoring.metrics.prometheus.tags", {"partition": "a"}),
    ],
)
def test_a_wrong_setting_is_named(start, key, value):
    stderr = start(settings={key: value}).wait(2).stderr
    assert f"'{key}'" in stderr and "s3cret" not in stderr


def test_prometheus_reads_the_metrics(start, kafka, topic, registry, probe):
    registry.add(f"{CLICK}/1-0-1", {"n": "string"})
    now = time.time()
    collected = datetime.fromtimestamp(now - 7200, UTC).strftime("%Y-%m-%d %H:%M:%S")
    events = [
        click(data={"n": 1, "stray": 2}, collector_tstamp=collected),
        click("1-0-1", {"n": "one"}, collector_tstamp=collected),
        "not an event",
    ]
    kafka.produce(topic, events, partition=0, timestamp_ms=int(now * 1000) - HOUR_MILLIS)
    awkward = 'a "b" \\ \n é'
    loader = start(settings={"monitoring.metrics.prometheus.tags": {"my-tag": awkward}})
    loader.wait_until(lambda: metric(probe, "events_good") + metric(probe, "events_bad") == 3)
    loader.wait_until(lambda: [lag.value for lag in scrape(probe)["lag_messages"]] == [0, 0])

    metrics = {
        name: samples for name, samples in scrape(probe).items() if not name.startswith("firn_")
    }
    assert sorted((lag.labels for lag in metrics.pop("lag_messages")), key=str) == [
        {"my_tag": awkward, "topic": topic, "partition": partition} for partition in "01"
    ]
    assert all(sample.labels == {"my_tag": awkward} for [sample] in metrics.values())
    values = {name: sample.value for name, [sample] in metrics.items()}
    assert values.pop("latency_millis") // HOUR_MILLIS == 1
    assert values.pop("e2e_latency_millis") // HOUR_MILLIS == 2
    assert values.pop("commit_millis") < HOUR_MILLIS
    assert values.pop("commits") >= 1
    assert values == {
        "events_received": 3,
        "events_good": 2,
        "events_committed": 2,
        "events_bad": 1,
        "events_erased": 0,
        "columns_added": 2,
        "recovery_columns_added": 1,
        "dropped_keys": 1,
        "healthy": 1,
    }


def test_events_are_counted_by_schema_and_cause(start, kafka, topic, probe):
    key, entity = uri(f"{CLICK}/1-0-0"), self_describing(f"{CLICK}/1-0-0", {"n": 1})
    events = [
        click(data={"n": 1, "stray": 2}, contexts=[entity, entity]),
        enriched(contexts=[entity], tr_total="1.005", txn_id="x"),
        click(data={"n": "one"}, contexts=[entity]),
        click(contexts=[self_describing("com.acme/absent/1-0-0", {})]),
        click(collector_tstamp="never"),
        "not an event",
        click(page_url="x" * 10_000),
    ]
    settings = {
        "exitOnMissingIgluSchema": False,
        "unfitPlainFields": "adjust",
        "decompression.maxBytesSinglePayload": 5000,
    }
    loader = start(settings=settings)
    for times in 1, 2:
        kafka.produce(topic, events)
        loader.wait_until(lambda times=times: metric(probe, "firn_events_failed") == 5 * times)
        loader.wait_until(lambda times=times: metric(probe, "firn_events_loaded") == 2 * times)

    assert series(probe, "firn_schema_events", "schema") == {(key,): 2, ("none",): 2}
    assert series(probe, "firn_schema_entities", "schema") == {(key,): 6}
    assert series(probe, "firn_schema_dropped_keys", "schema") == {(key,): 2}
    assert series(probe, "firn_schema_failures", "schema", "cause") == {
        (key, "bad_data"): 2,
        (uri("com.acme/absent/1-0-0"), "schema_missing"): 2,
        ("none", "bad_field"): 2,
        ("none", "unreadable"): 2,
        ("none", "too_large"): 2,
    }
    assert metric(probe, "firn_values_rounded") == metric(probe, "firn_values_nulled") == 2


def test_endless_schemas_share_one_label_and_leave_room(start, kafka, topic, probe):
    loader = start(settings={"exitOnMissingIgluSchema": False})
    for first in 0, 150:
        keys = (f"com.acme/e{n}/1-0-0" for n in range(first, first + 150))
        kafka.produce(topic, [enriched(self_describing(key, {})) for key in keys])
        loader.wait_until(lambda first=first: metric(probe, "events_bad") == first + 150)
    kafka.produce(topic, [click(data={"n": "one"})])
    loader.wait_until(lambda: metric(probe, "events_bad") == 301)
    failures = series(probe, "firn_schema_failures", "schema")
    assert (failures.pop(("other",)), failures.pop((uri(f"{CLICK}/1-0-0"),))) == (200, 1)
    assert list(failures.values()) == [1] * 100


def test_a_window_that_is_read_again_counts_once(
    start, kafka, topic, registry, probe, http_registry
):
    late = registry.add("com.acme/late/1-0-0", {"n": "integer"})
    events = [click(), "not an event", enriched(self_describing(late, {"n": 1}))]
    kafka.produce(topic, events, partition=0)
    http_registry.answers["/schemas/" + late.removeprefix("iglu:")] = 401, b""
    loader = start("--iglu", http_registry.url, "--threads", 1)
    loader.wait_until(lambda: metric(probe, "firn_events_received") > 3)
    http_registry.answers.clear()
    loader.wait_until(lambda: metric(probe, "firn_events_loaded") == 2)
    assert metric(probe, "firn_schema_events") == 2
    assert metric(probe, "firn_schema_failures") == 1


def test_a_recovery_column_warns_once_and_is_shown_after_a_restart(
    start, firn, kafka, topic, registry, probe, webhook
):
    broken = registry.add(f"{CLICK}/1-0-1", {"n": "string"})
    own = {"monitoring.webhook": {"heartbeat": "50ms", "tags": {"env": "prod"}}}
    kafka.produce(topic, [click(), click("1-0-1", {"n": "one"})])
    loader = start(settings=own | webhook.settings)
    loader.wait_until(lambda: webhook.payloads("alert") and metric(probe, "events_good") == 2)
    beats = len(webhook.payloads("heartbeat"))
    loader.wait_until(lambda: len(webhook.payloads("heartbeat")) > beats + 1)
    gauges = {name: samples for name, samples in scrape(probe).items() if "_table_" in name}
    loader.stop()

    loader = start(settings=webhook.settings)
    loader.wait_until(lambda: probe.metric("firn_table_leaf_columns"))
    assert scrape(probe).items() >= gauges.items()
    loader.stop()
    [column] = [name for name in firn.scan()[0] | firn.scan()[1] if "_recovered_" in name]
    assert gauges["firn_table_recovery_column_info"][0].labels == {"column": column}
    assert gauges["firn_table_recovery_columns"][0].value == 1
    assert gauges["firn_table_leaf_columns_limit"][0].value == 10_000
    [alert] = webhook.payloads("alert")
    assert alert["tags"] == {"firn_warning": "FirnNewRecoveryColumn", "env": "prod"}
    assert alert["message"].startswith(f"warning: {firn.table}: ")
    assert all(part in alert["message"] for part in (broken, column, "firn repair"))


def test_failing_windows_warn_once_and_name_the_schema(start, kafka, topic, probe, webhook):
    loader = start(settings=webhook.settings)
    for count in 1, 2, 3:
        kafka.produce(topic, [click(data={"n": "one"})])
        loader.wait_until(lambda count=count: metric(probe, "firn_commits") >= count)
    loader.stop()
    [message] = warnings(webhook, "FirnMostEventsFail")
    assert f"1 of them on {uri(f'{CLICK}/1-0-0')}" in message and "firn failed" in message


def test_a_wide_table_warns_as_it_grows_and_when_a_loader_starts(
    start, firn, kafka, topic, registry, probe, webhook
):
    wide = registry.add("com.acme/wide/1-0-0", {f"f{n}": "integer" for n in range(8000)})
    kafka.produce(topic, [enriched(self_describing(wide, {"f1": 1}))])
    firn.run(kafka, topic, "--start", "earliest", settings=webhook.settings)
    [message] = warnings(webhook, "FirnNearColumnLimit")
    assert "'unstruct_event_com_acme_wide_1', with 8000" in message

    kafka.produce(topic, [enriched()])
    firn.run(kafka, topic, settings=webhook.settings)
    assert len(webhook.payloads("alert")) == 1
    loader = start(settings=webhook.settings)
    loader.wait_until(lambda: warnings(webhook, "FirnNearColumnLimit") == [message] * 2)
    assert f" {probe.metric('firn_table_leaf_columns')} of 10000 leaf columns" in message


def test_sighup_is_logged_and_loading_goes_on(start, kafka, topic, probe):
    loader = start()
    loader.wait_until(lambda: probe.get()[0])
    for count in 1, 2:
        loader.send_signal(signal.SIGHUP)
        loader.wait_until(lambda count=count: loader.stderr.count("SIGHUP") == count)
    kafka.produce(topic, [click()])
    loader.wait_until(lambda: metric(probe, "events_good") == 1)
    assert loader.stop().json["loaded"] == 1


def test_lag_counts_what_the_table_lacks(start, kafka, topic, probe):
    loader = start(settings={"windowing": "1h"})
    kafka.produce(topic, [click() for _ in range(5)], partition=1)
    loader.wait_until(lambda: metric(probe, "lag_messages") == 5)
    lags = {lag.labels["partition"]: lag.value for lag in scrape(probe)["lag_messages"]}
    assert lags == {"0": 0, "1": 5}


def test_statsd_gets_the_counts_since_the_last_report(start, kafka, topic, statsd):
    loader = start(settings=statsd.settings | {"monitoring.metrics.statsd.period": "100ms"})
    for count, total in (3, 3), (4, 7):
        kafka.produce(topic, [click() for _ in range(count)])
        loader.wait_until(lambda total=total: sum(statsd.values("events_good")) >= total)
    loader.stop()
    assert sum(statsd.values("events_good")) == sum(statsd.values("events_received")) == 7
    assert "snowplow.lakeloader.events_bad:0|c" in statsd.lines


def test_statsd_gets_a_last_report(firn, kafka, topic, statsd):
    kafka.produce(topic, [click(), click()])
    own = {"period": "1h", "prefix": "acme", "tags": {"env": "prod", "team": "data"}}
    settings = {"monitoring.metrics.statsd": own} | statsd.settings
    firn.run(kafka, topic, "--start", "earliest", settings=settings)
    assert "acme.events_committed:2|c|#env:prod,team:data" in statsd.lines
    assert len(statsd.values("latency_millis")) == 1
    assert len(statsd.lines) == 14  # Prometheus alone has the names that begin with firn_.


def test_a_trouble_raises_one_alert_and_stops_the_heartbeats(
    start, kafka, topic, probe, webhook, http_registry
):
    own = {"heartbeat": "50ms", "tags": {"env": 'p"rod'}}
    settings = {"monitoring.webhook": own} | webhook.settings
    loader = start("--iglu", http_registry.url, settings=settings)
    loader.wait_until(lambda: len(webhook.payloads("heartbeat")) >= 2)

    http_registry.stop()
    kafka.produce(topic, [click()])
    loader.wait_until(lambda: webhook.payloads("alert"))
    beats, errors = len(webhook.payloads("heartbeat")), loader.stderr.count("error: ")
    loader.wait_until(lambda: loader.stderr.count("error: ") >= errors + 3)
    assert len(webhook.payloads("heartbeat")) == beats

    http_registry.start()
    loader.wait_until(lambda: len(webhook.payloads("heartbeat")) > beats)
    loader.stop()
    [alert] = webhook.payloads("alert")
    assert CLICK in alert["message"] and alert["tags"] == {"env": 'p"rod'}


def test_an_alert_outlasts_an_outage_of_the_webhook(start, kafka, topic, webhook, http_registry):
    webhook.status = 503
    http_registry.stop()
    kafka.produce(topic, [click()])
    loader = start("--iglu", http_registry.url, settings=webhook.settings)
    loader.wait_until(lambda: any("/alert/" in payload["schema"] for payload in webhook.refused))
    webhook.status = 200
    loader.wait_until(lambda: webhook.payloads("alert"))
    stderr = loader.stop(code=None).stderr
    assert stderr.count("cannot post to the webhook: it answered HTTP 503") == 1
    assert Webhook.SECRET not in stderr


def test_payloads_fit_their_schemas_when_a_fault_ends_the_loader(
    start, kafka, topic, webhook, shared_data
):
    loader = start(settings=webhook.settings | {"monitoring.webhook.tags": {"number": 1}})
    loader.wait_until(lambda: webhook.payloads("heartbeat"))
    kafka.produce(topic, [enriched(self_describing("com.acme/unknown/1-0-0", {}))])
    loader.wait(code=1)
    assert len(webhook.payloads("alert")) == 1
    for payload in webhook.accepted:
        file = shared_data / "iglu-central/schemas" / payload["schema"].removeprefix("iglu:")
        jsonschema.Draft4Validator(json.loads(file.read_text())).validate(payload["data"])


def test_every_line_of_a_troubled_run_is_json(start, kafka, topic, probe):
    kafka.produce(topic, [click(), "not an event"])
    loader = start("--log-format", "json")
    loader.wait_for_log("committed")
    kafka.stop()
    loader.wait_until(lambda: probe.complains_of(kafka.brokers))
    lines = json_lines(loader.kill().stderr)
    assert {"info", "warning"} <= {line["level"] for line in lines}
    assert all(line.keys() - {"hint"} == {"time", "level", "message"} for line in lines)
