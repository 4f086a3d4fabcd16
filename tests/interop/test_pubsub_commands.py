"""What the commands do with a subscription, and with the keys that a table stores for it."""

import os
import shutil
import signal
import time
from datetime import UTC, datetime

import pytest
from grpc import StatusCode
from test_kafka_broker import roll_back

from support import ROOT
from support.monitoring import Probe
from support.pubsub.fake import BAD_TOPIC, SUBSCRIPTION, refuse
from support.pubsub.key_files import files_with_keys, key_files
from support.ticks import LONG_WINDOW, await_rows, loaded, tick, ticks

pytest_plugins = ["support.pubsub.fixtures"]

HOUR, DAY = 3600, 86400
FIXTURES = ROOT / "tests/fixtures/0.3.0/pubsub"
FIXTURE_TIME = 1_767_225_600


def iso(seconds):
    return datetime.fromtimestamp(int(seconds), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def test_start_skips_older_messages_and_holds_for_later_runs(firn, pubsub):
    now = time.time()
    pubsub.publish(ticks(5), at=now - 2 * HOUR)
    pubsub.publish(ticks(5, 10))
    assert "skipped 5 messages" in firn.catch_up("--start", iso(now - HOUR)).stderr
    pubsub.publish(ticks(10, 12), at=now - 2 * HOUR)
    pubsub.publish(ticks(12, 14), at=now - 1)
    firn.catch_up("--start", "latest")
    assert (loaded(firn), pubsub.unacknowledged) == ([5, 6, 7, 8, 9, 12, 13], 0)
    assert firn.offsets().json["start"] == iso(now - HOUR)


def test_start_latest_skips_nothing_more_once_the_key_files_are_lost(firn, pubsub):
    firn.catch_up("--start", "latest")
    for file in key_files(firn.table):
        file.unlink()
    pubsub.publish(ticks(3))
    firn.catch_up("--start", "latest")
    assert loaded(firn) == [0, 1, 2]


def test_a_time_in_the_future_acknowledges_nothing(firn, pubsub):
    firn.catch_up()
    pubsub.publish(ticks(3))
    later = iso(time.time() + HOUR)
    assert "in the future" in firn.catch_up("--start", later, code=2).stderr
    assert "in the future" in firn.offsets("--reset", later, code=2).stderr
    assert (pubsub.calls["Seek"], pubsub.calls["Acknowledge"]) == (0, 0)


def test_a_running_loader_notices_a_reset_before_it_leaves_out_a_repeat(firn, pubsub):
    pubsub.subscription.retain_acked_messages = True
    loader = firn.start_stream()
    pubsub.publish(ticks(3))
    loader.wait_until(lambda: not pubsub.unacknowledged, "the acknowledgements")
    firn.offsets("--reset", "earliest")
    await_rows(loader, firn.table, 6)
    loader.stop()
    assert loaded(firn) == [0, 0, 1, 1, 2, 2]


def test_a_dry_run_acknowledges_not_even_a_repeat(firn, pubsub):
    messages = pubsub.publish(ticks(5))
    firn.catch_up()
    history, acknowledgements = firn.history(), pubsub.calls["Acknowledge"]
    pubsub.deliver_again(messages)
    pubsub.publish(ticks(5, 8))
    assert firn.catch_up("--dry-run").json["loaded"] == 3
    assert (pubsub.calls["Acknowledge"], pubsub.leased) == (acknowledgements, 0)
    assert firn.history() == history


def test_a_reset_loads_again_what_the_subscription_retains(firn, pubsub):
    now = time.time()
    pubsub.publish(ticks(3), at=now - 2 * HOUR)
    pubsub.publish(ticks(3, 5))
    firn.catch_up()
    result = firn.offsets("--reset", iso(now - HOUR), "--dry-run")
    assert "only if the subscription or its topic retains" in result.stderr
    assert (pubsub.calls["Seek"], firn.offsets().json["keys"]) == (0, 5)
    pubsub.subscription.retain_acked_messages = True
    firn.offsets("--reset", iso(now - HOUR))
    firn.catch_up()
    assert loaded(firn) == [0, 1, 2, 3, 3, 4, 4]


def test_a_rollback_and_a_seek_load_each_event_once(firn, pubsub, each_format):
    messages = pubsub.publish(ticks(5))
    firn.catch_up()
    sound = firn.history()["commits"][-1]["id"]
    messages += pubsub.publish(ticks(5, 10))
    firn.catch_up()
    result = firn("rollback", "--table", firn.table, "--to", sound)
    assert f"gcloud pubsub subscriptions seek {SUBSCRIPTION}" in result.stderr
    pubsub.deliver_again(messages)
    assert "left out 5 messages" in firn.catch_up().stderr
    assert loaded(firn) == list(range(10))


def test_a_rollback_by_another_engine_stops_the_loader_until_a_reset(firn, pubsub):
    pubsub.subscription.retain_acked_messages = True
    now = time.time()
    pubsub.publish(ticks(5), at=now - 2 * HOUR)
    firn.catch_up()
    sound = firn.history()["commits"][-1]["id"]
    pubsub.publish(ticks(5, 10))
    firn.catch_up()
    roll_back(firn.table, int(sound))
    assert "another engine has rolled the table back" in firn.catch_up(code=1).stderr
    firn.offsets("--reset", iso(now - HOUR))
    firn.catch_up()
    assert loaded(firn) == list(range(10))


def test_settled_keys_go_after_the_horizon_and_outages_do_not_count(firn, pubsub, earlier):
    firn.settings["input.deduplicationHorizon"] = "12m"
    counts = []
    for day in (4, 3, 2, 1, 0):
        pubsub.publish([tick(day)], at=time.time() - day * DAY - 10)
        firn.catch_up(env=earlier(day * DAY))
        counts.append(len(files_with_keys(firn.table)))
    assert counts == [1, 2, 3, 3, 3]


def test_unsettled_keys_stay_for_the_retention(firn, pubsub, earlier):
    firn.settings["input.deduplicationHorizon"] = "0s"
    pubsub.publish(ticks(5), at=time.time() - 8 * DAY)
    pubsub.always["Acknowledge"] = refuse(StatusCode.UNAVAILABLE)
    firn.catch_up(env=earlier(8 * DAY))
    del pubsub.always["Acknowledge"]
    pubsub.lapse_leases()
    firn.catch_up(env=earlier(2 * DAY))
    assert firn.offsets().json["keys"] == 5
    pubsub.publish(ticks(5, 6))
    firn.catch_up()
    assert (firn.offsets().json["keys"], loaded(firn)) == (1, list(range(6)))


def test_a_vacuum_spares_live_keys_and_deletes_orphans(firn, pubsub, each_format, commit_fault):
    messages = pubsub.publish(ticks(5))
    firn.catch_up()
    live = key_files(firn.table)
    messages += pubsub.publish(ticks(5, 10))
    firn.catch_up(env=commit_fault("die-before"), code=-signal.SIGKILL)
    assert len(key_files(firn.table)) == len(live) + 1
    for file in key_files(firn.table):
        os.utime(file, (time.time() - 30 * DAY,) * 2)
    firn("vacuum", "--table", firn.table)
    assert key_files(firn.table) == live
    pubsub.deliver_again(messages)
    firn.catch_up()
    assert loaded(firn) == list(range(10))


@pytest.mark.parametrize("deleted", [files_with_keys, key_files])
def test_deleted_keys_mean_at_least_once_and_one_warning(firn, pubsub, deleted):
    messages = pubsub.publish(ticks(3))
    firn.catch_up()
    for file in deleted(firn.table):
        file.unlink()
    pubsub.deliver_again(messages)
    assert firn.catch_up().stderr.count("of message keys had been deleted") == 1
    pubsub.deliver_again(messages)
    assert "warning" not in firn.catch_up().stderr
    assert loaded(firn) == [0, 0, 1, 1, 2, 2]


def test_damaged_keys_stop_the_loader(firn, pubsub):
    messages = pubsub.publish(ticks(3))
    firn.catch_up()
    [file] = files_with_keys(firn.table)
    file.write_bytes(file.read_bytes()[:-16] + bytes(16))
    pubsub.deliver_again(messages)
    assert f"_firn/state/{file.name}': it is damaged" in firn.catch_up(code=1).stderr
    assert pubsub.unacknowledged == 3


def test_a_table_of_release_0_3_0_recognises_its_messages(firn, pubsub, each_format):
    """The table has the first five messages, which were never acknowledged."""
    shutil.copytree(FIXTURES / each_format, firn.table)
    pubsub.publish(ticks(8), at=FIXTURE_TIME)
    result = firn.catch_up(settings=LONG_WINDOW)
    assert "left out 5 messages" in result.stderr and result.json["loaded"] == 3
    assert firn.offsets().json["start"] == iso(FIXTURE_TIME - HOUR)


def test_the_watermark_follows_a_quiet_stream(firn, pubsub, earlier):
    pubsub.publish(ticks(3), at=time.time() - HOUR)
    marks = []

    def commits():
        return len(firn.history()["commits"]) if firn.table.exists() else 1

    for minutes in (24, 18, 12, 6):
        before = commits()
        loader = firn.start_stream(env=earlier(minutes * 60))
        loader.wait_for_log("reading '")
        loader.wait_until(lambda count=before: commits() > count, "a commit")
        loader.stop()
        marks.append(firn.offsets().json["watermark"])
    assert marks == [None, None, None, "2026-01-01T00:00:00Z"]


def test_a_backlog_that_is_read_but_dropped_moves_no_watermark(firn, pubsub, http_registry):
    pubsub.publish([tick(1, collector_tstamp="2026-01-01 05:30:00.000")])
    loader = firn.start_stream()
    loader.wait_until(lambda: not pubsub.unacknowledged, "the commit")
    loader.stop()
    pubsub.publish([tick(2, "9-0-0", collector_tstamp="2026-01-01 03:30:00.000")])
    http_registry.gate.clear()
    words = ["--until-caught-up", "--threads", 2, "--iglu", http_registry.url]
    loader = firn.start_stream(*words, settings=LONG_WINDOW)
    loader.wait_until(lambda: http_registry.requests, "a worker to wait for the registry")
    pulls = pubsub.calls["Pull"]
    loader.wait_until(lambda: pubsub.calls["Pull"] > pulls + 12, "the quiet period to pass")
    http_registry.gate.set()
    loader.wait(code=1)
    assert (pubsub.unacknowledged, firn.offsets().json["watermark"]) == (1, None)


def test_catching_up_sets_the_watermark_that_replays_see(firn, pubsub):
    pubsub.publish([tick(1, collector_tstamp="2026-01-01 05:30:00.000")])
    firn.catch_up()
    archive = firn.write([tick(2, collector_tstamp=f"2026-01-01 0{h}:10:00.000") for h in (3, 5)])
    words = ["--table", firn.table, "--iglu", firn.registry.path, "--interval", "hour"]
    firn("replay", archive, *words, "--from", "2026-01-01", "--to", "2026-01-02")
    assert loaded(firn) == [1, 2]


def test_lag_is_the_age_of_the_oldest_message_that_is_held(firn, pubsub):
    probe = Probe()
    pubsub.publish(ticks(1), at=time.time() - HOUR)
    loader = firn.start_stream(settings=LONG_WINDOW | probe.settings)
    loader.wait_until(lambda: probe.metric("lag_millis") >= HOUR * 1000, "the lag")
    loader.stop()


def test_a_dead_letter_policy_is_warned_of(firn, pubsub):
    pubsub.subscription.dead_letter_policy.dead_letter_topic = BAD_TOPIC
    assert "after 5 deliveries" in firn.catch_up().stderr


def test_the_role_of_a_subscriber_is_enough(firn, pubsub):
    pubsub.always["GetSubscription"] = refuse(StatusCode.PERMISSION_DENIED)
    pubsub.publish(ticks(3))
    assert firn.catch_up().json["loaded"] == 3


def test_check_tries_the_permissions_and_changes_nothing(firn, pubsub):
    pubsub.publish(ticks(3))
    words = ["check", "--table", firn.table, "--iglu", firn.registry.path]
    firn.settings["output.bad.topic"] = BAD_TOPIC
    assert f"pull from '{SUBSCRIPTION}'" in firn(*words).stdout
    pubsub.permissions.clear()
    result = firn(*words, code=1)
    assert "roles/pubsub.subscriber" in result.stdout and "roles/pubsub.publisher" in result.stdout
    assert pubsub.calls.keys() == {"GetSubscription", "TestIamPermissions"}


@pytest.mark.parametrize(
    ("key", "value", "says"),
    [
        ("input.subscription", "enriched", "must be like projects/PROJECT/subscriptions/NAME"),
        ("output.bad.topic", "bad", "for Kafka, set 'output.bad.topicName'"),
        ("input.minRemainingAckDeadline", "10", "must be a share from 0 to below 1"),
        ("input.pubsubEndpoint", "pubsub.invalid", "must be like https://"),
        ("input.topicName", "enriched", "both Kafka and Pub/Sub are named"),
    ],
)
def test_wrong_settings_are_named(firn, pubsub, key, value, says):
    assert says in firn.catch_up(settings={key: value}, code=2).stderr
    assert not pubsub.calls
