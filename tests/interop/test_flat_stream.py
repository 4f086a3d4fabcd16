"""Expiry on the way, and reused folders, as other readers and a real catalog see them."""

from pathlib import Path

import pytest
from pyiceberg.catalog.rest import RestCatalog

from support.catalog import refusal
from support.history import age
from support.readers import duckdb_rows, pyiceberg_rows, pyiceberg_table
from support.ticks import QUICK, loaded, ticks
from support.upkeep import EVERYTHING, backdate, commits, stored, upkeep

LAST_TWO = {
    "maintenance.retain": "0s",
    "maintenance.retainLast": 2,
    "maintenance.allowShortRetention": True,
}


@pytest.fixture(autouse=True)
def quick(firn, tick_schema):
    firn.settings |= QUICK | {"maintenance.optimizeEvery": "off"}


def client(catalog):
    return RestCatalog("test", uri=catalog.url)


def numbers(table):
    return sorted(table.scan(selected_fields=("txn_id",)).to_arrow()["txn_id"].to_pylist())


def folder_of(table):
    return Path(table.location().removeprefix("file://"))


def stream(firn, kafka, windows, after_each=lambda window: None, **how):
    topic = kafka.create_topic()
    loader = firn.start_run(kafka, topic, **how)
    for window in range(windows):
        kafka.produce(topic, ticks(window, window + 1))
        loader.wait_until(lambda n=window: loader.stderr.count("committed 1 rows") > n)
        after_each(window)
    return loader.stop()


def test_other_readers_follow_a_table_that_expires_its_snapshots(firn, kafka):
    stream(firn, kafka, 5, settings=LAST_TWO)
    table = pyiceberg_table(firn.table)
    assert len(table.snapshots()) == len(table.history()) == 2
    assert len(table.scan(snapshot_id=table.snapshots()[0].snapshot_id).to_arrow()) == 4
    age(firn.table, 8)
    assert upkeep(firn, "vacuum").json["files_deleted"] >= 4
    assert len(pyiceberg_rows(firn.table)) == len(duckdb_rows(firn.table)) == 5


def test_a_stream_expires_snapshots_in_a_catalog(firn, kafka, catalog):
    tagged = []

    def tag_the_first(window):
        if not window:
            table = client(catalog).load_table(firn.table)
            tagged.append(table.current_snapshot().snapshot_id)
            table.manage_snapshots().create_tag(tagged[0], "t").commit()

    stream(firn, kafka, 6, tag_the_first, settings=LAST_TWO)
    table = client(catalog).load_table(firn.table)
    head = table.current_snapshot()
    kept = {*tagged, head.snapshot_id, head.parent_snapshot_id}
    assert {snapshot.snapshot_id for snapshot in table.snapshots()} == kept
    assert len(stored(folder_of(table), "snap-*.avro")) >= 6

    for path in stored(folder_of(table)):
        backdate(folder_of(table) / path, 8)
    upkeep(firn, "vacuum")
    assert len(stored(folder_of(table), "snap-*.avro")) == 3
    assert numbers(table) == [*range(6)]
    assert list(firn.describe()["offsets"].values()) == [{"0": 6}]


@pytest.mark.parametrize("code", [400, 403, 500])
def test_a_catalog_that_refuses_expiry_does_not_stop_a_stream(firn, kafka, catalog, code):
    catalog.intercept = lambda request: refusal(code) if request.has("remove-snapshots") else None
    assert "refused by the test" in stream(firn, kafka, 4, settings=LAST_TWO).stderr
    assert loaded(firn) == [*range(4)]


def test_a_catalogs_metadata_stays_under_the_cap(firn, catalog):
    firn.load(ticks(1))
    cap = Path(catalog.metadata_location().removeprefix("file://")).stat().st_size + 6000
    for number in range(1, 12):
        firn.load(ticks(number, number + 1), settings={"maintenance.maxMetadataSize": cap})
        assert Path(catalog.metadata_location().removeprefix("file://")).stat().st_size <= cap
    assert len(commits(firn)) < 12
    assert numbers(client(catalog).load_table(firn.table)) == [*range(12)]


@pytest.mark.parametrize("where", ["catalog", "s3_catalog"])
def test_a_new_table_leaves_the_folder_of_a_renamed_one(firn, request, where):
    catalog = request.getfixturevalue(where)
    firn.load(ticks(3))
    client(catalog).rename_table("snowplow.events", "snowplow.old")
    assert "gets the folder" in firn.load(ticks(3, 5)).stderr
    old, new = (firn.describe("--table", f"snowplow.{name}") for name in ["old", "events"])
    assert old["location"] != new["location"]
    for name in ["events", "old"]:
        firn("vacuum", "--table", f"snowplow.{name}", *EVERYTHING)
    assert sorted(firn.column("txn_id", "--table", "snowplow.old")) == [0, 1, 2]
    assert loaded(firn) == [3, 4]


def test_a_folder_that_the_settings_name_is_refused_if_it_is_taken(firn, catalog, tmp_path):
    firn.load(ticks(1))
    taken = {
        "output.good.type": "Iceberg",
        "output.good.database": "snowplow",
        "output.good.table": "second",
        "output.good.location": client(catalog).load_table(firn.table).location(),
    }
    words = ["load", firn.write(ticks(1)), "--iglu", firn.registry.path]
    assert "another table" in firn(*words, settings=taken, code=1).stderr
    assert client(catalog).list_tables("snowplow") == [("snowplow", "events")]


def test_tables_that_share_a_folder_are_not_vacuumed(firn, catalog):
    firn.load(ticks(3))
    old = client(catalog).rename_table("snowplow.events", "snowplow.old")
    client(catalog).create_table("snowplow.events", old.schema())
    for path in stored(folder_of(old)):
        backdate(folder_of(old) / path, 100)
    assert "of another table" in upkeep(firn, "vacuum", code=1).stderr
    assert numbers(old) == [0, 1, 2]
