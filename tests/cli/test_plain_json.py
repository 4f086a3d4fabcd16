"""A start without Iglu: --schema FILE and --schema-field."""

import json

import pytest

ORDER = {"properties": {"n": {"$ref": "#/$defs/n"}}, "$defs": {"n": {"type": "integer"}}}
COLUMN = "unstruct_event_local_order_1"


def write_schema(firn, name, schema=ORDER):
    path = firn.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(schema if isinstance(schema, str) else json.dumps(schema))
    return name


def load(firn, events, schema, *words, **how):
    words = ["--schema", schema, "--table", firn.table, "--json", *words]
    return firn("load", firn.write(events), *words, **how)


def test_a_file_implies_the_full_mapping_and_is_validated(firn):
    result = load(firn, [{"n": 1, "more": 2}, {"n": "x"}], write_schema(firn, "order.json")).json
    assert (result["loaded"], result["failed"]) == (1, 1)
    [row] = firn.scan()
    assert row[COLUMN] == {"n": 1}
    assert json.loads(row["undeclared_keys"])[0]["path"] == "/more"
    assert (row["event_vendor"], row["event_name"]) == ("local", "order")


@pytest.mark.parametrize("how", ["setting", "table"])
def test_a_setting_or_an_existing_table_wins(firn, registry, how):
    if how == "table":
        firn.load([{"a": 1}], "--schema", registry.add("com.acme/a/1-0-0", {"a": "integer"}))
    words = ["--set", "schemaMapping=snowplow"] if how == "setting" else []
    schema = write_schema(firn, "order.json", ORDER | {"type": "object"})
    load(firn, [{"n": 1}], schema, *words)
    assert {"n": "1"} in firn.column(COLUMN)


SELF = {"self": {"vendor": "com.acme", "name": "own", "format": "jsonschema", "version": "2-0-0"}}


@pytest.mark.parametrize(
    "name, more, column",
    [
        ("a/b/order.schema.json", {}, "local_order_1"),
        ("schemas/shop/Order v2.json", {}, "local_shop_order_v2_1"),
        ("注文.json", {}, "local_e6b3a8e69687_1"),
        ("any.json", SELF, "com_acme_own_2"),
        ("com.acme/placed/jsonschema/3-0-0", SELF, "com_acme_placed_3"),
    ],
)
def test_the_column_s_name(firn, name, more, column):
    result = load(firn, [{"n": 1}], write_schema(firn, name, ORDER | more)).json
    assert f"unstruct_event_{column}" in result["columns_added"]
    shown = firn("columns", f"./{name}").stdout
    assert f"unstruct_event_{column}\n" in shown and "struct<n: int64>" in shown


@pytest.mark.parametrize(
    "text, says",
    [('{"type": "object",}', "line 1, column 19"), ("[]", "an array, not an object")],
)
def test_a_file_that_is_no_schema_makes_no_table(firn, text, says):
    assert says in load(firn, [{}], write_schema(firn, "order.json", text), code=2).stderr
    assert "a folder" in load(firn, [{}], ".", code=2).stderr
    assert not firn.table.exists()


@pytest.mark.parametrize("flaw", ['"$ref": "gone.json"', '"type": "text"', '"pattern": "("'])
def test_a_flawed_file_stops_the_load_at_its_start(firn, flaw):
    schema = write_schema(firn, "order.json", '{"properties": {"n": {\n' + flaw + "}}}")
    said = load(firn, [{"n": 1}], schema, code=2).stderr
    assert "cannot use the schema 'order.json'" in said and "line 2" in said
    assert not firn.failed_events()
    if "$ref" not in flaw:
        assert load(firn, [{"n": 1}], schema, "--set", "validation=none").json["loaded"] == 1


def test_an_edited_file_adds_fields_and_heals_failed_events(firn):
    schema = write_schema(firn, "order.json", ORDER | {"additionalProperties": False})
    assert load(firn, [{"n": 1}, {"n": 2, "m": "x"}], schema).json["failed"] == 1
    write_schema(firn, schema, {"properties": {"n": {"type": "integer"}, "m": {"type": "string"}}})
    firn("failed", "--retry", "--schema", schema, "--table", firn.table)
    firn("repair", "--schema", schema, "--table", firn.table)
    rows = sorted(firn.column(COLUMN), key=lambda order: order["n"])
    assert rows == [{"n": 1, "m": None}, {"n": 2, "m": "x"}]


def test_broken_json_fails_as_such_and_failed_events_are_unwrapped(firn):
    schema = write_schema(firn, "order.json")
    events = ['{"n": 1, "more": tru}', {"n": "x"}, {"n": 2}]
    causes = [one["cause"] for one in load(firn, events, schema).json["failures"]]
    assert sum(cause.startswith("the JSON is broken") for cause in causes) == 1
    write_schema(firn, schema, {"properties": {"n": {}}})
    firn.table, failed = firn.folder / "other", firn.failed_events()
    result = load(firn, [json.dumps(one).replace("/", "\\/") for one in failed], schema).json
    assert (result["loaded"], result["failed"]) == (1, 1)
    assert firn.column(COLUMN) == [{"n": '"x"'}]


def test_each_event_names_its_schema(firn, registry):
    a, b = (registry.add(f"com.acme/{name}/1-0-0", {"n": "integer"}) for name in "ab")
    url = "https://registry.invalid/schemas/" + b.removeprefix("iglu:")
    events = [{"meta": {"is": name}, "n": n} for n, name in enumerate([a, url, None, "a", 7])]
    result = firn.load(events, "--schema-field", "$.meta.is").json
    assert firn.column("event_name") == ["a", "b"]
    assert firn.column("unstruct_event_com_acme_b_1") == [None, {"n": 1}]
    causes = {failure["cause"]: failure["count"] for failure in result["failures"]}
    assert sorted((count, "no value" in cause) for cause, count in causes.items()) == [
        (1, True),
        (2, False),
    ]
    words = ["--schema-field", "meta.is", "--schema", a, "--iglu", registry.path]
    firn("failed", "--retry", *words, "--table", firn.table, code=None)
    assert {"n": 2} in firn.column("unstruct_event_com_acme_a_1")
    assert len(firn.scan()) == 3


def test_a_cloud_event_gives_its_data_id_and_time(firn, registry):
    key = registry.add("com.acme/a/1-0-0", {"n": "integer"}, additionalProperties=False)
    head = {"specversion": "1.0", "id": "1", "dataschema": key, "time": "2026-01-31T06:00:00+01:00"}
    events = [head | {"source": source, "data": {"n": 1}} for source in "xxy"]
    result = firn.load([*events, head | {"data_base64": ""}], "--schema-field", "dataschema").json
    assert "data_base64" in result["failures"][0]["cause"]
    assert result["dropped_keys"] == {"event": 3}
    assert firn.column("unstruct_event_com_acme_a_1") == [{"n": 1}] * 3
    assert set(firn.column("collector_tstamp")) == {"2026-01-31T05:00:00Z"}
    first, second, third = firn.column("event_id")
    assert first == second != third

    firn.table = firn.folder / "replayed"
    words = ["--schema-field", "dataschema", "--iglu", registry.path, "--table", firn.table]
    firn("replay", firn.write(events), "--from", "2026-01-31", "--to", "2026-02-01", *words)
    assert sorted(firn.column("event_id")) == sorted([first, third])


def test_an_integer_that_a_double_would_round_is_kept(firn):
    schema = write_schema(firn, "order.json", {"properties": {"n": {"type": "number"}}})
    ids, doubles = [2**53 + 1, -1234567890123456789], [2**53, 12345678901234567000, 0.1 + 0.2]
    load(firn, [{"n": n} for n in ids + doubles], schema)
    firn("repair", "--schema", schema, "--table", firn.table)
    assert [order["n"] for order in firn.column(COLUMN)] == [None, None, *map(float, doubles)]
    assert [json.loads(kept)[0]["value"] for kept in firn.column("undeclared_keys")[:2]] == ids


def test_each_message_keeps_its_own_id_and_time(firn, kafka):
    topic, schema = kafka.create_topic(), write_schema(firn, "order.json")
    events = [{"n": 1}, {"n": 2}, {"n": "x"}, '{"n": 3', {"n": 4}]
    for second in (1, 2, 1):
        kafka.produce(topic, events, timestamp_ms=1000 * second)
    assert firn.run(kafka, topic, "--schema", schema, "--threads", 1).json["failed"] == 6
    rows = firn.scan()
    assert len({row["event_id"] for row in rows}) == 9
    assert [(row["collector_tstamp"][:19], row[COLUMN]["n"]) for row in rows] == [
        (f"1970-01-01T00:00:0{second}", n) for second in (1, 2, 1) for n in (1, 2, 4)
    ]


def test_a_double_is_read_by_json_s_grammar_at_any_length(firn):
    good = ["0", "-0.5", "10.25", "1.5e3", "0.1234567890123", "0.12345678901234", "1" * 15 + ".5"]
    broken = ["01.5", "-01", "00", "1.", "-", ".5", "-.5", "1.5.5", "+1", "1.e3"]
    schema = write_schema(firn, "order.json", {"properties": {"n": {"type": "number"}}})
    events = [f'{{"n":{text}}}' for text in good + broken]
    result = load(firn, events, schema, "--set", "validation=none").json
    assert result["failed"] == len(broken)
    assert firn.column(COLUMN) == [{"n": float(text)} for text in good]
