"""Real Apache Spark, with Iceberg and Delta, as one server that takes SQL.

The `spark` fixture starts one for the whole run, unless FIRN_TEST_SPARK holds the URL of one that
`PYTHONPATH=tests python3 -m support.spark` is running. All tests share its one session.
"""

import base64
import hashlib
import http.client
import json
import os
import signal
import struct
import tempfile
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

from support import buckets, class_path
from support.jvm import iceberg_class_path, shared_server, start_server

SPARK_VERSION = "4.1.1"
DELTA_VERSION = "4.4.1"
OPENED = "lang lang.invoke lang.reflect io net nio util util.concurrent util.concurrent.atomic"
OPENED_PACKAGES = [f"java.{name}" for name in OPENED.split()] + ["sun.nio.ch", "sun.util.calendar"]
SETTINGS = {
    "master": "local[2]",
    "driver.host": "127.0.0.1",
    "driver.bindAddress": "127.0.0.1",
    "ui.enabled": "false",
    "sql.session.timeZone": "UTC",
    "sql.datetime.java8API.enabled": "true",
    "sql.extensions": "io.delta.sql.DeltaSparkSessionExtension,"
    "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    "sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    # The tables are tiny, so planning and compiling are all the cost.
    "default.parallelism": 1,
    "sql.shuffle.partitions": 1,
    "sql.adaptive.enabled": "false",
    "sql.codegen.wholeStage": "false",
    "sql.codegen.cache.maxEntries": 2000,
    "sql.constraintPropagation.enabled": "false",
    "sql.artifact.isolation.enabled": "false",
    "sql.ui.explainMode": "simple",
    "sql.maxPlanStringLength": 100,
    "sql.ui.retainedExecutions": 1,
    "shuffle.compress": "false",
    "broadcast.compress": "false",
    "databricks.delta.snapshotPartitions": 1,
    "databricks.delta.retentionDurationCheck.enabled": "false",
}
S3A = {
    "access.key": buckets.KEY_ID,
    "secret.key": buckets.SECRET,
    "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    "endpoint.region": buckets.REGION,
    "path.style.access": "true",
    "impl.disable.cache": "true",
}


class SparkError(Exception):
    """Spark refused a statement."""


class Spark:
    def __init__(self, url):
        self._address = url.removeprefix("http://")

    def sql(self, statement):
        """The rows as dicts, with the values that PyArrow's to_pylist() would give."""
        schema, rows = self._post("/", statement)
        return [_typed(row, schema) for row in rows]

    def delete_equal(self, table, column, value):
        """Commits an equality delete to an Iceberg table without partitions."""
        self._post("/equality-delete", json.dumps([table, column, value]))

    def distinct_counts(self, query):
        """{column: the number of distinct values that the planner expects}."""
        return self._post("/distinct-counts", query)

    def page_index(self, path):
        """{leaf: the order of its pages' bounds} of a Parquet file. A wrong index is an error."""
        return self._post("/page-index", str(path))

    def _post(self, path, body):
        with closing(http.client.HTTPConnection(self._address, timeout=900)) as connection:
            connection.request("POST", path, body.encode())
            answer = connection.getresponse()
            text = answer.read().decode()
        if answer.status != 200:
            raise SparkError(text[:4000])
        return json.loads(text, parse_float=Decimal)

    def catalog(self, options):
        """The SQL name of the Iceberg catalog that has these options."""
        name = "c" + hashlib.sha256(repr(options).encode()).hexdigest()[:12]
        for key, value in (options | {"cache-enabled": "false"}).items():
            self.sql(f"SET `spark.sql.catalog.{name}.{key}`={value}")
        self.sql(f"SET spark.sql.catalog.{name}=org.apache.iceberg.spark.SparkCatalog")
        return name

    def iceberg(self, folder):
        """The SQL name of the Iceberg table in a folder, which may be yet to create.

        Procedures are in the catalog that it starts with: `CALL {name.split(".")[0]}.system...`.
        """
        catalog = self.catalog({"type": "hadoop", "warehouse": f"file://{folder.parent.parent}"})
        return f"{catalog}.`{folder.parent.name}`.`{folder.name}`"

    def delta(self, folder):
        """The SQL name of the Delta table in a folder, which may be yet to create."""
        return f"delta.`{folder}`"

    def table(self, folder):
        """The SQL name of an existing table of either format."""
        return self.delta(folder) if (folder / "_delta_log").exists() else self.iceberg(folder)

    def on_s3(self, folder, name, kind):
        """The SQL name of the table, of the format `kind`, that is `name` in an S3Folder."""
        for key, value in S3A.items() | {("endpoint", folder.endpoint)}:
            self.sql(f"SET fs.s3a.{key}={value}")
        self.sql("SET fs.s3.impl=org.apache.hadoop.fs.s3a.S3AFileSystem")
        self.sql("SET fs.s3.impl.disable.cache=true")
        root = folder.uri.replace("s3:", "s3a:")
        if kind == "delta":
            return self.delta(f"{root}/{name}")
        return f"{self.catalog({'type': 'hadoop', 'warehouse': root})}.{name}"

    def rows(self, folder, columns="*", where="true"):
        return self.sql(f"SELECT {columns} FROM {self.table(folder)} WHERE {where}")


SCALARS = {
    "float": lambda text: struct.unpack("f", struct.pack("f", float(text)))[0],
    "double": float,
    "decimal": Decimal,
    "binary": base64.b64decode,
    "date": date.fromisoformat,
    "timestamp": datetime.fromisoformat,
    "timestamp_ntz": datetime.fromisoformat,
}


def _typed(value, kind):
    if value is None:
        return None
    if isinstance(kind, str):
        return SCALARS.get(kind.split("(")[0], lambda same: same)(value)
    if kind["type"] == "struct":
        return {f["name"]: _typed(v, f["type"]) for f, v in zip(kind["fields"], value, strict=True)}
    if kind["type"] == "array":
        return [_typed(item, kind["elementType"]) for item in value]
    return [(_typed(k, kind["keyType"]), _typed(v, kind["valueType"])) for k, v in value]


def spark_class_path():
    spark = class_path(
        f"org.apache.spark:spark-sql_2.13:{SPARK_VERSION}",
        f"io.delta:delta-spark_4.1_2.13:{DELTA_VERSION}",
    )
    return f"{spark}:{iceberg_class_path()}"


def _jvm_options():
    return [
        *("-Xms1g", "-Xmx3g", "-Xss8m", "-XX:ReservedCodeCacheSize=256m", "-Duser.timezone=UTC"),
        *("-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"),
        *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED_PACKAGES),
        *(f"-Dspark.{key}={value}" for key, value in SETTINGS.items()),
        "-Dspark.log.level=ERROR",
        *("-cp", spark_class_path()),
    ]


def shared_spark(tmp_path_factory):
    running = os.environ.get("FIRN_TEST_SPARK")
    return Spark(running or shared_server("SparkServer", _jvm_options, tmp_path_factory))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        port = start_server("SparkServer", _jvm_options(), Path(scratch), os.getpid())
        print(f"FIRN_TEST_SPARK=http://127.0.0.1:{port}", flush=True)
        signal.pause()
