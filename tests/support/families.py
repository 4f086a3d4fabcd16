"""A table with legacy, major-version and recovery columns, and what its view should hold."""

from support.events import enriched, self_describing

CLICK, CLICK_10 = "unstruct_event_com_acme_click_1", "unstruct_event_com_acme_click_10"
TAG = "contexts_com_acme_tag_1"
DIALECTS = ["bigquery", "duckdb", "snowflake", "spark", "trino"]


def struct(**properties):
    return {"type": "object", "properties": {k: {"type": v} for k, v in properties.items()}}


def array(items):
    return {"type": "array", "items": items}


def load_families(firn, registry, *words):
    """Every column gets its fields from one load, as the BigQuery emulator adds no nested ones."""
    small = {"type": "integer", "minimum": 0, "maximum": 99}
    first = {"n": small, "select": "string", "at": struct(x="integer")}
    first["items"] = array(struct(sku="string"))
    second = first | {"at": struct(x="integer", y="string")}
    second["items"] = array(struct(sku="string", count="integer"))
    registry.add("com.acme/click/1-0-0", first)
    registry.add("com.acme/click/1-0-1", second)
    registry.add("com.acme/click/1-0-2", {"n": "string", "at": struct(x="boolean", y="string")})
    registry.add("com.acme/click/10-0-0", {"n": "boolean"})
    registry.add("com.acme/tag/1-0-0", {"id": "integer"})
    registry.add("com.acme/tag/1-0-1", {"id": "integer", "ids": array({"type": "integer"})})
    registry.add("com.acme/tag/1-0-2", {"id": "string", "ids": array({"type": "string"})})

    def event(number, version, data, *tags):
        click = version and self_describing(f"com.acme/click/{version}", data)
        contexts = [self_describing(f"com.acme/tag/{v}", tag) for v, tag in tags]
        return enriched(click, contexts or None, txn_id=number)

    old = {"n": 1, "select": "a", "at": {"x": 1}, "items": [{"sku": "p"}, {"sku": "q"}]}
    new = {"n": 2, "at": {"x": 2, "y": "b"}, "items": [{"sku": "r", "count": 2}]}
    legacy = event(1, "1-0-0", old, ("1-0-0", {"id": 2}), ("1-0-0", {"id": 1}))
    firn.load([legacy], *words, settings={"legacyColumnMode": True})
    both = ("1-0-2", {"id": "z", "ids": ["y"]}), ("1-0-1", {"id": 3, "ids": [4]})
    broken = {"n": "three", "at": {"x": True, "y": "c"}}
    firn.load(
        [
            event(2, "1-0-1", new),
            event(3, "1-0-2", broken, *both),
            event(4, "10-0-0", {"n": True}),
            event(5, None, None),
        ]
    )


CONSOLIDATED = [
    {
        "txn_id": 1,
        CLICK: {"n": 1, "select": "a", "at": {"x": 1}, "items": [{"sku": "p"}, {"sku": "q"}]},
        TAG: [{"_schema_version": "1-0-0", "id": 2}, {"_schema_version": "1-0-0", "id": 1}],
    },
    {"txn_id": 2, CLICK: {"n": 2, "at": {"x": 2, "y": "b"}, "items": [{"sku": "r", "count": 2}]}},
    {
        "txn_id": 3,
        CLICK: {"n__string": "three", "at": {"x__boolean": True, "y": "c"}},
        TAG: [
            {"_schema_version": "1-0-1", "id": 3, "ids": [4]},
            {"_schema_version": "1-0-2", "id__string": "z", "ids__string_list": ["y"]},
        ],
    },
    {"txn_id": 4, CLICK_10: {"n": True}},
    {"txn_id": 5},
]


def filled(value, absent=(None,)):
    """Without the fields that hold nothing."""
    if isinstance(value, list):
        return [filled(item, absent) for item in value]
    if isinstance(value, dict):
        return {key: filled(item, absent) for key, item in value.items() if item not in absent}
    return value


def assert_consolidated(rows, absent=(None,)):
    families = [name for name in rows[0] if "com_acme" in name]
    assert sorted(families) == [TAG, CLICK, CLICK_10]
    assert {"app_id", "true_tstamp", "load_tstamp"} <= rows[0].keys()
    chosen = [{name: row[name] for name in ("txn_id", *families)} for row in rows]
    assert sorted(filled(chosen, absent), key=lambda row: row["txn_id"]) == CONSOLIDATED
