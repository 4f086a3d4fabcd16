"""Names and ids, as they go into BigQuery's headers, URLs, SQL and requests."""

import pytest

from support.bigquery.faults import ApiError, lose_answer, refuse
from support.bigquery.replays import Ticks, dated
from support.bigquery.web import Reply
from support.ticks import tick

pytest_plugins = ["support.bigquery.fixtures"]
pytestmark = pytest.mark.usefixtures("tick_schema")


@pytest.mark.parametrize("name", ["événements", "all events 2", "00_お客様-x"])
def test_any_legal_table_name_works_in_every_command(firn, fake, write_paths, name):
    firn.table = firn.table.replace("/events", f"/{name}")
    archive = Ticks(firn)
    archive.add_ticks(101)
    archive.replay()
    write_paths.load([tick(0)])
    write_paths.run([tick(1)])
    write_paths.run_exactly_once([tick(2)])
    [stream] = fake.write_api.streams.values()
    write_paths.run_exactly_once([tick(3)])
    assert stream.is_finalized  # So its name was read back from the consumer group.
    assert firn.column("txn_id") == [101, 0, 1, 2, 3]


def test_a_quota_project_with_a_line_break_is_refused(firn, secure_fake):
    env = {"GOOGLE_CLOUD_QUOTA_PROJECT": "payer\n"}
    assert "GOOGLE_CLOUD_QUOTA_PROJECT" in firn.load([tick(1)], env=env, code=2).stderr


def read_ledger(firn, fake, call, *faults):
    """Returns how many query jobs that took."""
    archive = Ticks(firn)
    archive.add_ticks(dated(101))
    archive.replay()
    fake.rest.requests.clear()
    fake.faults.add(call, *faults)
    assert archive.intervals()["loaded"] and fake.faults.are_spent()
    return len(fake.rest.requests)


@pytest.mark.parametrize("is_prompt", [True, False])
def test_a_query_whose_job_failed_runs_again_under_a_new_id(firn, fake, is_prompt):
    fake.rest.answers_promptly = is_prompt
    failures = (refuse(ApiError(why, "Failed")) for why in ("jobBackendError", "backendError"))
    assert read_ledger(firn, fake, "job.query", *failures) == 3


def test_a_query_whose_answer_was_lost_keeps_its_id(firn, fake):
    assert read_ledger(firn, fake, "jobs.query", lose_answer, lose_answer) == 1


@pytest.mark.parametrize("reply", [Reply(200), Reply(200, {})])
def test_an_empty_answer_is_not_taken_for_an_empty_table(firn, fake, reply):
    firn.load([tick(1)])
    fake.faults.add("tabledata.list", lambda _: reply)
    assert firn.column("txn_id") == [1]


def test_a_load_that_is_refused_after_its_upload_says_that_it_may_land(firn, fake):
    denied = refuse(ApiError("accessDenied", "Access denied"))
    fake.faults.add("upload.put", lambda call: denied(call()))
    assert "may yet load" in firn.load([tick(1)], code=1).stderr
    assert fake.column("txn_id") == [1]
