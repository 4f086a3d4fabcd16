"""Measures `firn run` beside Apache Iceberg's Kafka Connect sink, from Kafka to Iceberg.

The sink cannot read enriched TSV, so it is given the rows of Firn's table as JSON.
"""

import argparse
import itertools
import json
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from pyiceberg.table.metadata import new_table_metadata

from measure import MB, Cost, Running, finish, report, running, stat_cpu_seconds
from run import PARTITIONS, fill_table
from support import class_path, free_port, wait_until
from support.broker import VERSION, Broker
from support.readers import duckdb_rows, pyiceberg_table
from workload import Command, Workload, check_rows, open_workload

SINK_VERSION = "1.12.0"
WORKER_JARS = [f"org.apache.kafka:connect-runtime:{VERSION}", "org.slf4j:slf4j-simple:1.7.36"]
SINK_JARS = [
    f"org.apache.iceberg:iceberg-kafka-connect:{SINK_VERSION}",
    f"org.apache.iceberg:iceberg-parquet:{SINK_VERSION}",
    f"org.apache.iceberg:iceberg-orc:{SINK_VERSION}",
    "org.apache.hadoop:hadoop-client-runtime:3.4.2",
]
HEAP = ["-Xms256M", "-Xmx2G"]  # As in Kafka's connect-standalone.sh.
THREADS = 2
COMMIT_SECONDS = 15


def run_firn(work: Workload, broker: Broker, table: Path) -> Cost:
    topic = broker.create_topic(partitions=PARTITIONS)
    broker.produce(topic, work.lines())
    command = work.run_command(table, THREADS, broker.brokers, topic)
    options = ["--set", f"windowing={COMMIT_SECONDS}s", "--until-caught-up"]
    return fill_table(work, table, [*command, *options])


def without_nulls(members: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in members.items() if value is not None}


def as_json(work: Workload, table: Path) -> Workload:
    path = work.scratch / "rows.jsonl"
    decode = json.JSONDecoder(object_hook=without_nulls).decode
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    command: Command = [work.firn, "scan", "--table", table]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as scan, path.open("wb") as file:
        file.writelines(encode(decode(row.decode())).encode() + b"\n" for row in scan.stdout or ())
    if scan.returncode:
        sys.exit(f"firn scan failed with exit code {scan.returncode}")
    return replace(work, events=path)


def create_table_like(model: Path, table: Path) -> None:
    like = pyiceberg_table(model)
    # A quick level, as Firn's is.
    properties = {"write.parquet.compression-codec": "zstd", "write.parquet.compression-level": "1"}
    first = new_table_metadata(
        like.schema(), like.spec(), like.sort_order(), str(table), properties
    )
    (table / "metadata").mkdir(parents=True)
    (table / "metadata/v1.metadata.json").write_text(first.model_dump_json())
    (table / "metadata/version-hint.text").write_text("1")


def committed_rows(table: Path) -> int:
    # Not by the version hint, which is missing for a moment in each commit.
    versions = list(table.glob("metadata/v*.metadata.json"))
    metadata = json.loads((table / f"metadata/v{len(versions)}.metadata.json").read_text())
    return sum(int(commit["summary"].get("added-records", 0)) for commit in metadata["snapshots"])


def write_properties(path: Path, properties: dict[str, object]) -> Path:
    path.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
    return path


@contextmanager
def running_sink(folder: Path, broker: Broker, topic: str, table: Path) -> Iterator[Running]:
    """A standalone worker that copies the topic into a table of a Hadoop catalog."""
    (folder / "plugins").mkdir(parents=True)
    (folder / "plugins/iceberg").symlink_to(Path(class_path(*SINK_JARS)).parent)
    worker = {
        "bootstrap.servers": broker.brokers,
        "listeners": f"http://127.0.0.1:{free_port()}",
        "plugin.path": folder / "plugins",
        "plugin.discovery": "service_load",
        "key.converter": "org.apache.kafka.connect.converters.ByteArrayConverter",
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter.schemas.enable": "false",
        "offset.storage.file.filename": folder / "offsets",
        # A task with nothing to read notices a call to commit only this often.
        "offset.flush.interval.ms": 1000,
    }
    sink = {
        "name": "sink",
        "connector.class": "org.apache.iceberg.connect.IcebergSinkConnector",
        "tasks.max": THREADS,
        "topics": topic,
        "iceberg.catalog.type": "hadoop",
        "iceberg.catalog.warehouse": table.parents[1],
        "iceberg.tables": f"{table.parent.name}.{table.name}",
        "iceberg.control.topic": broker.create_topic(),
        "iceberg.control.commit.interval-ms": COMMIT_SECONDS * 1000,
        # Or a task that is slow to start misses the first such call, and holds up the commit.
        "iceberg.kafka.auto.offset.reset": "earliest",
    }
    command: Command = [
        *("java", *HEAP, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"),
        *("-cp", class_path(*WORKER_JARS), "org.apache.kafka.connect.cli.ConnectStandalone"),
        write_properties(folder / "worker.properties", worker),
        write_properties(folder / "sink.properties", sink),
    ]
    with running(command, stopped_code=128 + signal.SIGTERM) as process:
        yield process


def compiler_seconds(jvm: Running) -> float:
    seconds = 0.0
    for thread in Path(f"/proc/{jvm.process.pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            if "CompilerThre" in (stat := (thread / "stat").read_text()):
                seconds += stat_cpu_seconds(stat)
    return seconds


def run_sink(rows: Workload, broker: Broker, table: Path, warm_up: int) -> tuple[Cost, float]:
    """The cost of the rows after the warm-up, and the CPU seconds of it that the JIT took."""
    topic = broker.create_topic(partitions=PARTITIONS)
    with running_sink(rows.scratch / "worker", broker, topic, table) as sink:

        def deliver(count: int) -> None:
            goal = committed_rows(table) + count
            passes = itertools.chain.from_iterable(rows.lines() for _ in itertools.count())
            broker.produce(topic, itertools.islice(passes, count))
            wait_until(
                lambda: sink.process.poll() is not None or committed_rows(table) >= goal,
                f"the sink to commit {goal:,} rows",
                timeout=600,
                every=0.25,
            )

        deliver(warm_up)
        started, cpu, compiling = time.perf_counter(), sink.cpu_seconds(), compiler_seconds(sink)
        deliver(rows.count)
        cost = Cost(time.perf_counter() - started, sink.cpu_seconds() - cpu, sink.peak_bytes())
        return cost, compiler_seconds(sink) - compiling


def check_copy(table: Path, copy: Path, expected: int) -> None:
    """Compares the values too, since the sink skips in silence what it finds no column for."""
    query = "SELECT count(*) AS n, sum(DISTINCT hash(events)) AS digest FROM events"
    [original], [copied] = duckdb_rows(table, query), duckdb_rows(copy, query)
    check_rows("The sink's table", copied["n"], expected)
    if copied["digest"] != original["digest"]:
        sys.exit("The sink's table holds other values than Firn's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("firn", type=Path)
    parser.add_argument("--events", type=int, default=150_000, help="events to measure")
    parser.add_argument("--warm-up", type=int, default=250_000, help="events to warm the sink")
    args = parser.parse_args()
    if min(args.events, args.warm_up) < 1:
        parser.error("--events and --warm-up must be at least 1")

    print(
        f"{args.events:,} events from Kafka. Iceberg's Connect sink {SINK_VERSION} cannot read "
        f"enriched TSV, so it gets the same rows as JSON, after {args.warm_up:,} to warm up",
        flush=True,
    )
    with open_workload(args.firn, args.events) as work, Broker(work.scratch / "broker") as broker:
        table, copy = work.scratch / "streamed", work.scratch / "warehouse/atomic/events"
        firn = run_firn(work, broker, table)
        create_table_like(table, copy)
        sink, compiling = run_sink(as_json(work, table), broker, copy, args.warm_up)
        check_copy(table, copy, args.warm_up + work.count)

    # No wall times: the sink's would include its wait for the next commit.
    for name, cost in {"firn run": firn, "the sink": sink}.items():
        report(f"Events a CPU-second of {name}", args.events / cost.cpu_seconds)
        report(f"Peak memory of {name}, MB", cost.peak_bytes / MB)
    report("The sink's CPU that still went to the JIT, %", 100 * compiling / sink.cpu_seconds)
    report("Events a CPU-second, times the sink's", sink.cpu_seconds / firn.cpu_seconds, least=5)
    report("Peak memory, times the sink's", firn.peak_bytes / sink.peak_bytes, most=0.2)
    finish()


if __name__ == "__main__":
    main()
