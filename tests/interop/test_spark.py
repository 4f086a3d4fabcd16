"""Firn and Spark take turns at one table. Statements are dear, so each test tells a long story."""

import json
import random
from datetime import UTC, datetime

import pytest

from support.events import FIELD_DEFINITIONS, event_id
from support.status import said, status
from support.ticks import COLUMN, QUICK, TICK, loaded, tick, ticks

TIMES = ["load_tstamp", "collector_tstamp", "derived_tstamp", "dvce_created_tstamp"]
NAMES = ["page_view", "é/ =%:", None]
VACUUM = ["vacuum", "--retain", "0", "--force"]


@pytest.fixture(autouse=True)
def quick(firn, tick_schema):
    firn.settings |= QUICK


def properties(pairs):
    return "TBLPROPERTIES (" + ", ".join(f"'{key}'='{v}'" for key, v in pairs.items()) + ")"


class Shared:
    """Spark's side of a table."""

    def __init__(self, spark, name):
        self.spark, self.name = spark, name

    def sql(self, statement):
        return self.spark.sql(statement.replace("TABLE_NAME", self.name))

    def rows(self, columns, where="true"):
        rows = self.sql(f"SELECT txn_id, {columns} FROM TABLE_NAME WHERE {where}")
        return sorted(tuple(row.values()) for row in rows)

    def numbers(self):
        return [number for number, _ in self.rows("0")]


class Iceberg(Shared):
    format = "iceberg"
    soft_deletes = {"write.delete.mode": "merge-on-read"}

    def create_as_lake_loader(self, columns):
        chosen = self.soft_deletes | {f"write.metadata.metrics.column.{c}": "full" for c in TIMES}
        chosen["write.metadata.metrics.default"] = "none"
        chosen["write.metadata.compression-codec"] = "gzip"
        chosen["write.object-storage.enabled"] = "true"
        self.sql(f"""CREATE TABLE TABLE_NAME ({columns}) USING iceberg
            PARTITIONED BY (date(load_tstamp), event_name) {properties(chosen)}""")

    def call(self, procedure, arguments):
        catalog = self.name.split(".")[0]
        return self.sql(f"CALL {catalog}.system.{procedure}(table => 'TABLE_NAME', {arguments})")

    def compact(self):
        [done] = self.call("rewrite_data_files", "options => map('rewrite-all', 'true')")
        assert done["rewritten_data_files_count"] > done["added_data_files_count"]

    def go_back_to(self, commit):
        self.call("rollback_to_snapshot", f"snapshot_id => {commit}")


class Delta(Shared):
    format = "delta"
    soft_deletes = {"delta.enableDeletionVectors": "true"}

    def create_as_lake_loader(self, columns):
        chosen = self.soft_deletes | {"delta.dataSkippingStatsColumns": ",".join(TIMES)}
        chosen["delta.checkpointInterval"] = 4
        self.sql(f"""CREATE TABLE TABLE_NAME
            ({columns}, date_load_tstamp DATE GENERATED ALWAYS AS (CAST(load_tstamp AS DATE)))
            USING delta PARTITIONED BY (date_load_tstamp, event_name) {properties(chosen)}""")

    def compact(self):
        [done] = self.sql("OPTIMIZE TABLE_NAME")
        assert done["metrics"]["numFilesRemoved"] > done["metrics"]["numFilesAdded"]

    def go_back_to(self, commit):
        self.sql(f"RESTORE TABLE TABLE_NAME TO VERSION AS OF {commit}")


@pytest.fixture
def iceberg(spark, firn):
    return Iceberg(spark, spark.iceberg(firn.table))


@pytest.fixture
def delta(spark, firn):
    return Delta(spark, spark.delta(firn.table))


@pytest.fixture
def rest(spark, catalog):
    name = spark.catalog({"type": "rest", "uri": catalog.url})
    return Iceberg(spark, f"{name}.snowplow.events")


def atomic_columns():
    return ", ".join(
        f"{field['name']} {field['type'].replace('int32', 'int')}"
        + (" NOT NULL" if field["required"] == "yes" else "")
        for field in [
            *FIELD_DEFINITIONS,
            {"name": "load_tstamp", "type": "timestamp", "required": ""},
        ]
        if field["type"] != "entities"
    )


def named(*bounds):
    return [tick(n, event_name=NAMES[n % len(NAMES)]) for n in range(*bounds)]


@pytest.mark.parametrize("kind", ["iceberg", "delta"])
def test_firn_takes_over_a_table_of_lake_loaders_layout(request, firn, registry, kind):
    table = request.getfixturevalue(kind)
    today = datetime.now(UTC).date()
    table.create_as_lake_loader(atomic_columns())
    firn.load(named(12))

    table.sql("ALTER TABLE TABLE_NAME ADD COLUMNS (theirs MAP<STRING, ARRAY<INT>>)")
    table.sql(f"""INSERT INTO TABLE_NAME (txn_id, event_id, collector_tstamp, v_collector, v_etl,
        load_tstamp, event_name, theirs) VALUES
        (100, '{event_id(100)}', now(), 'c', 'e', now(), 'page_view', map('k', array(1, null)))""")
    table.sql("DELETE FROM TABLE_NAME WHERE txn_id IN (0, 4, 5)")
    registry.add(f"{TICK}/1-0-1", {"n": "integer", "more": "string"})
    firn.load([*named(12, 15), tick(15, "1-0-1", {"n": 15, "more": "x"})])
    kept = [n for n in range(16) if n not in (0, 4, 5)]
    assert loaded(firn) == [*kept, 100]
    assert firn.describe()["delete_files"] > 0

    firn("optimize", "--table", firn.table)
    firn(*VACUUM, "--table", firn.table)
    assert firn.describe()["delete_files"] == 0
    assert table.rows(f"event_name, {COLUMN}, theirs", f"load_tstamp >= '{today}'") == [
        *[(n, NAMES[n % 3], {"n": n, "more": None}, None) for n in kept[:-1]],
        (15, None, {"n": 15, "more": "x"}, None),
        (100, "page_view", None, [("k", [1, None])]),
    ]


@pytest.mark.parametrize("kind", ["rest", "delta"])
def test_a_stream_outlives_a_compaction_and_stops_at_a_rollback(request, firn, broker, kind):
    table = request.getfixturevalue(kind)
    topic = broker.create_topic()

    def stream(*bounds, **how):
        broker.produce(topic, ticks(*bounds))
        return firn.run(broker, topic, "--format", table.format, **how)

    stream(0, 2)
    stream(2, 4)
    table.compact()
    stream(4, 6)
    before = firn.history()["commits"][-1]["id"]
    stream(6, 8)
    assert loaded(firn) == [*range(8)]
    report = status(firn)
    assert (said(report["rows"]), said(report["schemas"][0]["rows"])) == (8, "at least 4")

    table.go_back_to(before)
    assert loaded(firn) == [*range(6)]
    assert "firn offsets" in stream(8, 10, code=1).stderr
    source = ["--brokers", broker.brokers, "--topic", topic]
    firn("offsets", "--table", firn.table, *source, "--reset", 6, "--partition", 0)
    stream(10, 12)
    firn(*VACUUM, "--table", firn.table)
    assert len(firn.history()["commits"]) < 5 or kind == "delta"
    assert table.numbers() == [*range(12)]


@pytest.mark.parametrize("kind", ["iceberg", "delta"])
def test_spark_reads_the_maps_and_names_of_the_full_mapping(request, firn, kind):
    table = request.getfixturevalue(kind)
    count = {"type": ["integer", "null"]}
    stock = {"type": "object", "additionalProperties": {"properties": {"Größe": count}}}
    schema = {"properties": {"名前": {"type": "string"}, "在庫": stock}}
    (firn.folder / "shop.json").write_text(json.dumps(schema | {"additionalProperties": count}))
    events = [{"名前": "店", "在庫": {"é": {"Größe": 2}, "": {}}, "other": None}, {"在庫": {}}]
    firn.load(events, "--schema", "shop.json", "--format", table.format)
    shop = "unstruct_event_local_shop_1"
    rows = table.sql(f"SELECT {shop}.* FROM TABLE_NAME ORDER BY {shop}.`名前` NULLS LAST")
    assert rows == [
        {
            "名前": "店",
            "在庫": [("", {"größe": None}), ("é", {"größe": 2})],
            "_additional_properties": [("other", None)],
        },
        {"名前": None, "在庫": [], "_additional_properties": None},
    ]
    found = f"{shop}.`名前` = '店' AND {shop}.`在庫`['é'].`größe` = 2"
    assert table.sql(f"SELECT count(*) AS n FROM TABLE_NAME WHERE {found}") == [{"n": 1}]


def load_scattered(firn, table):
    rng = random.Random(8)
    how = ["--format", table.format, "--partition-by", "none"]
    for numbers in (range(0, 600, 2), range(1, 600, 2)):
        events = [tick(n, br_viewwidth=rng.randrange(1000)) for n in numbers]
        firn.load(events, *how, "--cluster-by", "txn_id,br_viewwidth")
    firn("optimize", "--table", firn.table)


def test_spark_sees_the_sort_order(firn, iceberg):
    load_scattered(firn, iceberg)
    [order] = iceberg.sql("SHOW TBLPROPERTIES TABLE_NAME ('sort-order')")
    assert order["value"] == "txn_id ASC NULLS FIRST, br_viewwidth ASC NULLS FIRST"
    assert iceberg.sql("SELECT sort_order_id FROM TABLE_NAME.files") == [{"sort_order_id": 1}]
    assert iceberg.sql("SELECT txn_id FROM TABLE_NAME") == [{"txn_id": n} for n in range(600)]


def test_spark_sees_the_liquid_clustering(firn, delta):
    load_scattered(firn, delta)
    [detail] = delta.sql("DESCRIBE DETAIL TABLE_NAME")
    assert detail["clusteringColumns"] == ["txn_id", "br_viewwidth"]
    [done] = delta.sql("OPTIMIZE TABLE_NAME")
    seen = done["metrics"]["clusteringStats"]
    assert seen["inputOtherFiles"]["numFiles"] == 0 < seen["inputZCubeFiles"]["numFiles"]
    assert done["metrics"]["numFilesRemoved"] == 0
    assert delta.numbers() == [*range(600)]


def test_dropping_a_feature_as_the_hint_says_lets_firn_write(firn, delta):
    firn.load(ticks(2), "--format", "delta")
    feature = "typeWidening-preview"  # Only the drop of a reader's feature adds the protection.
    delta.sql(f"ALTER TABLE TABLE_NAME SET {properties({f'delta.feature.{feature}': 'supported'})}")
    assert "DROP FEATURE" in firn.load(ticks(2, 4), code=1).stderr
    delta.sql(f"ALTER TABLE TABLE_NAME DROP FEATURE `{feature}`")
    [detail] = delta.sql("DESCRIBE DETAIL TABLE_NAME")
    assert "checkpointProtection" in detail["tableFeatures"]
    firn.load(ticks(2, 4))
    firn("optimize", "--table", firn.table)
    firn(*VACUUM, "--table", firn.table)
    assert delta.numbers() == loaded(firn) == [*range(4)]


def test_an_equality_delete_takes_only_older_rows(firn, spark, iceberg):
    firn.load(ticks(3), "--partition-by", "none")
    spark.delete_equal(iceberg.name, "event_id", event_id(1))
    assert loaded(firn) == [0, 2]
    firn.load([tick(1)])
    firn("optimize", "--table", firn.table)
    assert iceberg.numbers() == loaded(firn) == [0, 1, 2]


def test_rows_that_spark_deletes_during_an_optimize_stay_deleted(firn, catalog, rest):
    soft = {f"output.good.icebergTableProperties.{k}": v for k, v in rest.soft_deletes.items()}
    firn.load(ticks(3), settings=soft)
    firn.load(ticks(3, 6))
    catalog.once(
        "add-snapshot", lambda _: rest.sql("DELETE FROM TABLE_NAME WHERE txn_id = 1") and None
    )
    firn("optimize", "--table", firn.table)
    assert catalog.codes("add-snapshot")[2:4] == [200, 409]
    assert rest.numbers() == loaded(firn) == [0, 2, 3, 4, 5]
