"""The workloads, and how Firn is run on them."""

import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from support.readers import duckdb_rows

BENCH = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "firn"
PUBLIC_DATA = Path(os.environ.get("FIRN_TEST_DATA", BENCH.parents[1] / "shared/data"))
# Files of PUBLIC_DATA in which every event loads, and the registries that they need.
PUBLIC_SAMPLES = {"ecommerce-a.tsv": "ecommerce", "rdb-custom-contexts.tsv": "rdb-loader"}

Command = list[str | Path]


@dataclass
class Workload:
    firn: Path
    count: int
    events: Path
    registry: Path
    scratch: Path
    more_registries: tuple[Path, ...] = ()

    def varied(self, count: int) -> "Workload":
        """Events of the same schemas in which little repeats."""
        return replace(self, count=count, events=cached_events(count, "varied", "other_events.py"))

    def public(self, count: int) -> "Workload | None":
        """Other people's events, multiplied with fresh ids. None if they are absent."""
        samples = [PUBLIC_DATA / "events" / name for name in PUBLIC_SAMPLES]
        if not all(sample.exists() for sample in samples):
            return None
        events = cached_events(count, "public", "other_events.py", *samples)
        registries = tuple(PUBLIC_DATA / "registries" / name for name in PUBLIC_SAMPLES.values())
        return replace(self, count=count, events=events, more_registries=registries)

    def load_command(self, table: Path, threads: int) -> Command:
        return [self.firn, "load", self.events, *self._options(table, threads)]

    def run_command(self, table: Path | str, threads: int, brokers: str, topic: str) -> Command:
        return self.stream_command(table, threads, ["--brokers", brokers, "--topic", topic])

    def stream_command(self, table: Path | str, threads: int, source: Command) -> Command:
        no_probe = ["--set", "monitoring.healthProbe.port=0"]
        return [self.firn, "run", *source, *no_probe, *self._options(table, threads)]

    def with_clock(self, **variables: int) -> Command:
        """The words before a command that give it the clock of shift_clock.c."""
        library = self.scratch / "shift_clock.so"
        if not library.exists():
            build: Command = ["cc", "-shared", "-fPIC", "-o", library, BENCH / "shift_clock.c"]
            subprocess.run(build, check=True)
        return ["env", f"LD_PRELOAD={library}", *(f"{k}={v}" for k, v in variables.items())]

    def lines(self) -> Iterator[bytes]:
        with self.events.open("rb") as file:
            yield from (line.rstrip(b"\n") for line in file)

    def _options(self, table: Path | str, threads: int) -> Command:
        options: Command = ["--table", table, "--threads", str(threads)]
        for registry in (self.registry, *self.more_registries):
            options += ["--iglu", registry]
        return options


@contextmanager
def open_workload(firn: Path, count: int) -> Iterator[Workload]:
    registry, events = iglu_central(), cached_events(count)
    # Beside the events rather than in /tmp, which may be memory.
    with tempfile.TemporaryDirectory(prefix="bench-", dir=CACHE) as scratch:
        yield Workload(firn.resolve(), count, events, registry, Path(scratch))


def iglu_central() -> Path:
    folder = Path(os.environ.get("IGLU_CENTRAL", PUBLIC_DATA / "iglu-central"))
    if not (folder / "schemas").is_dir():
        sys.exit(
            f"{folder} has no schemas/. Clone https://github.com/snowplow/iglu-central "
            "and name its folder in IGLU_CENTRAL."
        )
    return folder.resolve()


def cached_events(
    count: int, name: str = "events", script: str = "make_events.py", *samples: Path
) -> Path:
    generator = BENCH / script
    path = CACHE / f"{name}-{count}-{hashlib.sha256(generator.read_bytes()).hexdigest()[:12]}.tsv"
    if not path.exists():
        print(f"Making {count:,} events in {path}", file=sys.stderr)
        CACHE.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        with draft.open("wb") as file:
            command: Command = [sys.executable, generator, str(count), *samples]
            subprocess.run(command, stdout=file, check=True)
        draft.replace(path)
    return path


def check_rows(what: str, found: int, expected: int) -> None:
    if found != expected:
        sys.exit(f"{what} holds {found:,} rows, not {expected:,}")


def check_table(table: Path, expected: int) -> None:
    [result] = duckdb_rows(table, "SELECT count(event_id) AS n FROM events")
    check_rows("Firn's table", result["n"], expected)
