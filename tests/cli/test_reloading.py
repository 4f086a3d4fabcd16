"""Loading failed events again gives each event once, whoever wrapped it and however large it is."""

import gzip
import json
import struct

import pytest

from support.events import enriched, self_describing, uri
from support.ticks import loaded

KEY = "com.acme/order/1-0-0"
ORDER = self_describing(KEY, {"n": 1})
VENDOR = "com.snowplowanalytics.snowplow.badrows"
LENIENT = {"exitOnMissingIgluSchema": False}


def reload(firn, registry):
    registry.add(KEY, {"n": "integer"})
    summary = firn.load(firn.table / "_failed").json
    return summary["loaded"], summary["repeats"]


def test_each_committed_load_of_a_file_has_its_own_failed_events(firn, registry, each_format):
    source = firn.write([enriched(), ORDER, ORDER])
    for _ in range(3):
        firn.load(source)
    assert reload(firn, registry) == (6, 0)


@pytest.mark.parametrize("source", ["export.jsonl", "-"])
def test_each_new_file_under_one_path_has_its_own_failed_events(firn, registry, source):
    text = f"{json.dumps(ORDER)}\n" * 10
    for _ in range(5):
        (firn.folder / "export.jsonl").write_text(text)
        firn.load(source, stdin=text, code=1)
    assert reload(firn, registry) == (50, 0)


def test_the_retry_of_a_load_repeats_no_failed_event(firn, registry, each_format):
    registry.add("com.acme/new/1-0-0", {"n": "integer"})
    source = firn.write([enriched(), ORDER])
    firn.load(source, "--max-failed", 0, code=1)
    firn.load([self_describing("com.acme/new/1-0-0", {"n": 1})])
    firn.load(source)
    assert reload(firn, registry) == (1, 1)


def test_an_event_just_within_the_default_limit_loads_again(firn, registry):
    large = enriched(ORDER, page_title='"' * 1_000_000 + "x" * 8_200_000)
    firn.load([large], settings=LENIENT, code=1)
    assert reload(firn, registry) == (1, 0)


@pytest.mark.parametrize("way", ["file", "gzip", "pretty", "message", "batch"])
def test_the_limit_allows_for_a_wrapper_six_times_the_size(firn, registry, kafka, way):
    firn.settings["decompression.maxBytesSinglePayload"] = 50_000
    title = "\x01" * 49_000
    firn.load([enriched(ORDER, page_title=title)], settings=LENIENT, code=1)
    [failed] = firn.failed_events()
    line = json.dumps(failed, indent=2 if way == "pretty" else None).encode()
    assert len(line) > 290_000
    registry.add(KEY, {"n": "integer"})
    if way in ("message", "batch"):
        topic = kafka.create_topic()
        batch = gzip.compress(struct.pack(">BBI", 1, 1, len(line)) + line)
        kafka.produce(topic, [batch if way == "batch" else line])
        firn.run(kafka, topic)
    else:
        (firn.folder / "failed").write_bytes(gzip.compress(line) if way == "gzip" else line)
        firn.load("failed")
    assert firn.column("page_title") == [title]


def bad_row(kind, payload):
    return self_describing(f"{VENDOR}/{kind}/1-0-0", {"failure": {}, "payload": payload})


def test_a_bad_row_of_another_kind_gives_the_event_inside(firn):
    fields = {"event_id": enriched().split("\t")[6], "v_collector": "c", "v_etl": "e", "txn_id": 0}
    fields["collector_tstamp"] = "2026-01-01T10:00:00Z"
    rows = [
        bad_row("loader_recovery_error", json.dumps(fields)),
        bad_row("generic_error", enriched(txn_id=1)),
        bad_row("event_forwarding_error", enriched(txn_id=2)),
        bad_row("recovery_error", bad_row("generic_error", enriched(txn_id=3))),
    ]
    firn.load(rows)
    assert loaded(firn) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("kind", "payload"),
    [
        ("schema_violations", {"raw": {}, "enriched": {}}),
        ("collector_payload_format_violation", "CwBkAAAA"),
        ("generic_error", "some words"),
        ("loader_recovery_error", '{"cut": '),
    ],
)
def test_a_bad_row_without_an_event_fails_whole_and_names_its_kind(firn, registry, kind, payload):
    registry.add(f"{VENDOR}/{kind}/1-0-0", {"failure": "object"})
    [failure] = firn.load([bad_row(kind, payload)], code=1).json["failures"]
    assert f"'{kind}'" in failure["cause"]
    [failed] = firn.failed_events()
    assert json.loads(failed["data"]["payload"]) == bad_row(kind, payload)


def test_with_a_schema_a_bad_row_is_loaded_as_data(firn, registry):
    row = bad_row("generic_error", "some words")
    registry.add(f"{VENDOR}/generic_error/1-0-0", {"payload": "string"})
    registry.add(KEY, {"schema": "string"})
    firn.load([row], "--schema", row["schema"])
    firn.load([row], "--schema", uri(KEY), "--table", "whole")
    column = f"unstruct_event_{VENDOR.replace('.', '_')}_generic_error_1"
    assert firn.column(column) == [{"payload": "some words"}]
    whole = firn.column("unstruct_event_com_acme_order_1", "--table", "whole")
    assert whole == [{"schema": row["schema"]}]
