"""Each batch of a replay lands in BigQuery once, whatever happens in its turn.

Most tests append, since only the ledger keeps that from doubling.
"""

import json
from datetime import timedelta

import pytest

from support.bigquery.faults import (
    ApiError,
    lose_answer,
    lose_request,
    preceded_by,
    refuse,
)
from support.bigquery.replays import Ticks, dated, kill_in_call
from support.ticks import COLUMN

pytest_plugins = ["support.bigquery.fixtures"]
pytestmark = pytest.mark.usefixtures("tick_schema")

APPEND = "--strategy", "append"
NUMBERS = [101, 102, 301]
LEDGER = "firn_ledger_events"
# A first replay inserts a claim and a change, and queries to read the ledger and to mark it.
STEPS = {
    "claim": ("jobs.insert", 0),
    "change": ("jobs.insert", 1),
    "mark": ("jobs.query", 1),
}


@pytest.fixture
def archive(firn, fake):
    made = Ticks(firn)
    made.add_ticks(*NUMBERS)
    return made


def at_step(fake, step, *faults):
    call, passed = STEPS[step]
    fake.faults.add(call, *[None] * passed, *faults)


def at_change(fake, *faults):
    """For the job itself, after those that read the ledger and claim the turn."""
    fake.faults.add("job.query", *(each for fault in faults for each in (None, None, fault, None)))


def kill_at(firn, fake, archive, step, lands):
    call, passed = STEPS[step]
    assert kill_in_call(firn, fake, archive.words(*APPEND), call, passed, lands)


def loaded_days(firn):
    ranges = firn("intervals", "--json", "--table", firn.table).json["loaded"]
    return [(start[8:10], end[8:10]) for start, end in ranges]


def states(fake):
    return sorted({(row["turn"], row["state"]) for row in fake.dataset.tables[LEDGER].rows})


def assert_loaded_once(fake):
    assert fake.faults.are_spent()
    assert sorted(fake.column("txn_id")) == NUMBERS


@pytest.mark.parametrize(
    "step, lands", [("claim", False), ("claim", True), ("change", True), ("mark", True)]
)
def test_a_killed_replay_is_finished_or_voided_by_the_next(firn, fake, archive, step, lands):
    kill_at(firn, fake, archive, step, lands)
    assert loaded_days(firn) == ([("01", "05")] if fake.column("txn_id") else [])
    [staging] = (table for name, table in fake.dataset.tables.items() if "staging" in name)
    life = int(staging.resource["expirationTime"]) - int(staging.resource["creationTime"])
    assert 23 < life / 3_600_000 <= 24

    archive.replay(*APPEND)
    assert_loaded_once(fake)
    was_voided = (step, lands) == ("claim", True)
    ends = [state for _, state in states(fake) if state != "claimed"]
    assert ends == ["void"] * was_voided + ["done"]


@pytest.mark.parametrize(
    "step, fault", [("claim", lose_answer), ("change", lose_answer), ("mark", lose_request)]
)
def test_calls_that_fail_past_their_retries_do_not_double(firn, fake, archive, step, fault):
    at_step(fake, step, fault, fault)
    result = archive.replay(*APPEND, settings={"retries.transientErrors.attempts": 2})
    assert result.json["added"] == len(NUMBERS)
    assert archive.replay(*APPEND).json["added"] == 0
    assert_loaded_once(fake)
    assert sorted(fake.dataset.tables) == ["events", LEDGER]


@pytest.mark.parametrize("step", ["claim", "change"])
def test_a_replay_that_is_overtaken_adds_nothing(fake, archive, step):
    at_step(fake, step, preceded_by(lambda: archive.replay(*APPEND)))
    assert archive.replay(*APPEND).json["added"] == 0
    assert_loaded_once(fake)


def test_a_replay_that_is_voided_takes_another_turn(fake, archive):
    at_step(fake, "change", preceded_by(lambda: archive.replay(*APPEND, "--to", "2024-01-02")))
    archive.replay(*APPEND, "--from", "2024-01-02")
    assert_loaded_once(fake)
    assert (1, "void") in states(fake)


def test_shards_and_rivals_at_once(firn, fake, archive):
    words = *APPEND, "--batch-size", "1"
    shards = [("--shard", "0/2"), ("--shard", "1/2"), ()]
    for replay in [firn.start(*archive.words(*words, *each)) for each in shards]:
        replay.wait()
    assert_loaded_once(fake)
    assert loaded_days(firn) == [("01", "05")]


@pytest.mark.parametrize(
    "reason, message",
    [
        ("invalid", "Too many DML statements outstanding against table events, limit is 20."),
        ("backendError", "Backend error"),
    ],
)
def test_a_change_that_fails_for_a_passing_reason_gets_a_new_turn(fake, archive, reason, message):
    at_change(fake, refuse(ApiError(reason, message)))
    archive.replay(*APPEND)
    assert_loaded_once(fake)
    assert fake.faults.calls["job.load"] == 1


def test_a_failure_that_comes_as_the_answer_to_a_new_job_is_the_jobs(fake, archive):
    conflict = refuse(ApiError("invalidQuery", "Could not serialize, due to concurrent update"))
    at_change(fake, conflict)
    at_step(fake, "change", lambda call: conflict(call()))
    archive.replay(*APPEND)
    assert_loaded_once(fake)


def test_a_claim_that_fails_leaves_its_number_unused(fake, archive):
    fake.faults.add("job.query", None, refuse(ApiError("rateLimitExceeded", "Too many")))
    archive.replay(*APPEND)
    assert_loaded_once(fake)
    assert states(fake) == [(2, "claimed"), (2, "done")]


def test_rows_in_the_streaming_buffer_stop_a_replay_with_advice(firn, fake, archive):
    why = "UPDATE or DELETE statement over table events would affect rows in the streaming buffer"
    at_change(fake, *[refuse(ApiError("invalidQuery", why))] * 2)
    result = archive.replay(code=1, settings={"retries.transientErrors.attempts": 2})
    assert "90 minutes" in result.stderr
    assert loaded_days(firn) == []
    assert sorted(fake.dataset.tables) == ["events", LEDGER]


def test_a_field_that_another_writer_adds_meanwhile_is_followed(fake, archive):
    def add_field():
        fields = json.loads(json.dumps(fake.table.fields))
        [column] = (field for field in fields if field["name"] == COLUMN)
        column["fields"].append({"name": "extra", "type": "STRING"})
        fake.table.patch({"schema": {"fields": fields}})

    at_step(fake, "change", preceded_by(add_field))
    archive.replay(*APPEND)
    assert_loaded_once(fake)
    assert (1, "void") in states(fake)


@pytest.mark.parametrize("dropped", [["events"], ["events", LEDGER]])
def test_a_table_that_is_made_anew_has_no_intervals(fake, archive, dropped):
    archive.replay(*APPEND)
    for name in dropped:
        del fake.dataset.tables[name]
    archive.replay(*APPEND)
    assert_loaded_once(fake)


def test_a_ledger_that_is_dropped_does_not_meet_its_old_jobs(fake, archive):
    archive.replay()
    del fake.dataset.tables[LEDGER]
    assert archive.replay().json["kept"] == len(NUMBERS)
    assert states(fake) == [(1, "claimed"), (1, "done")]


def test_a_turn_whose_job_is_forgotten_is_left_to_the_user(firn, fake, archive):
    kill_at(firn, fake, archive, "mark", lands=False)
    fake.rest.jobs.by_id.clear()
    fake.dataset.tables[LEDGER].rows[0]["written_at"] -= timedelta(days=200)
    advice = archive.replay(*APPEND, code=1).stderr
    fake.target.client.query(advice[advice.index("INSERT") :]).result()
    archive.replay(*APPEND)
    assert_loaded_once(fake)


def test_the_ledger_is_checked_and_kept_from_expiring(fake, archive):
    archive.replay()
    ledger = fake.dataset.tables[LEDGER]
    ledger.resource["expirationTime"] = "1900000000000"  # As a dataset's default does.
    archive.replay()
    assert "expirationTime" not in ledger.resource
    ledger.rows[0]["record"] = "{"
    assert "turn 1 is missing or is not JSON" in archive.replay(code=1).stderr
    ledger.resource["labels"] = {"firn-ledger": "2"}
    assert "a newer Firn" in archive.replay(code=1).stderr


def test_every_statement_bounds_the_partitions_of_load_time(firn, fake, archive):
    firn.load([dated(101)])
    fake.table.resource["requirePartitionFilter"] = True
    del fake.table.rows[0]["load_tstamp"]  # As an old loader left it.
    assert archive.replay().json["kept"] == 1
    archive.replay("--restate")
    archive.replay("--restate", "--strategy", "insert_overwrite")
    assert_loaded_once(fake)


def test_a_dry_run_gives_the_sql_and_its_cost_and_changes_nothing(firn, fake, archive):
    assert "MERGE INTO" in archive.replay("--dry-run").stdout
    assert not fake.dataset.tables
    firn.load([dated(n) for n in (101, 102, 103, 201, 501)])
    [batch] = archive.replay("--dry-run").json["batches"]
    assert "T.load_tstamp >= TIMESTAMP '2023-12-31 00:00:00+00'" in batch["sql"]
    assert batch["scanned_bytes"] == 3 * 2 * 8  # The rows of the days with events; the key.
    assert list(fake.dataset.tables) == ["events"]
    assert len(fake.table.rows) == 5


def test_a_replay_stays_behind_a_stream(firn, fake, archive, broker):
    topic = broker.create_topic()
    broker.produce(topic, [dated(201)])
    firn.run(broker, topic, "--bad", "failed/")
    archive.replay()
    assert sorted(fake.column("txn_id")) == [101, 102, 201]

    # Release 0.1.0 wrote this label alone.
    labels = fake.table.resource["labels"]
    fake.table.resource["labels"] = {"firn-event-time": labels["firn-event-time"]}
    assert "the stream has come to" in archive.replay().stderr

    fake.table.resource["labels"] = {}
    fake.table.resource["streamingBuffer"] = {"estimatedRows": "1"}
    assert "--ignore-stream" in archive.replay(code=None).stderr
    assert 301 not in fake.column("txn_id")


def test_a_replay_stays_behind_the_slowest_topic(firn, fake, archive, broker):
    fast, slow = broker.create_topic(), broker.create_topic()
    broker.produce(fast, [dated(901)])
    broker.produce(slow, [dated(201)])
    for topic in (slow, fast):
        firn.run(broker, topic, "--bad", "failed/")
    assert f"topic '{slow}'" in archive.replay().stderr
    assert sorted(fake.column("txn_id")) == [101, 102, 201, 901]


def test_a_table_with_replayed_rows_needs_a_start(firn, fake, archive, broker):
    topic = broker.create_topic()
    broker.produce(topic, [dated(201)])
    archive.replay()
    assert "'firn replay'" in firn.run(broker, topic, "--bad", "failed/", code=2).stderr
    assert_loaded_once(fake)


def test_a_new_group_resumes_from_the_rows_of_a_table_that_was_replayed_too(
    firn, fake, archive, broker
):
    topic, exactly_once = broker.create_topic(), {"output.good.exactlyOnce": True}
    archive.replay()
    broker.produce(topic, [dated(901)])
    firn.run(broker, topic, "--bad", "failed/", "--start", "earliest", settings=exactly_once)
    broker.produce(topic, [dated(902)])
    new_group = exactly_once | {"input.consumerConf.group.id": topic}
    firn.run(broker, topic, "--bad", "failed/", settings=new_group)
    assert [n for n in sorted(fake.column("txn_id")) if n > 900] == [901, 902]
