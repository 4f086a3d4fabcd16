"""Page indexes, as parquet-java in Spark and arrow-rs in DataFusion use them."""

import random
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder

from support.events import enriched, self_describing
from support.spark import SparkError

ROWS = 90_000  # Well over a page of timestamps.
START = datetime(2026, 1, 1)
ENTITIES = "contexts_com_acme_t_1"


def make_row(rng, number):
    return {
        "txn_id": number,
        "collector_tstamp": START + timedelta(seconds=number),
        "se_label": f"{number // 500:03}" + "é" * 70,  # In a dictionary; bounds are shortened.
        "page_title": f"{ROWS - number:020}",
        "user_id": f"{number % 900:080}" if number > ROWS / 2 or number < 9 else None,
        "geo_latitude": rng.choice([-0.0, 0.0, rng.random()]),
        "page_url": f"{min(number, ROWS - number):020}",
        ENTITIES: [{"n": number + i} for i in range(rng.choice([0, 0, 1, 4]))] or None,
    }


def to_event(row):
    entities = [self_describing("com.acme/t/1-0-0", data) for data in row[ENTITIES] or []]
    fields = {name: value for name, value in row.items() if name != ENTITIES}
    return enriched(contexts=entities or None, **fields)


def damage_first_pages(path, names):
    with path.open("r+b") as file:
        group = pq.read_metadata(path).row_group(0)
        for chunk in map(group.column, range(group.num_columns)):
            if chunk.path_in_schema in names:
                file.seek(chunk.data_page_offset)
                file.write(b"\xff" * 40)


def test_readers_skip_pages_and_find_the_right_rows(firn, registry, spark):
    registry.add("com.acme/t/1-0-0", {"n": "integer"})
    rng = random.Random(1)
    rows = [make_row(rng, number) for number in range(ROWS)]
    firn.format = "delta"
    firn.load(list(map(to_event, rows)), "--threads", 1, "--partition-by", "none")
    [path] = firn.table.glob("data/*.parquet")

    orders = spark.page_index(path)
    nested = f"{ENTITIES}.list.element.n"
    assert {orders[name] for name in ("collector_tstamp", "se_label", nested)} == {"ASCENDING"}
    assert (orders["page_title"], orders["page_url"]) == ("DESCENDING", "UNORDERED")
    assert "geo_latitude" in orders and "app_id" not in orders

    def by_spark(query):
        return spark.sql(query.replace("events", spark.delta(firn.table)))

    def by_datafusion(query):
        result = QueryBuilder().register("events", DeltaTable(firn.table)).execute(query)
        return pa.table(result.read_all()).to_pylist()

    def check(where, wanted):
        query = f"SELECT txn_id, se_label, user_id, {ENTITIES} FROM events WHERE {where}"
        for read in (by_spark, by_datafusion):
            found = sorted(read(query), key=lambda row: row["txn_id"])
            for entity in (entity for row in found for entity in row[ENTITIES] or []):
                del entity["_schema_version"]
            assert found == [{name: row[name] for name in found[0]} for row in wanted]

    check(f"user_id = '{7:080}'", [row for row in rows if row["user_id"] == f"{7:080}"])
    check(f"page_url = '{30_000:020}'", [rows[30_000], rows[ROWS - 30_000]])

    # A reader that did not skip these pages would fail.
    damage_first_pages(path, {"se_label", "page_title"})
    check(f"collector_tstamp >= TIMESTAMP '{rows[-300]['collector_tstamp']}Z'", rows[-300:])
    check(f"se_label = '{rows[-1]['se_label']}'", rows[-500:])
    check(f"page_title < '{50:020}'", rows[-49:])
    with pytest.raises(SparkError):
        by_spark("SELECT max(length(se_label)) FROM events")
