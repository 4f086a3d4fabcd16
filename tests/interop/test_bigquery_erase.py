"""`firn erase` on BigQuery."""

import json

import pytest

from support import ROOT
from support.bigquery.analyzer import analyze
from support.bigquery.faults import ApiError, preceded_by, refuse
from support.bigquery.target import TARGETS
from support.erasing import ANN, USER, broken, counts, erase, visit, visits, with_user
from support.healing import LENIENT, ORDER, order, retry, state
from support.monitoring import Probe
from support.replays import Archive
from support.ticks import QUICK

pytest_plugins = ["support.bigquery.fixtures"]

NO_WAIT = {"output.good.erasureWait": "0s"}


def numbers(fake):
    return sorted(row["txn_id"] for row in fake.target.rows())


def list_of(fake):
    [name] = [name for name in fake.dataset.tables if name.startswith("firn_erasures_")]
    return name, fake.dataset.tables[name]


def test_rows_and_failed_events_go_and_do_not_come_back(firn, fake):
    firn.settings |= NO_WAIT
    archive = Archive(firn)
    events = archive.add("day.tsv", [*visits(6), broken(6), broken(7)])
    archive.replay()
    preview = erase(firn, "--dry-run").json
    assert (preview["rows"], preview["failed_events"]) == (3, 1) and ANN in preview["sql"]
    assert len(numbers(fake)) == 6

    result = erase(firn, "--value", "nobody").json
    assert result["without_rows"] == ["--value 2"]
    assert (result["rows"], result["failed_events"], numbers(fake)) == (3, 1, [1, 3, 5])
    assert {"versions", "jobs", "archive"} <= {copy["kind"] for copy in result["copies"]}
    assert erase(firn).json["commits"] == 0 and len(list_of(fake)[1].rows) == 1
    assert archive.replay("--restate").json["erased"] == 4
    assert counts(firn.load(events)) == (3, 1, 4)
    left = [(table.resource, table.rows) for table in fake.dataset.tables.values()]
    assert ANN not in str(left) + str(firn.failed_events("failed-events.jsonl"))

    del fake.dataset.tables[list_of(fake)[0]]
    assert "has 0 of its 1 rows" in firn.load(events, code=1).stderr


@pytest.mark.parametrize("spelling", [str, str.lower])
def test_a_column_is_erased_whatever_its_case(firn, fake, spelling):
    firn.settings |= NO_WAIT
    fake.target.create([{"name": "User_ID", "type": "STRING"}])
    firn.load(visits(4))
    result = erase(firn, "--value", "nobody", column=spelling("User_ID")).json
    assert (result["without_rows"], numbers(fake)) == (["--value 2"], [1, 3])
    assert counts(firn.load(visits(4))) == (2, 0, 2)


@pytest.mark.parametrize("target", TARGETS[:1], indirect=True)
def test_a_nested_field_is_found_whatever_its_case(firn, target):
    firn.registry.add("com.acme/user/1-0-0", {"email": "string"})
    fields = [{"name": "_schema_version", "type": "STRING"}, {"name": "Email", "type": "STRING"}]
    target.create([{"name": USER, "type": "RECORD", "mode": "REPEATED", "fields": fields}])
    firn.load([with_user(0, {"email": ANN})])
    found = erase(firn, "--dry-run", "--value", "nobody", column=f"{USER}.Email").json
    assert (found["rows"], found["without_rows"]) == (1, ["--value 2"])


def test_an_erasure_that_could_not_set_its_label_is_finished_by_the_next(firn, fake):
    firn.settings |= NO_WAIT
    firn.load([visit(1)])
    erase(firn, value="somebody")
    fake.faults.add("tables.patch", refuse(ApiError("accessDenied", "Access Denied")))
    assert "cannot set the label" in erase(firn, code=1).stderr
    assert erase(firn).json["repeat"]
    assert fake.table.resource["labels"]["firn-erasures"] == "2"


def test_a_running_stream_learns_of_the_erasure(firn, fake, kafka):
    topic, probe = kafka.create_topic(partitions=1), Probe()
    kafka.produce(topic, visits(4))
    settings = QUICK | probe.settings | {"batching.maxDelay": "1h", "batching.maxBytes": 100_000}
    loader = firn.start_run(kafka, topic, "--bad", "failed/", settings=settings)
    loader.wait_until(lambda: "events_received 4\n" in probe.get("/metrics")[1])
    assert erase(firn).json["rows"] == 0
    kafka.produce(topic, [visit(5, page_url="x" * 4000)] * 100)
    loader.wait_for_log("held back 2 events")
    loader.stop()
    assert set(numbers(fake)) == {1, 3, 5}


def test_a_commit_that_an_erasure_overtakes_warns(firn, fake):
    firn.load([visit(1)])
    fake.faults.add("upload.put", preceded_by(lambda: erase(firn)))
    assert "run the same 'firn erase' again" in firn.load([visit(2)]).stderr
    assert erase(firn, settings=NO_WAIT).json["rows"] == 1 and numbers(fake) == [1]


def test_the_analyzer_accepts_every_statement(firn, fake):
    firn.settings |= NO_WAIT
    firn.registry.add("com.acme/user/1-0-0", {"id": "integer"})
    firn.registry.add("com.acme/user/1-0-1", {"id": "string"})
    firn.load([with_user(0, {"id": 7}), with_user(1, {"id": "7"}, "com.acme/user/1-0-1")])
    erase(firn, "--dry-run")
    erase(firn, "--value", 'o\'neil \\ "é"\x01')
    erase(firn, column=f"{USER}.id", value=7, code=None)  # The fake cannot run this one.
    jobs = [job.resource["configuration"] for job in fake.rest.jobs.by_id.values()]
    sent = [job["query"]["query"] for job in jobs if "query" in job]
    assert [text.split()[0] for text in sent] == "SELECT INSERT SELECT DELETE INSERT DELETE".split()
    assert "_recovered_" in sent[-1]
    name, table = list_of(fake)
    tables = {
        fake.target.id: fake.table.fields,
        f"{fake.target.id.rpartition('.')[0]}.{name}": table.fields,
    }
    *errors, control = analyze([*sent, sent[1].replace("(record)", "(other)")], tables)
    assert errors == [None] * len(sent) and "other" in control


def test_the_stored_erasures_of_an_earlier_version_still_hold(firn, fake):
    stored = json.loads((ROOT / "tests/fixtures/0.3.0/erasures/bigquery.json").read_text())
    firn.load([visit(1)])
    reference = fake.table.resource["tableReference"]
    name = stored["prefix"] + reference["tableId"]
    resource = {"tableReference": reference | {"tableId": name}, "schema": stored["schema"]}
    fake.dataset.create(resource).rows = stored["rows"]
    fake.table.patch({"labels": stored["labels"]})
    assert counts(firn.load(visits(2, 4))) == (1, 0, 1)


def test_other_peoples_settled_events_stay_settled(firn, fake):
    firn.settings |= NO_WAIT | LENIENT
    firn.load([visit(9), order(0, user_id=ANN), order(1)])
    firn.registry.add(ORDER, {"n": "integer"})
    retry(firn)
    erase(firn)
    assert (state(firn), numbers(fake)) == ((0, 1), [1, 9])
