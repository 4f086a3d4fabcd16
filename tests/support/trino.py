"""A Trino server on loopback, with a catalog for each format. `make trino` uses it."""

import json
import os
import subprocess
import urllib.request
import uuid
from pathlib import Path

import pytest

from support import ROOT, free_port, wait_until
from support.delta import is_delta
from support.jvm import QUICK_JVM


class Trino:
    def __init__(self, url):
        self.url = url

    def _ask(self, url, body=None):
        request = urllib.request.Request(url, body, {"X-Trino-User": "firn"})
        with urllib.request.urlopen(request, timeout=120) as answer:
            return json.load(answer)

    def is_ready(self):
        try:
            return not self._ask(f"{self.url}/v1/info")["starting"]
        except OSError:
            return False

    def sql(self, statement):
        """The rows of the result, each a list."""
        page, rows = self._ask(f"{self.url}/v1/statement", statement.rstrip(";\n").encode()), []
        while "nextUri" in page:
            page = self._ask(page["nextUri"])
            rows += page.get("data", [])
        assert "error" not in page, page["error"]["message"]
        return rows

    def rows(self, name):
        """The rows of a table or view, with times as text, since Trino casts none to JSON."""
        columns = {
            column: f'CAST("{column}" AS VARCHAR)' if kind.startswith("time") else f'"{column}"'
            for column, kind, *_ in self.sql(f"DESCRIBE {name}")
        }
        values = ", ".join(f"CAST({value} AS JSON)" for value in columns.values())
        return [
            {column: text and json.loads(text) for column, text in zip(columns, row, strict=True)}
            for row in self.sql(f"SELECT {values} FROM {name}")
        ]

    def register(self, table):
        """The name by which Trino knows the table in this folder."""
        catalog, name = "delta" if is_delta(table) else "iceberg", f"t{uuid.uuid4().hex}"
        self.sql(f"CREATE SCHEMA IF NOT EXISTS {catalog}.firn")
        self.sql(f"CALL {catalog}.system.register_table('firn', '{name}', 'file://{table}')")
        return f"{catalog}.firn.{name}"


def _configure(folder, home, port):
    """Only the two connectors that the tests use are loaded."""
    (folder / "plugin").mkdir()
    for name in ("iceberg", "delta-lake"):
        (folder / "plugin" / name).symlink_to(home / "plugin" / name)
    files = {
        "config": {
            "node.environment": "test",
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "http-server.http.port": port,
            "discovery.uri": f"http://127.0.0.1:{port}",
            "plugin.dir": folder / "plugin",
            "catalog.config-dir": folder / "catalog",
        },
        "catalog/iceberg": {
            "connector.name": "iceberg",
            "iceberg.catalog.type": "TESTING_FILE_METASTORE",
            "iceberg.register-table-procedure.enabled": "true",
            "hive.metastore.catalog.dir": f"file://{folder}/iceberg",
        },
        "catalog/delta": {
            "connector.name": "delta_lake",
            "delta.register-table-procedure.enabled": "true",
            "hive.metastore": "file",
            "hive.metastore.catalog.dir": f"file://{folder}/delta",
        },
    }
    (folder / "catalog").mkdir()
    for name, settings in files.items():
        text = "".join(f"{key}={value}\n" for key, value in settings.items())
        (folder / f"{name}.properties").write_text(text)


@pytest.fixture(scope="session")
def trino(tmp_path_factory):
    if not os.environ.get("TRINO"):
        pytest.skip("`make trino` starts Trino, which is slow")
    pinned = [ROOT / "scripts/conda-prefix", "trino-server=434"]
    prefix = Path(subprocess.check_output(pinned, text=True).strip())
    folder, home, port = tmp_path_factory.mktemp("trino"), prefix / "opt/trino-server", free_port()
    _configure(folder, home, port)
    command = [prefix / "bin/java", *QUICK_JVM, "-Xmx2g", "-Djdk.attach.allowAttachSelf=true"]
    command += ["-Dconfig=config.properties", "-cp", home / "lib/*", "io.trino.server.TrinoServer"]
    log, server = folder / "log", Trino(f"http://127.0.0.1:{port}")
    with (
        open(log, "wb") as out,
        subprocess.Popen(command, cwd=folder, stdout=out, stderr=out) as jvm,
    ):

        def is_ready():
            assert jvm.poll() is None, log.read_text()[-4000:]
            return server.is_ready()

        try:
            wait_until(is_ready, "Trino to start", timeout=400, every=0.5)
            yield server
        finally:
            jvm.kill()
