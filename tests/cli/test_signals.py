"""A stop signal ends every wait. Each wait here would outlast the test's patience."""

import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from support.fake_cloud import refuse
from support.kafka import Error, Request
from support.ticks import LONG_WINDOW, offsets, tick, ticks

pytestmark = pytest.mark.usefixtures("tick_schema")

FOR_EVER = {"retries.transientErrors.delay": "1h", "retries.transientErrors.attempts": 1000}
PATIENCE = 25  # Seconds. Less than any timeout of a request, and than the first wait above.


def stop(process):
    process.send_signal(signal.SIGTERM)
    return process.wait(code=0, timeout=PATIENCE)


@pytest.fixture
def topic(kafka):
    topic = kafka.create_topic()
    kafka.produce(topic, [*ticks(3), "no event"])
    return topic


@pytest.mark.parametrize(
    "words",
    [
        ["--table", "s3://b/t"],
        ["--table", "gs://b/t"],
        ["--table", "bigquery://p/d/t", "--bad", "bad/"],
        ["--table", "db.t", "--catalog", "URL"],
    ],
)
def test_sigterm_ends_the_retries_of_a_table(firn, kafka, topic, cloud, words):
    cloud.on("", always=refuse(503))
    words = [cloud.url if word == "URL" else word for word in words]
    endpoints = {f"output.good.{key}": cloud.url for key in ("endpoint", "storageEndpoint")}
    settings = FOR_EVER | (endpoints if "--bad" in words else {})
    loader = firn.start_run(kafka, topic, *words, settings=settings)
    loader.wait_for_log("trying again")
    stop(loader)


def test_sigterm_ends_the_retries_of_failed_events(firn, kafka, topic, cloud):
    cloud.on("PUT|POST", always=refuse(503))
    loader = firn.start_run(kafka, topic, "--bad", "s3://b/bad/", settings=FOR_EVER)
    loader.wait_for_log("trying again")
    assert stop(loader).json["events"] == 0
    assert offsets(firn.table) == {0: 0}


def test_sigterm_ends_the_wait_for_a_topic_of_failed_events(firn, kafka, topic):
    kafka.fail_requests(Request.PRODUCE, *[Error.NOT_ENOUGH_REPLICAS] * 10_000)
    settings = {
        "output.bad.topicName": kafka.create_topic(),
        "output.bad.producerConf.message.timeout.ms": 3_600_000,
        "output.bad.producerConf.debug": "msg",
    }
    loader = firn.start_run(kafka, topic, settings=settings)
    loader.wait_until(lambda: loader.stderr.count("Not enough in-sync") > 8)
    assert stop(loader).json["events"] == 0
    assert offsets(firn.table) == {0: 0}


def test_sigterm_ends_a_request_that_gets_no_answer(firn, kafka, topic, cloud):
    released = threading.Event()
    cloud.on("", always=lambda *_: released.wait() and None)
    loader = firn.start_run(kafka, topic, "--table", "s3://b/t", settings=LONG_WINDOW)
    try:
        loader.wait_until(lambda: cloud.requests)
        stop(loader)
    finally:
        released.set()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_retries_of_a_vacuum(firn, cloud, number):
    firn.load([tick(0)], "--table", "s3://b/t")
    cloud.on("list-type.*data", always=refuse(503))
    cloud.on(r"GET.*\.avro", always=refuse(503))
    firn.launcher = ["env", "--default-signal=HUP"]  # The tests may run under nohup.
    vacuum = firn.start("vacuum", "--table", "s3://b/t", settings=FOR_EVER)
    vacuum.wait_for_log("trying again")
    vacuum.send_signal(number)
    vacuum.wait(code=1, timeout=PATIENCE)


def test_a_vacuum_under_nohup_ignores_sighup(firn, cloud):
    firn.load([tick(0)], "--table", "s3://b/t")
    cloud.on(r"list-type.*data|GET.*\.avro", always=refuse(503))
    firn.launcher = ["nohup"]
    settings = FOR_EVER | {"retries.transientErrors.delay": "20ms"}
    vacuum = firn.start("vacuum", "--table", "s3://b/t", settings=settings)
    vacuum.wait_for_log("trying again")
    vacuum.send_signal(signal.SIGHUP)
    requests = len(cloud.requests)
    vacuum.wait_until(lambda: len(cloud.requests) > requests + 2)


def test_sigterm_ends_a_load_that_is_a_containers_first_process(firn):
    firn.launcher = ["unshare", "--map-root-user", "--pid", "--kill-child"]
    if subprocess.run([*firn.launcher, "true"], capture_output=True).returncode:
        pytest.skip("this user may not create a PID namespace")
    load = firn.start("load", "-", "--table", firn.table, "--iglu", firn.registry.path)
    load.wait_until(firn.table.exists)
    parent = load.process.pid
    child = Path(f"/proc/{parent}/task/{parent}/children").read_text().strip()
    os.kill(int(child), signal.SIGTERM)
    load.process.stdin.close()  # ThreadSanitizer holds a signal back until the read returns.
    assert load.process.wait(PATIENCE) == 128 + signal.SIGTERM


def test_sigterm_between_joining_and_the_first_assignment_exits_with_0(firn, kafka, topic):
    kafka.fail_requests(Request.SYNC_GROUP, *[Error.REBALANCE_IN_PROGRESS] * 100)
    loader = firn.start_run(kafka, topic, settings={"input.consumerConf.debug": "cgrp"})
    loader.wait_for_log("-> wait-sync")
    stop(loader)
