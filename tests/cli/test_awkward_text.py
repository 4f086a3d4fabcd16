"""Text from events, schemas and archives stays text, wherever it goes."""

import json
import os
import re

from support import delta
from support.events import self_describing
from support.families import DIALECTS
from support.replays import Archive, at, day, event
from support.ticks import metadata
from support.upkeep import stored, upkeep

KEY = "com.acme/thing/1-0-0"
COLUMN = "unstruct_event_com_acme_thing_1"
TEXTS = [
    "../../up",
    "/root",
    "a'; DROP TABLE t; --",
    'b"`\\',
    "c\nerror: forged\r",
    "d\x1b[2J\x7f\u2028",
    "e\0after",
    "f%2F%s%n{{x}}${y}",
    "__HIVE_DEFAULT_PARTITION__",
]
OWN_PATH = r"(data|metadata|_delta_log(/\.firn)?|_failed|_firn/ledger)/[\w.-]+"


def assert_plain(*results):
    for text in (text for result in results for text in (result.stdout, result.stderr)):
        assert not re.search(r"[\x00-\x09\x0b-\x1f]|^error: forged", text, re.MULTILINE), text


def assert_only_own_paths(firn):
    assert all(re.fullmatch(OWN_PATH, path) for path in stored(firn.table))
    assert not (firn.folder / "up").exists() and not (firn.folder.parent / "up").exists()


def test_partition_values(firn, registry, each_format):
    registry.add(KEY, {"n": "integer"})
    firn.settings |= delta.with_properties(checkpointInterval=2)
    events = [
        self_describing(KEY, {"n": n}, app_id=text, user_id=text, txn_id=n, collector_tstamp=at(1))
        for n, text in enumerate(TEXTS)
    ]
    archive = Archive(firn, "--partition-by", "app_id")
    archive.add("a", map(json.dumps, events))
    said = [archive.replay("--unique-key", "user_id"), firn.load(events)]
    said += [upkeep(firn, "optimize"), firn("describe", "--table", firn.table)]

    assert firn.describe()["files"] == len(TEXTS)
    rows = firn.scan(columns=["app_id", "user_id"])
    assert sorted(tuple(row.values()) for row in rows) == sorted([(t, t) for t in TEXTS] * 2)
    assert archive.replay("--unique-key", "user_id", "--restate").json["removed"] == len(rows)
    if each_format == "delta":
        assert delta.checkpoints(firn.table)
        assert {add["partitionValues"]["app_id"] for add in delta.actions(firn.table, "add")} == {
            *TEXTS
        }
    assert_plain(*said)
    assert_only_own_paths(firn)


def test_property_names_and_descriptions(firn, registry, each_format):
    registry.add(
        KEY,
        {text: {"type": "integer", "description": text} for text in TEXTS},
        description="".join(TEXTS),
    )
    good = {text: n for n, text in enumerate(TEXTS)}
    events = [good, *({text: text} for text in TEXTS), {f"x{text}": 1 for text in TEXTS}]
    path = firn.write(self_describing(KEY, data) for data in events)
    table, iglu = ["--table", firn.table], ["--iglu", registry.path]
    said = [firn("load", path, *table, *iglu, "--format", each_format)]
    said += [
        firn("describe", *table),
        firn("columns", "iglu:com.acme/thing/jsonschema/1-0-0", *iglu),
    ]
    views = [firn("view", *table, "--dialect", it) for it in DIALECTS]

    row = firn.column(COLUMN)[0]
    assert sorted(row.values()) == [*range(len(TEXTS))]
    assert all(re.fullmatch("[a-z0-9_]+", name) for name in row)
    assert len(firn.failed_events()) == len(TEXTS)
    assert COLUMN in json.dumps(metadata(firn.table) or delta.schema_fields(firn.table))
    assert not any(text in view.stdout for view in views for text in TEXTS)
    assert_plain(*said, *views)
    assert_only_own_paths(firn)


def test_schema_keys_reach_no_registry(firn, http_registry):
    parts = [*TEXTS, "..", ".", "a?b", "a#b"]
    forms = [
        "{}/n/jsonschema/1-0-0",
        "v/{}/jsonschema/1-0-0",
        "v/n/{}/1-0-0",
        "v/n/jsonschema/1-0-0{}",
    ]
    events = [
        {"schema": "iglu:" + form.format(part), "data": {}}
        for form in forms
        for part in parts
        if not part.isidentifier()
    ]
    result = firn(
        "load", firn.write(events), "--table", firn.table, "--iglu", http_registry.url, code=1
    )
    assert [json.loads(it["data"]["payload"]) for it in firn.failed_events()] == events
    assert not http_registry.requests
    assert_plain(result)
    assert_only_own_paths(firn)


def test_names_of_archive_files(firn, each_format):
    archive = Archive(firn)
    names = ["x" + re.sub("[/\0]", "", text) for text in TEXTS] + [
        os.fsdecode(b"\xfe"),
        os.fsdecode(b"\xff"),
    ]
    archive.path = archive.path.rename(firn.folder / "a'\"\n\x1b")
    for number, name in enumerate(names):
        archive.add(name, [event(number, 1), "broken"])
    words = [word for word in archive.words("--strategy", "append") if word != "--json"]
    said = [firn(*words), firn("intervals", "--table", firn.table)]

    assert archive.replay("--strategy", "append").json["events"] == 0
    assert archive.intervals()["loaded"] == [[day(0), day(3)]]
    assert sorted(firn.column("txn_id")) == [*range(len(names))]
    assert len(firn.failed_events()) == len(names)
    assert_plain(*said)
    assert_only_own_paths(firn)
