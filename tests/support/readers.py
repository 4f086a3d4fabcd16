"""Other people's readers of a lake table."""

import re
from importlib.resources import files

import duckdb
import polars
from deltalake import DeltaTable
from pyiceberg.table import StaticTable

from support.delta import is_delta


def pyiceberg_table(table):
    version = (table / "metadata/version-hint.text").read_text().strip()
    return StaticTable.from_metadata(str(table / f"metadata/v{version}.metadata.json"))


def pyiceberg_rows(table, columns=("*",)):
    return pyiceberg_table(table).scan(selected_fields=tuple(columns)).to_arrow().to_pylist()


def deltalake_rows(table, columns=None, filters=None):
    """Through PyArrow, which is how delta-rs is least forgiving of statistics."""
    return DeltaTable(table).to_pyarrow_table(columns=columns, filters=filters).to_pylist()


def polars_scan(table):
    """Polars takes the list of files from delta-rs or PyIceberg, and decodes them itself."""
    if is_delta(table):
        return polars.scan_delta(str(table))
    return polars.scan_iceberg(pyiceberg_table(table), reader_override="native")


def polars_rows(table, columns=("*",)):
    return polars_scan(table).select(columns).collect().to_dicts()


def bucket_rows(folder, table, columns):
    """By delta-rs or PyIceberg, of a table at or below a folder of support.buckets or azurite."""
    start = f"{table}/".removeprefix(f"{folder.uri}/")
    if folder.names(f"{start}_delta_log/"):
        opened = DeltaTable(table, storage_options=folder.delta_options)
        return opened.to_pyarrow_table(columns=columns).to_pylist()
    names = "\n".join(folder.names(f"{start}metadata/v"))
    version = max(map(int, re.findall(r"/v(\d+)\.metadata\.json$", names, re.MULTILINE)))
    path = f"{table}/metadata/v{version}.metadata.json"
    opened = StaticTable.from_metadata(path, folder.pyiceberg_properties)
    return opened.scan(selected_fields=tuple(columns)).to_arrow().to_pylist()


def duckdb_connection(extensions=("avro", "iceberg")):
    """A connection with these extensions, which never downloads anything."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    for name in extensions:
        folder = files(f"duckdb_extension_{name}") / "extensions" / f"v{duckdb.__version__}"
        connection.execute(f"LOAD '{folder / name}.duckdb_extension'")
    connection.execute("SET TimeZone = 'UTC'")
    return connection


def duckdb_rows(table, query="SELECT * FROM events"):
    """The result of a query in which the table is called `events`."""
    extensions = ["delta"] if is_delta(table) else ["avro", "iceberg"]
    with duckdb_connection(extensions) as connection:
        connection.execute(f"CREATE VIEW events AS FROM {extensions[-1]}_scan('{table}')")
        return connection.execute(query).to_arrow_table().to_pylist()
