"""A real Prometheus reads a loader's metrics, and the rules and the dashboard in deploy/."""

import json
import math
import re
import subprocess
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml

from support import ROOT, free_port
from support.events import enriched, event_id, self_describing, uri
from support.monitoring import Probe
from support.program import Background
from support.ticks import TICK, tick

pytest_plugins = ["support.bigquery.fixtures", "support.kinesis_fixtures"]

RULES_FILE = ROOT / "deploy/prometheus-rules.yaml"
RULES_TEST = ROOT / "deploy/prometheus-rules.test.yaml"
RULES = [
    rule for group in yaml.safe_load(RULES_FILE.read_text())["groups"] for rule in group["rules"]
]
DASHBOARD = json.loads((ROOT / "deploy/grafana-dashboard.json").read_text())
# What Grafana puts in place of its variables, with "All" chosen.
VARIABLES = {"$job": ".*", "$table": ".*", "$__rate_interval": "1m", "$__range": "1h"}
CLICK = "com.acme/click"
AWKWARD = 'contexts_a"b\\c_1'
PLAIN_FIELDS = {
    "event_id": event_id(1),
    "collector_tstamp": "2026-01-01T00:00:00Z",
    "v_collector": "test",
    "v_etl": "test",
}
EVENTS = [
    enriched(),
    enriched(self_describing(f"{CLICK}/1-0-0", {"n": 1, "stray": 2})),
    enriched(contexts=[self_describing(f"{CLICK}/1-0-1", {"n": "one"})]),
    enriched(self_describing(f"{CLICK}/1-0-0", {"n": "one"})),
    json.dumps(PLAIN_FIELDS | {AWKWARD: [{}]}),
]


@pytest.fixture(scope="module")
def programs():
    prefix = subprocess.check_output([ROOT / "scripts/debian-prefix", "prometheus"], text=True)
    return Path(prefix.strip()) / "usr/bin"


def promtool(programs, *words, stdin=""):
    done = subprocess.run(
        [programs / "promtool", *words], input=stdin, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


class Prometheus(Background):
    def __init__(self, programs, folder, probes):
        self.port = free_port()
        targets = [f"127.0.0.1:{probe.port}" for probe in probes]
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(RULES_FILE)],
            "scrape_configs": [{"job_name": "firn", "static_configs": [{"targets": targets}]}],
        }
        (folder / "prometheus.yml").write_text(json.dumps(config))
        options = [
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=series",
            f"--web.listen-address=127.0.0.1:{self.port}",
        ]
        super().__init__([programs / "prometheus", *options], folder, {})

    def query(self, expression):
        """The series that have a number. There are none while the server starts."""
        for variable, value in VARIABLES.items():
            expression = expression.replace(variable, value)
        connection = HTTPConnection("127.0.0.1", self.port, timeout=30)
        with closing(connection), suppress(ConnectionError):
            connection.request("GET", "/api/v1/query?" + urlencode({"query": expression}))
            response = connection.getresponse()
            if response.status != 503:
                assert response.status == 200, response.read()
                found = json.load(response)["data"]["result"]
                return [one["metric"] for one in found if not math.isnan(float(one["value"][1]))]
        return []


def test_the_rules_pass_their_tests(programs):
    promtool(programs, "test", "rules", RULES_TEST)
    assert [rule["alert"] for rule in RULES if rule["alert"] not in RULES_TEST.read_text()] == []


def test_each_query_returns_data(programs, firn, kafka, registry, tmp_path, request):
    registry.add(f"{CLICK}/1-0-0", {"n": "integer"})
    registry.add(f"{CLICK}/1-0-1", {"n": "string"})
    topic, probe = kafka.create_topic(), Probe()
    settings = {"exitOnMissingIgluSchema": False, "monitoring.metrics.prometheus.tags.table": "t"}
    loader = firn.start_run(kafka, topic, "--start", "earliest", settings=probe.settings | settings)
    # Only a loader of Kinesis or Pub/Sub has a lag in time.
    request.getfixturevalue("kinesis")
    timed_probe = Probe()
    firn.start_stream("--table", "timed", settings=timed_probe.settings)
    queries = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]
    queries += {name for rule in RULES for name in re.findall(r"firn_\w+", rule["expr"])}

    prometheus = Prometheus(programs, tmp_path, [probe, timed_probe])
    try:
        prometheus.wait_until(lambda: len(prometheus.query("firn_healthy")) == 2, "scrapes")
        kafka.produce(topic, EVENTS)
        for query in queries:
            prometheus.wait_until(lambda query=query: prometheus.query(query), query)
        firing = 'ALERTS{alertname="FirnNewRecoveryColumn", alertstate="firing", table="t"}'
        [alert] = prometheus.wait_until(lambda: prometheus.query(firing), "an alert")
        assert alert["column"].startswith("contexts_com_acme_click_1_0_1_recovered_")
        failures = 'firn_schema_failures_total{cause="schema_missing"}'
        [missing] = prometheus.wait_until(lambda: prometheus.query(failures), failures)
        assert missing["schema"] == AWKWARD
    finally:
        prometheus.kill()

    for page in probe.get("/metrics")[1], timed_probe.get("/metrics")[1]:
        prefixed = re.findall(r"^(?:# \w+ )?firn_.*\n", page, re.MULTILINE)
        assert prefixed
        promtool(programs, "check", "metrics", stdin="".join(prefixed))
    loader.stop()


def test_a_row_that_bigquery_refuses_counts_only_as_failed(firn, fake, kafka, tick_schema):
    fake.target.create([{"name": "app_id", "type": "STRING", "maxLength": "5"}])
    topic, probe = kafka.create_topic(), Probe()
    kafka.produce(topic, [tick(1), tick(2, app_id="too long"), enriched(app_id="too long")])
    loader = firn.start_run(
        kafka, topic, "--start", "earliest", "--bad", "bad/", settings=probe.settings
    )
    loader.wait_until(lambda: probe.metric("events_good") + probe.metric("events_bad") == 3)
    key = uri(f"{TICK}/1-0-0")
    assert set(re.findall(r"^firn_schema_(.*)", probe.get("/metrics")[1], re.MULTILINE)) == {
        f'events_total{{schema="{key}"}} 1',
        f'failures_total{{schema="{key}",cause="refused"}} 1',
        'failures_total{schema="none",cause="refused"} 1',
    }
    assert probe.metric("firn_table_leaf_columns") == len(fake.table.fields)
