"""Runs GoogleSQL: sqlglot parses it, and DuckDB answers. Only plain columns can be looked into."""

import functools
import pickle
from collections import Counter
from typing import NamedTuple

import duckdb
import pyarrow as pa
import sqlglot
from sqlglot import exp

from support.bigquery.faults import ApiError, require
from support.bigquery.schema import by_name, mode

ARROW_TYPES = {
    "STRING": pa.string(),
    "INTEGER": pa.int64(),
    "FLOAT": pa.float64(),
    "BOOLEAN": pa.bool_(),
    "DATE": pa.date32(),
    "TIMESTAMP": pa.timestamp("us", "UTC"),
}
COUNTS = {"INSERT": "insertedRowCount", "DELETE": "deletedRowCount", "UPDATE": "updatedRowCount"}
BYTES_PER_VALUE = 8


class Result(NamedTuple):
    fields: list
    rows: list
    changes: dict  # As dmlStats.


@functools.cache
def _database():
    """Making one takes longer than most statements. Each cursor has its own temporary tables."""
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    return database.execute("SET GLOBAL TimeZone = 'UTC'")


def run(dataset, text, parameters):
    require(len(text) <= 1024 * 1024, "The query is too large.", "invalidQuery")
    try:
        statement = sqlglot.parse_one(text, "bigquery")
        with _database().cursor() as engine:
            tables = _copy_tables(dataset, statement, engine)
            returning = " RETURNING merge_action" if isinstance(statement, exp.Merge) else ""
            result = engine.execute(statement.sql("duckdb") + returning, parameters)
            result = result.to_arrow_table()
            if not isinstance(statement, exp.Query):
                return _apply(statement, tables, result, engine)
    except (sqlglot.errors.SqlglotError, duckdb.Error) as error:
        raise ApiError("invalidQuery", str(error)) from error
    kinds = {arrow: kind for kind, arrow in ARROW_TYPES.items()}
    fields = [{"name": f.name, "type": kinds.get(f.type, "INTEGER")} for f in result.schema]
    return Result(fields, result.to_pylist(), {})


def scanned_bytes(dataset, text):
    """Of a query's result, which is less than BigQuery would say, but grows as that does."""
    statement = sqlglot.parse_one(text, "bigquery")
    if isinstance(statement, exp.Delete | exp.Update):
        rows = exp.select("*").from_(statement.this).where(statement.args["where"].this)
        text = rows.sql("bigquery")
    result = run(dataset, text, {})
    return BYTES_PER_VALUE * len(result.fields) * len(result.rows)


def _plain_type(field):
    return None if mode(field) == "REPEATED" else ARROW_TYPES.get(field["type"])


def _copy_tables(dataset, statement, engine):
    """Returns the tables by name."""
    tables = {}
    for source in statement.find_all(exp.Table):
        if not source.db:
            continue
        dataset.check(source.catalog, source.db)
        if source.name == "INFORMATION_SCHEMA.PARTITIONS":
            engine.register("partitions", _partitions(dataset))
            source.replace(exp.table_("partitions"))
            continue
        table = tables[source.name] = dataset.table(source.name)
        if table.resource.get("requirePartitionFilter") and not isinstance(statement, exp.Insert):
            bounded = [bound.this.name for bound in statement.find_all(exp.GTE)]
            why = "Cannot query over the table without a filter for partition elimination"
            require(table.partitioning["field"] in bounded, why, "invalidQuery")
        source.set("catalog", None)
        source.set("db", None)
    for name, table in tables.items():
        columns = {field["name"]: _column(field, table.rows) for field in table.fields}
        engine.register("given", pa.table(columns))
        engine.execute(f'CREATE TEMPORARY TABLE "{name}" AS FROM given')
    return tables


def _partitions(dataset):
    """Only of tables that are partitioned by day, or not at all."""
    rows = []
    for name, table in dataset.tables.items():
        field = (table.partitioning or {}).get("field")
        written = int(table.resource["lastModifiedTime"]) * 1000
        ids = Counter(field and f"{row[field]:%Y%m%d}" for row in table.rows)
        rows += [(name, id, count, written) for id, count in ids.items()]
    kinds = {"table_name": "STRING", "partition_id": "STRING", "total_rows": "INTEGER"}
    kinds["last_modified_time"] = "TIMESTAMP"
    columns = enumerate(kinds.items())
    return pa.table({n: pa.array([r[i] for r in rows], ARROW_TYPES[k]) for i, (n, k) in columns})


def _column(field, rows):
    values = [row.get(field["name"]) for row in rows]
    if kind := _plain_type(field):
        return pa.array(values, kind)
    return pa.array([None if value is None else pickle.dumps(value) for value in values], "binary")


def _type_of(field):
    return field["type"], mode(field) == "REPEATED", [*map(_type_of, field.get("fields", []))]


def _apply(statement, tables, result, engine):
    """Takes a changed table back from DuckDB."""
    name = statement.this.find(exp.Table).name
    target = tables.pop(name)
    columns = by_name(target.fields)
    for field in (field for source in tables.values() for field in source.fields):
        fits = _type_of(field) == _type_of(columns.get(field["name"].lower(), field))
        require(fits, f"Value cannot be inserted into column {field['name']}", "invalidQuery")
    if isinstance(statement, exp.Merge):
        changes = Counter(COUNTS[action] for action in result.column(0).to_pylist())
    else:
        changes = {COUNTS[statement.key.upper()]: result.column(0)[0].as_py()}
    target.rows = [
        {
            key: pickle.loads(value) if isinstance(value, bytes) else value
            for key, value in row.items()
            if value is not None
        }
        for row in engine.execute(f'FROM "{name}"').to_arrow_table().to_pylist()
    ]
    return Result([], [], {key: str(count) for key, count in changes.items()})
