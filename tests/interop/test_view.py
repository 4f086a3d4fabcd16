"""The SQL of `firn view` in each engine, and the dbt example on top of it."""

import json
import shutil
import subprocess
import uuid
from datetime import UTC, datetime
from decimal import Decimal
from importlib.resources import files

import duckdb
import pytest
import sqlglot

from support import ROOT
from support.events import enriched, self_describing
from support.families import (
    CLICK,
    CLICK_10,
    DIALECTS,
    TAG,
    assert_consolidated,
    load_families,
    struct,
)
from support.readers import duckdb_connection

pytest_plugins = ["support.bigquery.fixtures", "support.trino"]


def view(firn, dialect, *words):
    return firn("view", "--table", firn.table, "--dialect", dialect, *words)


def duckdb_view(firn):
    with duckdb_connection(["avro", "iceberg", "delta"]) as connection:
        connection.execute(view(firn, "duckdb").stdout)
        name = firn.table.name.replace('"', '""')
        return connection.execute(f'FROM "{name}_consolidated"').to_arrow_table().to_pylist()


@pytest.mark.parametrize("table_format", ["iceberg", "delta"])
def test_duckdb(firn, registry, table_format):
    firn.table = firn.folder / """it's "odd\""""
    load_families(firn, registry, "--format", table_format)
    assert_consolidated(duckdb_view(firn))
    assert sorted(view(firn, "duckdb", "--json").json["kept_apart"]) == [
        f"{TAG}[].id__string",
        f"{TAG}[].ids__string_list",
        f"{CLICK}.at.x__boolean",
        f"{CLICK}.n__string",
    ]


def test_spark(firn, registry, spark):
    load_families(firn, registry)
    name = f"view_{uuid.uuid4().hex}"
    sql = view(firn, "spark", "--name", name, "--source", spark.iceberg(firn.table)).stdout
    spark.sql(sql.replace("VIEW", "TEMPORARY VIEW", 1))
    assert_consolidated(spark.sql(f"SELECT * FROM {name}"))


def test_trino(firn, registry, trino, each_format):
    load_families(firn, registry)
    table = trino.register(firn.table)
    trino.sql(view(firn, "trino", "--name", f"{table}_view", "--source", table).stdout)
    assert_consolidated(trino.rows(f"{table}_view"))


def test_snowflake_s_view_parses_and_reads_every_column(firn, registry):
    load_families(firn, registry)
    statement = sqlglot.parse_one(view(firn, "snowflake").stdout, "snowflake")
    assert statement.expression.named_selects[-3:] == [CLICK, TAG, CLICK_10]
    read = {column.name for column in statement.find_all(sqlglot.exp.Column)}
    assert read == {column["name"] for column in firn.describe()["columns"]}
    joins = list(statement.find_all(sqlglot.exp.ArrayConcat))
    assert joins and all(len(join.expressions) == 1 for join in joins)  # Two lists at a time.
    assert not list(statement.find_all(sqlglot.exp.Anonymous))  # Every function is Snowflake's.


def test_a_table_in_a_catalog_goes_by_its_name(firn, catalog):
    firn.load([enriched()])
    sql = view(firn, "spark").stdout
    assert sql.startswith("CREATE OR REPLACE VIEW `snowplow`.`events_consolidated` AS\n")
    assert sql.endswith("\nFROM `snowplow`.`events`;\n")


@pytest.mark.parametrize("target", ["emulator"], indirect=True)
def test_bigquery(firn, registry, target):
    load_families(firn, registry)
    target.client.query_and_wait(view(firn, "bigquery").stdout)
    rows = target.client.query_and_wait(f"SELECT * FROM `{target.id}_consolidated`")
    assert_consolidated([dict(row) for row in rows], absent=(None, []))


def test_numbers_share_a_field_and_other_types_are_kept_apart(firn, registry):
    def money(step, maximum):
        return {"type": "number", "multipleOf": step, "minimum": 0, "maximum": maximum}

    first = {"a": money(0.01, 99), "b": "integer", "c": struct(x="string"), "c__string": "boolean"}
    registry.add("com.acme/click/1-0-0", first)
    registry.add("com.acme/click/1-0-1", {"a": money(0.001, 1e9), "b": "number", "c": "string"})
    registry.add("com.acme/click/1-0-2", type="string")
    values = [{"a": 1.25, "b": 2**40, "c__string": True}, {"a": 1e9, "b": 0.5, "c": "z"}, "y"]
    firn.load(self_describing(f"com.acme/click/1-0-{n}", data) for n, data in enumerate(values))
    rows = duckdb_view(firn)
    nothing = dict.fromkeys(["a", "b", "c", "c__string", "c__string_"])
    assert [row[CLICK] for row in rows] == [
        nothing | {"a": Decimal("1.25"), "b": 2.0**40, "c__string": True},
        nothing | {"a": Decimal(10**9), "b": 0.5, "c__string_": "z"},
        None,
    ]
    assert [row[f"{CLICK}__string"] for row in rows] == [None, None, "y"]


def test_the_full_mapping_s_maps_and_decimals_are_joined(firn, registry):
    labels = {"type": "object", "additionalProperties": struct(x="string")}
    registry.add("com.acme/click/1-0-0", {"m": labels, "n": "integer"})
    cents = {"type": "number", "multipleOf": 0.01}
    registry.add("com.acme/click/1-0-1", {"m": labels, "n": cents})
    values = [{"m": {"a": {"x": "b"}}, "n": 2**60 + 1}, {"m": {"c": {"x": "d"}}, "n": 0.25}]
    events = [self_describing(f"com.acme/click/1-0-{n}", data) for n, data in enumerate(values)]
    firn.load(events, settings={"schemaMapping": "full"})
    assert [row[CLICK] for row in duckdb_view(firn)] == [
        {"m": [("a", {"x": "b"})], "n": 2**60 + 1},
        {"m": [("c", {"x": "d"})], "n": Decimal("0.25")},
    ]


def test_snowplows_recovery_columns_and_names_that_need_quotes(firn, fake):
    def record(name, kind, mode="NULLABLE", field="n"):
        return {"name": name, "type": "RECORD", "mode": mode, "fields": [column(field, kind)]}

    def column(name, kind="STRING"):
        return {"name": name, "type": kind}

    numbered = "contexts_com_acme_step_2_0_1"  # The schema step_2_0, as its versions show.
    fake.target.create(
        [
            record(f"{CLICK}_recovered_1_0_2_9999999", "STRING"),
            record(f"{CLICK}_0_0", "INTEGER"),
            record(numbered, "STRING", "REPEATED", "_schema_version"),
            column("contexts_note"),
        ]
    )
    odd = 'a "b" `c` {{d}}'
    fake.table.fields.append(column(odd))  # The fake takes no such name, but lakes do.
    for dialect in DIALECTS:
        select = sqlglot.parse_one(view(firn, dialect).stdout, dialect).expression
        assert select.named_selects == [CLICK, numbered, "contexts_note", odd]
    assert view(firn, "bigquery", "--json").json["kept_apart"] == [f"{CLICK}.n__string"]
    assert "{{ '{' }}{{ '{' }}d}}" in view(firn, "spark", "--dbt").stdout


@pytest.fixture
def dbt(tmp_path, firn):
    """Runs dbt in a copy of the example, with extensions from files in place of downloads."""
    program = subprocess.check_output([ROOT / "scripts/dbt"], text=True).strip()
    project = shutil.copytree(ROOT / "examples/dbt", tmp_path / "dbt")
    extensions = [
        f"{files(f'duckdb_extension_{name}')}/extensions/v{duckdb.__version__}/{name}"
        ".duckdb_extension"
        for name in ("avro", "iceberg")
    ]
    offline = {"autoinstall_known_extensions": False, "custom_extension_repository": str(tmp_path)}
    profiles = project / "profiles.yml"
    options = f"{json.dumps(extensions)}\n      config_options: {json.dumps(offline)}"
    profiles.write_text(profiles.read_text().replace("[iceberg]", options))
    env = {"HOME": str(tmp_path), "FIRN_TABLE": str(firn.table), "DO_NOT_TRACK": "1"}

    def run(*words):
        command = [program, "--no-version-check", "--no-send-anonymous-usage-stats", *words]
        done = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    run.project = project
    return run


def test_the_dbt_example_takes_in_new_loads(firn, dbt):
    def load(name, total, time, **settings):
        order = self_describing("com.acme/order/1-0-0", {"orderId": name, "total": total})
        event = enriched(order, collector_tstamp=time)
        firn.load([event], "--iglu", ROOT / "examples/schemas", settings=settings)

    def query(sql):
        with duckdb.connect(dbt.project / "warehouse.duckdb") as connection:
            return connection.execute(sql).fetchall()

    load("old", 1.5, "2026-01-02 00:00:00", legacyColumnMode=True)
    load("new", 2.5, "2026-01-03 00:00:00")
    model = view(firn, "duckdb", "--dbt").stdout
    (dbt.project / "models/events_consolidated.sql").write_text(model)
    dbt("run")
    # Only a run that builds on what is there keeps this row.
    query("INSERT INTO orders (order_id, load_date) VALUES ('kept', '2020-01-01')")
    load("late", 3.5, "2025-01-01 00:00:00")
    dbt("run")
    assert query("SELECT order_id, total, collector_tstamp FROM orders ORDER BY order_id") == [
        ("kept", None, None),
        ("late", 3.5, datetime(2025, 1, 1, tzinfo=UTC)),
        ("new", 2.5, datetime(2026, 1, 3, tzinfo=UTC)),
        ("old", 1.5, datetime(2026, 1, 2, tzinfo=UTC)),
    ]
