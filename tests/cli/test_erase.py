"""`firn erase` on lake tables."""

import base64
import gzip
import hmac
import json
import shutil
import signal

import pytest

from support import ROOT
from support.delta import DELTA, alter, append_commit, commit_files, versions, with_properties
from support.erasing import (
    ANN,
    BOB,
    LATER,
    USER,
    broken,
    counts,
    erase,
    numbers,
    visit,
    visits,
    with_user,
)
from support.events import incompressible, self_describing
from support.healing import LENIENT, ORDER, order, retry, state
from support.monitoring import Probe
from support.repairs import EVENT, break_schema, click, data, fix_schema, repair
from support.replays import Archive
from support.ticks import LONG_WINDOW, QUICK
from support.upkeep import EVERYTHING, backdate, commits, stored, upkeep

SECRET = {"erasure.key": "correct horse battery staple"}


def lists(firn):
    return sorted(
        path
        for path in firn.table.rglob("*.json")
        if "erasures" in str(path.relative_to(firn.table))
    )


def test_rows_and_failed_events_go_and_do_not_come_back(firn, each_format):
    events = [*visits(6), broken(6), broken(7)]
    firn.load(events)
    files = stored(firn.table)
    preview = erase(firn, "--dry-run").json
    assert (preview["rows"], preview["failed_events"], preview["commits"]) == (3, 1, 0)
    assert stored(firn.table) == files

    result = erase(firn).json
    assert (result["rows"], result["failed_events"], result["commits"]) == (3, 1, 3)
    assert numbers(firn) == [1, 3, 5] and len(firn.failed_events()) == 1
    files = stored(firn.table)
    again = erase(firn).json
    assert (again["commits"], again["repeat"]) == (0, True) and stored(firn.table) == files
    assert again["erased_until"] == result["erased_until"]

    assert counts(firn.load(events, "--dry-run")) == (3, 1, 4)
    loading = firn.load([*events, visit(8, collector_tstamp=LATER)])
    assert counts(loading) == (4, 1, 4) and loading.json["events"] == 9
    assert "held back 4 events of erased people" in loading.stderr
    assert numbers(firn) == [1, 1, 3, 3, 5, 5, 8] and ANN not in str(firn.failed_events())
    returned = erase(firn).json
    assert (returned["rows"], returned["repeat"]) == (1, False)


@pytest.mark.parametrize("strategy", ["merge", "insert_overwrite"])
def test_a_restatement_leaves_the_person_out(firn, each_format, strategy):
    archive = Archive(firn)
    archive.add("day.tsv", [*visits(6), visit(6, BOB), visit(0)])
    archive.replay("--strategy", strategy)
    text = firn("erase", "--table", firn.table, "--column", "user_id", "--value", ANN).stdout
    assert "firn vacuum --retain 0 --force" in text and str(archive.path) in text
    result = archive.replay("--strategy", strategy, "--restate").json
    assert (result["erased"], result["failed"], result["shrunk"]) == (4, 0, [])
    assert numbers(firn) == [1, 3, 5, 6]


def test_a_retry_holds_back_failed_events_that_were_kept_elsewhere(firn):
    events = [with_user(n, {"id": n}, user_id=user) for n, user in enumerate([ANN, BOB])]
    firn.load([visit(3), *events], "--bad", "kept.jsonl", settings=LENIENT)
    assert "no row has the value of --value 1" in erase(firn).stderr
    firn.registry.add("com.acme/user/1-0-0", {"id": "integer"})
    result = retry(firn, "--bad", "kept.jsonl")
    assert (result["added"], result["erased"], numbers(firn)) == (1, 1, [1, 3])
    assert erase(firn, "--bad", "kept.jsonl").json["failed_events"] == 1
    assert sum(state(firn, "--bad", "kept.jsonl")) == 1


def test_an_event_without_a_time_of_its_own_stays_out(firn):
    firn.registry.add("com.acme/click/1-0-0", {"who": "string", "n": "integer"})
    events = [self_describing("com.acme/click/1-0-0", {"who": who}) for who in (ANN, BOB)]
    firn.load(events)
    assert erase(firn, column="unstruct_event_com_acme_click_1.who").json["rows"] == 1
    invalid = self_describing("com.acme/click/1-0-0", {"who": ANN, "n": "one"})
    assert counts(firn.load([*events, invalid])) == (1, 0, 2)


def test_a_nested_field_is_erased_from_its_recovery_columns_and_failed_events(firn, each_format):
    firn.registry.add("com.acme/user/1-0-0", {"userId": "integer", "age": "integer"})
    firn.registry.add("com.acme/user/1-0-1", {"userId": "string", "age": "integer"})
    firn.registry.add("com.acme/shop/1-0-0", {"userId": "integer"})
    theirs = [
        with_user(0, {"userId": 42}),
        with_user(1, {"userId": "42"}, "com.acme/user/1-0-1"),
        with_user(2, {"userId": 42, "age": "old"}),
        with_user(3, {"userId": 42}, geo_latitude="north"),
        with_user(4, {"userId": 42}).replace("}}]}", "}}"),
    ]
    others = [
        with_user(5, {"userId": 420, "age": 42}),
        with_user(6, {"userId": 42}, "com.acme/shop/1-0-0"),
        with_user(7, {"userId": 42}, "com.acme/shop/1-0-0", geo_latitude="north"),
        with_user(8, {"userId": 7, "age": 42}).replace("}}]}", "}}"),
    ]
    assert firn.load(theirs + others).json["recovery_columns"]
    result = erase(firn, "--value", 9, column=f"{USER}.user_id", value=42).json
    assert result["without_rows"] == ["--value 2"]
    assert (result["rows"], result["failed_events"], numbers(firn)) == (2, 3, [5, 6])
    assert counts(firn.load(theirs + others)) == (2, 2, 5)


def test_a_field_of_several_types_is_erased_although_it_is_stored_as_json(firn, each_format):
    firn.registry.add("com.acme/user/1-0-0", {"id": ["string", "integer"]})
    events = [with_user(n, {"id": value}) for n, value in enumerate([ANN, 42, "42", 'a"b', BOB])]
    firn.load(events)
    result = erase(firn, "--value", 42, "--value", 'a"b', column=f"{USER}.id").json
    assert (result["without_rows"], numbers(firn)) == ([], [4])
    assert counts(firn.load(events)) == (1, 0, 4)


def test_values_that_a_repair_moves_meanwhile_are_not_overlooked(firn, commit_fault):
    break_schema(firn.registry)
    firn.load([click(0, data("42")), click(1, data("7"))], *DELTA)
    fix_schema(firn.registry)
    words = ["--table", firn.table, "--column", f"{EVENT}.a", "--value", 42]
    deleting = f"{versions(firn.table)[-1] + 2:020}.json"
    paused = firn.start("erase", *words, env=commit_fault("pause-before", deleting))
    paused.wait_until_paused()
    repair(firn, "--cast")
    paused.send_signal(signal.SIGCONT)
    assert "run it again" in paused.wait(code=1).stderr
    firn("erase", *words)
    assert numbers(firn) == [1]


def test_kept_keys_are_named_as_a_place_of_copies(firn):
    firn.registry.add("com.acme/user/1-0-0", {"age": "integer"})
    firn.registry.add("com.acme/user/1-0-1", {"age": "integer", "id": "string"})
    events = [with_user(0, {"id": ANN}), with_user(1, {"id": ANN}, "com.acme/user/1-0-1")]
    firn.load(events, settings={"undeclaredKeys": "keep"})
    copies = erase(firn, column=f"{USER}.id").json["copies"]
    assert "undeclared_keys" in [copy["kind"] for copy in copies] and numbers(firn) == [0]
    repair(firn)
    assert erase(firn, column=f"{USER}.id").json["rows"] == 1


def test_additional_properties_are_named_as_a_copy(firn):
    others = {"additionalProperties": {"type": "string"}}
    firn.registry.add("com.acme/user/1-0-0", {"age": "integer"}, **others)
    firn.registry.add("com.acme/user/1-0-1", {"age": "integer", "id": "string"}, **others)
    firn.load([with_user(0, {"id": ANN}), with_user(1, {"id": ANN}, "com.acme/user/1-0-1")])
    copies = erase(firn, column=f"{USER}.id").json["copies"]
    assert "additional_properties" in [copy["kind"] for copy in copies] and numbers(firn) == [0]
    firn(
        "erase", "--table", firn.table, "--column", "event_id", "--value", *firn.column("event_id")
    )
    assert numbers(firn) == []


def test_failed_events_that_are_cut_or_shifted_are_found(firn):
    def ruined(user):
        click = json.dumps(self_describing("com.acme/click/1-0-0", {}, user_id=user))
        return [
            "stray\t" + visit(0, user),
            visit(0, user, page_url="x" * 3000),
            click[:-1],
            click,
        ]

    settings = LENIENT | {"decompression.maxBytesSinglePayload": 2000}
    assert counts(firn.load([visit(1), *ruined(ANN), *ruined(BOB)], settings=settings)) == (1, 8, 0)
    assert erase(firn, "--bad", firn.table / "_failed", "--dry-run").json["failed_events"] == 4
    erase(firn)
    assert len(firn.failed_events()) == 4 and ANN not in str(firn.failed_events())


def test_a_stored_line_that_was_cut_short_is_found(firn):
    firn.load([visit(1), broken(3), broken(2)], "--bad", "bad.jsonl", "--threads", 1)
    path = firn.folder / "bad.jsonl"
    path.write_text(path.read_text()[:-40])
    assert erase(firn, "--bad", path).json["failed_events"] == 1
    assert len(firn.failed_events(path)) == 1 and ANN not in path.read_text()


def test_failed_events_that_cannot_be_deleted_fail_the_command(firn):
    firn.load([visit(1), broken(2), broken(3)], "--bad", "bad.jsonl")
    (firn.folder / "bad.jsonl.gz").write_bytes(
        gzip.compress((firn.folder / "bad.jsonl").read_bytes())
    )
    result = erase(firn, "--bad", "bad.jsonl.gz", code=1)
    assert result.json["failed_events_kept"] == 1 and "is compressed" in result.stderr


def test_a_rollback_neither_restores_nor_forgets_the_person(firn, each_format):
    firn.load([visit(1)])
    firn.load(visits(2, 4))
    erase(firn)
    without, with_ann, remembered, *_ = [
        c["id"] for c in commits(firn) if c["operation"] in ("load", "erase")
    ]
    for words in ([with_ann], [with_ann, "--dry-run"], [remembered]):
        refusal = upkeep(firn, "rollback", "--to", *words, code=1).stderr
        assert "would bring back rows of an erased person" in refusal
    assert numbers(firn) == [1, 3]
    assert upkeep(firn, "rollback", "--to", without).json["commits"] == 1
    assert upkeep(firn, "rollback", "--to", without).json["commits"] == 0
    assert counts(firn.load(visits(2, 4))) == (1, 0, 1)


def test_a_branch_from_before_the_erasure_cannot_bring_the_person_back(firn):
    firn.load([visit(1)])
    firn.load([visit(2)], "--branch", "hers")
    firn.load([visit(3)], "--branch", "clean")
    copies = erase(firn).json["copies"]
    assert len([copy for copy in copies if copy["kind"] == "branch"]) == 2
    assert "erased person" in upkeep(firn, "publish", "--branch", "hers", code=1).stderr
    assert counts(firn.load(visits(4, 6), "--branch", "clean")) == (1, 0, 1)
    firn.load([visit(7)], "--branch", "newer")
    erase(firn, value="somebody")
    for branch in ("clean", "newer"):
        upkeep(firn, "publish", "--branch", branch)
    assert numbers(firn) == [1, 3, 5, 7]
    assert counts(firn.load([visit(0), visit(9, "somebody")])) == (0, 0, 2)


@pytest.mark.parametrize("command", ["load", "replay"])
def test_a_batch_in_flight_is_read_again(firn, each_format, commit_fault, command):
    firn.load([visit(1)])
    archive = Archive(firn)
    events = archive.add("day.tsv", visits(2, 6))
    loading = ["load", events, "--table", firn.table, "--iglu", firn.registry.path, "--json"]
    paused = firn.start(
        *(loading if command == "load" else archive.words()), env=commit_fault("pause-before")
    )
    paused.wait_until_paused()
    erase(firn)
    paused.send_signal(signal.SIGCONT)
    assert counts(paused.wait()) == (2, 0, 2) and numbers(firn) == [1, 3, 5]


def test_a_running_stream_reads_its_window_again(firn, kafka):
    topic, probe = kafka.create_topic(partitions=1), Probe()
    kafka.produce(topic, [*visits(4), broken(4), broken(5)])
    loader = firn.start_run(
        kafka, topic, settings=QUICK | LONG_WINDOW | probe.settings | {"inMemBatchBytes": "1 MiB"}
    )
    loader.wait_until(lambda: "events_received 6\n" in probe.get("/metrics")[1])
    erase(firn)
    # These fill the window, but not the next one, which must not wait for its hour either.
    kafka.produce(topic, [visit(6, page_url=url) for url in incompressible(800)])
    loader.wait_for_log("committed 2 rows and 1 failed events")
    loader.wait_until(lambda: "events_erased 0\n" not in probe.get("/metrics")[1])
    assert loader.stop().json["erased"] > 3
    assert numbers(firn) == [1, 3] and ANN not in str(firn.failed_events())


@pytest.mark.parametrize("fault", ["die-before", "die-after"])
def test_an_erasure_that_is_killed_is_finished_by_the_next(firn, each_format, commit_fault, fault):
    firn.load([*visits(4), broken(4)])
    erase(firn, env=commit_fault(fault), code=-signal.SIGKILL)
    assert erase(firn).json["rows"] == 2
    assert counts(firn.load(visits(2))) == (1, 0, 1) and not firn.failed_events()


def test_with_a_secret_the_table_alone_cannot_confirm_a_guess(firn):
    firn.load(visits(2))
    erase(firn, settings=SECRET)
    [record] = json.loads(lists(firn)[0].read_text())
    key = hmac.digest(record["salt"].encode(), SECRET["erasure.key"].encode(), "sha256")
    assert base64.b64decode(record["hashes"]) == hmac.digest(key, ANN.encode(), "sha256")[:16]
    assert "'erasure.key' is not set" in firn.load(visits(2), code=1).stderr
    assert "is another" in erase(firn, value=BOB, settings={"erasure.key": "x"}, code=1).stderr
    assert counts(firn.load(visits(2), settings=SECRET)) == (1, 0, 1)
    assert "horse" not in firn("settings", settings=SECRET).stdout


def test_check_finds_a_missing_secret(firn, kafka):
    firn.load(visits(2))
    erase(firn, settings=SECRET)
    words = ["--table", firn.table, "--iglu", firn.registry.path, "--brokers", kafka.brokers]
    words += ["--topic", kafka.create_topic()]
    assert "'erasure.key' is not set" in firn("check", *words, "--json", code=1).stdout
    assert "read the list of erased people" in firn("check", *words, settings=SECRET).stdout


def test_a_vacuum_warns_of_a_delta_log_that_it_may_not_cut(firn):
    firn.load(visits(2), *DELTA, settings=with_properties(enableExpiredLogCleanup="false"))
    erase(firn)
    assert "may hold values of erased people" in upkeep(firn, "vacuum", *EVERYTHING).stderr
    assert (firn.table / f"_delta_log/{0:020}.json").exists()


def test_a_vacuum_frees_no_version_that_another_engine_may_still_commit(firn):
    firn.load(visits(2), *DELTA)
    append_commit(firn.table)
    erase(firn)
    assert "could lose a commit" in upkeep(firn, "vacuum", *EVERYTHING).stderr
    assert versions(firn.table)[0] == 0
    alter(firn.table, properties={"firn.max-write-age-ms": "1"})
    assert "deleted the log" in upkeep(firn, "vacuum", *EVERYTHING).stderr
    assert not any(ANN in path.read_text() for path in commit_files(firn.table))
    assert numbers(firn) == [1]


def test_a_vacuum_spares_the_list_and_nothing_loads_without_it(firn, each_format):
    firn.load(visits(2))
    erase(firn)
    erase(firn, value="somebody")
    for path in lists(firn):
        backdate(path, 30)
    upkeep(firn, "vacuum", *EVERYTHING)
    [path] = lists(firn)
    assert counts(firn.load(visits(2))) == (1, 0, 1)
    for text, cause in [("[{}]", "is damaged"), ("", "is damaged"), ('[{"version":2}]', "upgrade")]:
        path.write_text(text)
        assert cause in firn.load(visits(2), code=1).stderr
    path.unlink()
    assert f"{path.name}', is missing" in firn.load(visits(2), code=1).stderr
    path.write_text("[]")
    erase(firn)
    assert counts(firn.load(visits(2))) == (1, 0, 1)


def test_a_file_of_values_is_read_as_people_save_it(firn):
    odd = 'o\'neil, "é"'
    firn.load([*visits(2), visit(2, odd), visit(3, "user_id")])
    path = firn.folder / "people.csv"
    text = f'User_ID\r\n {ANN} \r\n\r\n"o\'neil, ""é"""\r{ANN}'
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        path.write_bytes(text.encode(encoding))
        result = erase(firn, "--values", path, "--dry-run", value=BOB).json
        assert (result["values"], result["rows"]) == (3, 3)
    path.write_text(f"{BOB}\n\n{ANN}\u00a0\n")
    result = erase(firn, "--values", path.name, "--dry-run", value="nobody")
    assert result.json["without_rows"] == ["people.csv:3", "--value 1"]
    assert "no row has the values of people.csv:3, --value 1" in result.stderr
    for content, cause in [
        (f"{BOB}\r\n{ANN},2024".encode(), "people.csv:2: the line has a comma"),
        (text.encode("latin-1"), "people.csv:4: the value is not text in UTF-8"),
        (b"\n", "has no values"),
    ]:
        path.write_bytes(content)
        message = erase(firn, "--values", path, value=None, code=2).stderr
        assert cause in message and ANN not in message


def test_a_wrong_request_changes_nothing(firn):
    firn.load(visits(2))
    files = stored(firn.table)
    for how, cause in [
        ({"value": None}, "needs --column, and --value"),
        ({"column": "usr_id"}, "no column 'usr_id'"),
        ({"column": "geo_latitude", "value": 1}, "must hold text or integers"),
        ({"column": "txn_id", "value": "01"}, "plain digits"),
    ]:
        assert cause in erase(firn, code=2, **how).stderr
    assert stored(firn.table) == files


def test_the_stored_erasures_of_an_earlier_version_still_hold(firn, each_format):
    shutil.copytree(ROOT / "tests/fixtures/0.3.0/erasures" / each_format, firn.table)
    events = [visit(0), visit(3), visit(5), visit(6, collector_tstamp=LATER)]
    assert counts(firn.load(events, settings=SECRET)) == (2, 0, 2)
    assert numbers(firn) == [1, 5, 6]


def test_other_peoples_settled_events_stay_settled(firn, each_format):
    firn.load([visit(9), order(0, user_id=ANN), order(1, user_id=BOB)], settings=LENIENT)
    firn.registry.add(ORDER, {"n": "integer"})
    retry(firn)
    upkeep(firn, "delete", "--where", "txn_id = 1")
    erase(firn)
    assert state(firn) == (0, 1)
    assert retry(firn)["added"] == 0 and numbers(firn) == [9]
