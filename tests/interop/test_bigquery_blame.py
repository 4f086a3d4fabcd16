"""An event fails only for a cause that is known to be its own."""

import pytest

from support.bigquery.faults import ApiError, RpcError, lose_request, refuse
from support.bigquery.write_paths import BAD, EXACTLY_ONCE
from support.events import enriched
from support.ticks import COLUMN, tick, ticks

pytest_plugins = ["support.bigquery.fixtures"]
pytestmark = pytest.mark.usefixtures("tick_schema")

ROW_ERRORS = "Errors found while processing rows"
EARLY = "Value 1 for field load_tstamp of the destination table t is outside the allowed bounds."


def invalid(message, **more):
    return RpcError("INVALID_ARGUMENT", message, **more)


NO_ROWS_FAULT = {
    "stream name": invalid("Invalid stream name"),
    "routing": invalid("Cannot route on empty project id ''", in_reply=True),
    "words in a name": invalid("Invalid name. Entity: tables/value is out of range/streams/s"),
    "a small row is too large": invalid("AppendRows request too large: 900 limit 10"),
    "a row that was not sent": invalid(ROW_ERRORS, row_errors=[(99, "Bad")], in_reply=True),
    "rows of a server error": RpcError("INTERNAL", "Oops", row_errors=[(0, "Bad")], in_reply=True),
    "the loader's clock": invalid(EARLY),
    "every stream is misplaced": RpcError("OUT_OF_RANGE", "Out of range"),
}


def with_n(mode):
    return {"name": COLUMN, "type": "RECORD", "fields": [
        {"name": "m", "type": "INTEGER"},
        {"name": "n", "type": "INTEGER", "mode": mode},
    ]}  # fmt: skip


def app_id(length):
    return {"name": "app_id", "type": "STRING", "maxLength": str(length)}


def change_unknown_to_appends(fake, before, after):
    """Another process changes a column. Firn's own new columns are known at once."""
    fake.target.create([before])
    fake.table.hold_back_changes()
    fake.table.patch({"schema": {"fields": [after]}})

    def show_new_columns(call):
        held, reply = fake.table.streaming_fields, call()
        held += fake.table.fields[len(held) :]
        return reply

    fake.faults.always["tables.patch"] = show_new_columns


def assert_held_until_known(firn, fake, write_paths, event):
    write_paths.send([event])
    loader = write_paths.start()
    loader.wait_until(lambda: fake.faults.calls["AppendRows"] >= 2 or firn.failed_events(BAD))
    fake.table.make_changes_known()
    loader.wait_until(lambda: fake.table.rows or firn.failed_events(BAD))
    loader.stop()
    assert (fake.column("txn_id"), firn.failed_events(BAD)) == ([1], [])


@pytest.mark.parametrize("case", NO_ROWS_FAULT)
def test_an_error_of_no_row_fails_no_event_and_moves_no_offset(
    firn, fake, broker, write_paths, case
):
    fake.faults.always["AppendRows"] = refuse(NO_ROWS_FAULT[case])
    group = f"of-{write_paths.topic}"
    settings = {"input.consumerConf.group.id": group, "retries.transientErrors.attempts": 3}
    write_paths.run_exactly_once(ticks(3), settings=settings, code=1)
    assert firn.failed_events(BAD) == []
    assert broker.group_offsets(group, write_paths.topic) == {0: 0}


def test_a_stream_outlasts_an_invalid_argument_of_no_row(firn, fake, write_paths):
    fake.faults.add("AppendRows", *[refuse(NO_ROWS_FAULT["stream name"])] * 3)
    write_paths.send(ticks(2))
    loader = write_paths.start()
    loader.wait_for_log("failed events in")
    assert "Invalid stream name" in loader.stop().stderr
    assert (fake.column("txn_id"), firn.failed_events(BAD)) == ([0, 1], [])


@pytest.mark.parametrize("call", ["AppendRows", "CreateWriteStream"])
def test_a_failed_precondition_is_retried(fake, write_paths, call):
    fake.faults.add(call, refuse(RpcError("FAILED_PRECONDITION", "Precondition check failed.")))
    write_paths.run_exactly_once(ticks(3))
    assert fake.column("txn_id") == [0, 1, 2]


def test_already_exists_without_an_offset_does_not_count_as_written(fake, write_paths):
    fake.faults.add("AppendRows", lose_request, refuse(RpcError("ALREADY_EXISTS", "Duplicate")))
    write_paths.run_exactly_once(ticks(3))
    assert fake.column("txn_id") == [0, 1, 2]


def test_a_stream_is_not_taken_over_until_it_is_known_to_be_finalized(fake, write_paths):
    write_paths.run_exactly_once([tick(0)])
    [first] = fake.write_api.streams.values()
    fake.faults.add("FinalizeWriteStream", refuse(RpcError("OUT_OF_RANGE", "Out of range")))
    write_paths.run_exactly_once([tick(1)])
    assert first.is_finalized


def test_a_row_too_large_for_the_server_fails_alone(firn, fake, write_paths):
    fake.limits.request_bytes = 20_000
    write_paths.run([tick(0), tick(1, useragent="x" * 30_000), tick(2)])
    assert (fake.column("txn_id"), len(firn.failed_events(BAD))) == ([0, 2], 1)


def test_a_field_that_was_required_stays_in_the_descriptor(firn, fake, write_paths):
    fake.target.create([with_n("REQUIRED")])
    write_paths.run([tick(1, data={})], settings=EXACTLY_ONCE)
    [stream] = fake.write_api.streams.values()
    [record] = stream.connection.descriptor.nested_type
    assert [field.name for field in record.field] == ["n"]


def test_rows_wait_while_the_descriptor_lacks_a_field_that_was_relaxed(firn, fake, write_paths):
    change_unknown_to_appends(fake, with_n("REQUIRED"), with_n("NULLABLE"))
    assert_held_until_known(firn, fake, write_paths, tick(1, data={}))


def test_rows_wait_for_a_field_that_another_process_relaxed(firn, fake, write_paths):
    change_unknown_to_appends(fake, with_n("REQUIRED"), with_n("NULLABLE"))
    write_paths.send([tick(0), tick(1, data={})])
    loader = write_paths.start()
    loader.wait_until(lambda: fake.faults.calls["AppendRows"] >= 2)
    fake.table.make_changes_known()
    loader.wait_for_log("failed events in")
    assert (fake.column("txn_id"), firn.failed_events(BAD)) == ([0, 1], [])


def test_rows_wait_for_a_column_that_was_widened(firn, fake, write_paths):
    change_unknown_to_appends(fake, app_id(5), app_id(50))
    assert_held_until_known(firn, fake, write_paths, tick(1, app_id="over five"))


def test_a_refused_row_fails_at_once_if_the_schema_has_long_been_the_same(firn, fake, write_paths):
    fake.target.create([with_n("NULLABLE")])
    fake.table.resource["lastModifiedTime"] = "1700000000000"
    odd = refuse(invalid(ROW_ERRORS, row_errors=[(0, "A new kind of flaw")], in_reply=True))

    def relabel_and_refuse(call):
        fake.table.patch({"labels": {"team": "data"}})
        odd(call)

    fake.faults.add("AppendRows", relabel_and_refuse)
    write_paths.run(ticks(2))
    assert (fake.column("txn_id"), len(firn.failed_events(BAD))) == ([1], 1)


def test_a_value_that_the_table_still_forbids_fails_just_after_a_change(firn, fake, write_paths):
    change_unknown_to_appends(fake, app_id(4), app_id(5))
    fake.table.make_changes_known()
    write_paths.run([tick(0, app_id="fine"), tick(1, app_id="over five")])
    assert (fake.column("txn_id"), len(firn.failed_events(BAD))) == ([0], 1)


def test_the_column_cap_is_not_blamed_for_a_change_that_adds_nothing(firn, fake):
    fake.target.create([with_n("REQUIRED")])
    firn.load([enriched(txn_id=0)])
    fake.faults.always["tables.patch"] = refuse(ApiError("invalid", "Too many fields"))
    refused = firn.load([tick(1, data={}), tick(2)], "--bad", f"{BAD}/", code=1)
    assert "cannot alter" in refused.stderr
    assert (fake.column("txn_id"), firn.failed_events(BAD)) == ([0], [])
