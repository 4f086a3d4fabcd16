"""Faults of Pub/Sub and of the instances that read it, against the fake."""

import json
import signal
import threading

import pytest
from grpc import StatusCode

from support import wait_until
from support.erasing import erase
from support.fake_cloud import error
from support.held_commit import HeldLoader
from support.monitoring import Probe
from support.pubsub.fake import BAD_TOPIC, TRANSIENT, Refusal, lose_answer, refuse
from support.ticks import LONG_WINDOW, await_rows, committed, loaded, tick, ticks

pytest_plugins = ["support.pubsub.fixtures"]

TO_TOPIC = {"output.bad.topic": BAD_TOPIC}
SHORT_LEASE = {"input.durationPerAckExtension": "1s"}


def bad_tick(number, padding=0):
    return tick(number, data={"n": "x" * (padding + 1)})


def holding(firn, pubsub, events, **settings):
    """Starts an instance that has read these events, and commits only when it is stopped."""
    probe = Probe()
    loader = firn.start_stream(settings=LONG_WINDOW | probe.settings | settings)
    messages = pubsub.publish(events)
    loader.wait_until(
        lambda: probe.metric("events_received") >= len(messages), "the events to be read"
    )
    return loader, messages


def test_a_message_that_comes_back_after_its_acknowledgement(firn, pubsub, each_format):
    messages = pubsub.publish([*ticks(30), bad_tick(30)])
    firn.catch_up()
    pubsub.deliver_again(messages[10:])
    pubsub.publish(ticks(31, 35))
    assert "left out 21 messages" in firn.catch_up().stderr
    assert loaded(firn) == [*range(30), *range(31, 35)]
    assert (pubsub.unacknowledged, len(firn.failed_events())) == (0, 1)


def test_a_message_that_comes_twice_within_a_window(firn, pubsub):
    pubsub.deliver_again(pubsub.publish(ticks(10)))
    firn.catch_up()
    assert loaded(firn) == list(range(10))
    assert pubsub.unacknowledged == 0


def test_an_event_that_was_published_twice_is_loaded_twice(firn, pubsub):
    pubsub.publish([tick(1)] * 2)
    firn.catch_up()
    assert loaded(firn) == [1, 1]


def test_the_same_messages_at_two_instances(firn, pubsub, each_format):
    slow, messages = holding(firn, pubsub, ticks(20))
    slow.send_signal(signal.SIGSTOP)
    slow.wait_until_paused()
    wait_until(lambda: not pubsub.pulling, "its pulls to end")
    pubsub.deliver_again(messages[:5])
    firn.catch_up()
    slow.send_signal(signal.SIGCONT)
    assert "already has 5 of this window's messages" in slow.stop().stderr
    assert (committed(firn.table), pubsub.unacknowledged, pubsub.leased) == (5, 15, 0)
    firn.catch_up()
    assert loaded(firn) == list(range(20))


def test_a_lost_race_without_overlap_commits_the_same_rows(firn, pubsub, commit_fault):
    pubsub.publish(ticks(1))
    firn.catch_up()
    pubsub.publish(ticks(1, 10))
    slow = firn.start_stream(env=commit_fault("pause-before"))
    slow.wait_until_paused()
    wait_until(lambda: not pubsub.pulling, "its pulls to end")
    pubsub.publish(ticks(10, 20))
    firn.catch_up()
    slow.send_signal(signal.SIGCONT)
    await_rows(slow, firn.table, 20)
    slow.stop()
    assert loaded(firn) == list(range(20))
    assert firn.offsets().json["keys"] == 20


def test_a_paused_instance_is_fenced_once_keys_are_pruned(firn, pubsub, earlier):
    firn.catch_up(env=earlier(3000))
    slow, _ = holding(firn, pubsub, ticks(10))
    slow.send_signal(signal.SIGSTOP)
    slow.wait_until_paused()
    wait_until(lambda: not pubsub.pulling, "its pulls to end")
    pubsub.lapse_leases()
    brief = {"input.deduplicationHorizon": "1s"}
    firn.catch_up(settings=brief, env=earlier(2000))
    pubsub.publish(ticks(10, 11))
    firn.catch_up(settings=brief)
    assert firn.offsets().json["keys"] == 1
    slow.send_signal(signal.SIGCONT)
    assert "for longer than 'input.deduplicationHorizon'" in slow.stop().stderr
    assert loaded(firn) == list(range(11))


@pytest.mark.parametrize("fault", ["die-before", "die-after", "lose-answer"])
def test_a_fault_at_the_commit(firn, pubsub, each_format, commit_fault, fault):
    pubsub.publish(ticks(1))
    firn.catch_up()
    pubsub.publish(ticks(1, 20))
    firn.catch_up(env=commit_fault(fault), code=0 if fault == "lose-answer" else -signal.SIGKILL)
    assert pubsub.unacknowledged == (0 if fault == "lose-answer" else 19)
    wait_until(lambda: not pubsub.pulling, "its pulls to end")
    pubsub.lapse_leases()
    firn.catch_up()
    assert (loaded(firn), pubsub.unacknowledged) == (list(range(20)), 0)


def test_leases_are_extended_until_the_commit(firn, pubsub):
    settings = {"input.durationPerAckExtension": "2s"}
    loader, messages = holding(firn, pubsub, ticks(10), **settings)
    loader.wait_until(lambda: pubsub.calls["ModifyAckDeadline"] >= 3, "three extensions")
    assert (pubsub.unacknowledged, committed(firn.table)) == (10, 0)
    loader.stop()
    assert (pubsub.unacknowledged, loaded(firn)) == (0, list(range(10)))


@pytest.mark.parametrize("exactly_once", [False, True])
def test_leases_that_lapse(firn, pubsub, exactly_once):
    pubsub.subscription.enable_exactly_once_delivery = exactly_once
    pubsub.first_lease = 0.2
    pubsub.always["ModifyAckDeadline"] = refuse(StatusCode.UNAVAILABLE)
    loader, messages = holding(firn, pubsub, ticks(10))
    loader.wait_until(lambda: messages[-1].deliveries >= 3, "redeliveries")
    pubsub.first_lease = 60
    del pubsub.always["ModifyAckDeadline"]
    stderr = loader.stop().stderr
    pubsub.lapse_leases()
    firn.catch_up()
    assert (loaded(firn), pubsub.unacknowledged) == (list(range(10)), 0)
    if exactly_once:
        assert "Some ack ids were invalid" in stderr
        assert firn.offsets().json["unsettled_keys"] == 10


def test_errors_of_single_ack_ids(firn, pubsub):
    pubsub.subscription.enable_exactly_once_delivery = True
    messages = pubsub.publish(ticks(10))

    def put_off(_call):
        raise Refusal(StatusCode.INVALID_ARGUMENT, by_ack_id={messages[3].ack_id: TRANSIENT})

    pubsub.next["Acknowledge"].append(put_off)
    assert "warning" not in firn.catch_up().stderr
    assert (pubsub.calls["Acknowledge"], pubsub.unacknowledged) == (2, 0)
    assert firn.offsets().json["unsettled_keys"] == 0


def test_acknowledgements_that_never_succeed_are_told(firn, pubsub):
    pubsub.always["Acknowledge"] = refuse(StatusCode.UNAVAILABLE)
    pubsub.publish(ticks(10))
    assert "10 committed messages could not be acknowledged" in firn.catch_up().stderr
    assert firn.offsets().json["unsettled_keys"] == 10


METHODS = ["GetSubscription", "Pull", "ModifyAckDeadline", "Acknowledge", "Publish"]
FAULTS = {
    "lost answer": lose_answer,
    "throttling": refuse(StatusCode.RESOURCE_EXHAUSTED, "Quota exceeded"),
    "garbage": lambda _call: b"\x0a\x7f",
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("method", METHODS)
def test_a_passing_fault_at_each_call(firn, pubsub, method, fault):
    pubsub.first_lease = 0.5
    pubsub.next[method].extend([FAULTS[fault]] * 2)
    pubsub.publish([*ticks(20), bad_tick(20)])
    loader = firn.start_stream(settings=TO_TOPIC | SHORT_LEASE)
    loader.wait_until(lambda: not pubsub.unacknowledged, "the acknowledgements")
    loader.stop()
    assert len(pubsub.next[method]) < 2
    assert loaded(firn) == list(range(20))
    assert len(pubsub.failed_events) == (3 if (method, fault) == ("Publish", "lost answer") else 1)


def test_long_ack_ids_fit_their_requests(firn, pubsub):
    pubsub.ack_id_bytes = 2000
    pubsub.publish(ticks(1000))
    firn.catch_up(settings=LONG_WINDOW)
    assert (pubsub.calls["Acknowledge"], pubsub.unacknowledged) == (4, 0)


def test_a_window_ends_when_its_leases_fill_their_memory(firn, pubsub):
    pubsub.ack_id_bytes = 20_000
    pubsub.publish(ticks(2000))
    loader = firn.start_stream(settings=LONG_WINDOW | {"input.maxMessagesPerPull": 100})
    await_rows(loader, firn.table, 1600)
    loader.stop()


def test_a_stop_gives_back_what_was_not_read(firn, pubsub):
    pubsub.publish(ticks(10))
    in_commit, may_go_on = threading.Event(), threading.Event()
    pubsub.next["Publish"].append(lambda call: in_commit.set() or (may_go_on.wait() and call()))
    pubsub.publish([bad_tick(10)])
    loader = firn.start_stream(settings=TO_TOPIC)
    assert in_commit.wait(60)
    unread = pubsub.publish(ticks(11, 15))
    loader.wait_until(lambda: pubsub.extended.issuperset(unread), "their leases")
    loader.send_signal(signal.SIGTERM)
    may_go_on.set()
    loader.wait()
    assert (committed(firn.table) + pubsub.unacknowledged, pubsub.leased) == (14, 0)


def test_an_outage_shows_in_the_health_and_passes(firn, pubsub):
    probe = Probe()
    loader = firn.start_stream(settings=probe.settings)
    loader.wait_until(probe.is_healthy, "health")
    pubsub.always["Pull"] = refuse(StatusCode.PERMISSION_DENIED, "User not authorized")
    loader.wait_until(lambda: probe.complains_of("User not authorized"), "the complaint")
    loader.wait_for_log("grant the loader pubsub.subscriptions.consume")
    del pubsub.always["Pull"]
    loader.wait_until(probe.is_healthy, "health")
    loader.stop()


def test_an_instance_that_cannot_reach_the_table_holds_no_message(firn, pubsub, cloud):
    firn.table = "s3://b/table"
    is_down = threading.Event()
    cloud.on("", always=lambda request, serve: error(403) if is_down.is_set() else serve(request))
    loader = firn.start_stream()
    loader.wait_for_log("reading '")
    is_down.set()
    messages = pubsub.publish(ticks(10))
    loader.wait_until(lambda: loader.stderr.count("will be read again") >= 3, "three attempts")
    loader.wait_until(lambda: not pubsub.leased, "the messages to be given back")
    assert messages[0].deliveries and pubsub.unacknowledged == 10
    is_down.clear()
    loader.wait_until(lambda: not pubsub.unacknowledged, "the acknowledgements")
    loader.stop()
    assert loaded(firn) == list(range(10))


def test_an_outage_is_not_taken_for_the_end_of_the_backlog(firn, pubsub):
    pubsub.always["Pull"] = refuse(StatusCode.UNAVAILABLE, "down")
    result = firn.catch_up(settings={"input.retries.transientErrors.attempts": 1}, code=1)
    assert "cannot pull from" in result.stderr


def test_nothing_is_committed_while_failed_events_cannot_be_published(firn, pubsub):
    pubsub.always["Publish"] = refuse(StatusCode.PERMISSION_DENIED)
    pubsub.publish([tick(1), bad_tick(2)])
    assert "pubsub.topics.publish" in firn.catch_up(settings=TO_TOPIC, code=1).stderr
    assert (committed(firn.table), pubsub.unacknowledged, pubsub.leased) == (0, 2, 0)


def test_failed_events_keep_to_the_limits(firn, pubsub):
    pubsub.publish_bytes = 30_000
    pubsub.publish([*map(bad_tick, range(40)), bad_tick(40, 40_000), bad_tick(41, 80_000)])
    pubsub.publish([tick(42)])
    firn.catch_up(settings=TO_TOPIC | {"output.bad.maxRecordSize": 60_000})
    kinds = [json.loads(event)["schema"].split("/")[1] for event in pubsub.failed_events]
    assert (len(kinds), kinds.count("size_violation")) == (42, 2)
    assert f"enriched/{pubsub.messages[0].id}," in b"".join(pubsub.failed_events).decode()


@pytest.mark.parametrize("section", ["output.bad", "output"])
def test_publishing_is_tried_as_often_as_the_settings_say(firn, pubsub, section):
    pubsub.always["Publish"] = refuse(StatusCode.UNAVAILABLE)
    pubsub.publish([tick(1), bad_tick(2)])
    attempts = {f"{section}.retries.transientErrors.attempts": 3}
    firn.catch_up(settings=TO_TOPIC | attempts | {"retries.transientErrors.attempts": 1}, code=1)
    assert pubsub.calls["Publish"] == 3


@pytest.mark.parametrize("is_refused", [False, True])
def test_repeats_that_come_while_their_window_is_committed(firn, pubsub, preload, is_refused):
    loader = HeldLoader(firn, preload, pubsub.publish)
    pubsub.deliver_again(loader.hold(tick(5)))
    loader.fill(ticks(6, 10))
    wait_until(lambda: pubsub.unacknowledged == 5, "only the first window to be acknowledged")
    pubsub.deliver_again(pubsub.messages[:1])
    wait_until(lambda: pubsub.leased == 6, "a repeat that only the table can tell")
    if is_refused:
        erase(firn)
    loader.release()
    wait_until(lambda: not pubsub.unacknowledged, "the acknowledgements")
    log = loader.stop_at(10).stderr
    assert ("has erased people" in log, "already has" in log) == (is_refused, False)
    assert loaded(firn) == list(range(10))
