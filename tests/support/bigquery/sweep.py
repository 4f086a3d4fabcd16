"""The fake as a medium of support.sweep, with its faults and the commands to try them on."""

import copy
import ctypes
import shutil
import threading
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, replace

from grpc import StatusCode

from support import sweep
from support.bigquery.fake import FakeBigQuery
from support.bigquery.faults import ApiError, Disconnect, RpcError
from support.bigquery.web import Reply
from support.bigquery.write_paths import EXACTLY_ONCE
from support.media import FOR_EVER
from support.rdkafka import CONSUMER, TIMEOUT_MS, TopicPartition, check, client, partition_list, rd
from support.sweep import BROKEN, event
from support.upkeep import upkeep

REST, JOB, UNARY, APPEND = "r", "j", "u", "a"
GRPC = UNARY + APPEND
UNHEARD_OF = "Words that no release knows"


@dataclass(frozen=True)
class Fault:
    kinds: str  # Of the calls that it strikes.
    answer: object  # An exception to raise, or a Reply.
    count: int = 1
    lands: bool = False  # The first call is carried out all the same.

    def __str__(self):
        return f"{self!r} {getattr(self.answer, '__dict__', '')}"


def _grpc_faults(code):
    error = RpcError(code.name, UNHEARD_OF)
    return [
        Fault(APPEND, RpcError(code.name, UNHEARD_OF, in_reply=True)),
        Fault(GRPC, error, lands=True),
        Fault(GRPC, error, count=FOR_EVER),
    ]


def _api_error(reason):
    return ApiError(reason, UNHEARD_OF)


REFUSALS = ["invalid", "authError", "accessDenied", "notFound", "duplicate", "conditionNotMet"]
GRPC_FAULTS = [fault for code in StatusCode for fault in _grpc_faults(code)]
REST_FAULTS = [
    *(Fault(REST, _api_error(reason)) for reason in [*REFUSALS, "rateLimitExceeded"]),
    Fault(REST, _api_error("notInvented"), lands=True),
    Fault(REST, _api_error("backendError"), count=3),
    Fault(REST, _api_error("backendError"), count=FOR_EVER),
    Fault(REST, Reply(200)),
    Fault(REST, Disconnect(), lands=True),
    Fault(REST, Disconnect(), lands=True, count=FOR_EVER),
]
JOB_FAULTS = [Fault(JOB, _api_error(reason)) for reason in ("backendError", "notInvented")]


def _kind_of(call):
    if call.startswith("job."):
        return JOB
    return REST if "." in call else APPEND if call == "AppendRows" else UNARY


class BigQuery:
    """Its input, its schemas and its failed events lie on a disk that does not fail."""

    def __init__(self, firn):
        self.fake = FakeBigQuery()
        self.fake.limits.updates = FOR_EVER
        self.fake.target.attach(firn)
        firn.settings["retries.alterTableWait.delay"] = "1ms"
        self.root, self.iglu = firn.folder / "input", firn.registry.path
        self.failed = firn.folder / "_failed"
        self.calls, self._lock = [], threading.Lock()

    def put(self, name, data):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(data)

    def contents(self):
        """Without what differs from one try to the next, such as times and random names."""
        fake = self.fake
        tables = [
            (table.fields, [(row.get("txn_id"), row.get("turn"), row.get("state")) for row in rows])
            for table in fake.dataset.tables.values()
            for rows in [table.rows]
        ]
        jobs = [(name, bool(job.error)) for name, job in fake.rest.jobs.by_id.items()]
        return {
            "tables": tables,
            "jobs": [job for job in jobs if job[0].startswith("firn_")],
            "streams": [(it.count, it.is_finalized) for it in fake.write_api.streams.values()],
            "failed": len(self.failed_events()),
        }

    def failed_events(self):
        return [line for file in self.failed.glob("*") for line in file.read_bytes().splitlines()]

    def save(self):
        for stream in self.fake.write_api.streams.values():
            stream.connection = None
        self._saved = copy.deepcopy(self._stores())

    def restore(self):
        with self.fake.dataset.lock:
            for store, saved in zip(self._stores(), copy.deepcopy(self._saved), strict=True):
                store.clear()
                store.update(saved)
        shutil.rmtree(self.failed, ignore_errors=True)

    def close(self):
        self.fake.close()

    def _stores(self):
        fake = self.fake
        return fake.dataset.tables, fake.write_api.streams, fake.rest.jobs.by_id

    @contextmanager
    def failing(self, fault, first):
        def strike(name, call):
            if _kind_of(name) not in fault.kinds:
                return call()
            with self._lock:
                since = len(self.calls) - first
                self.calls.append(name)
            if not 0 <= since < fault.count:
                return call()
            if since == 0 and fault.lands:
                call()
            if isinstance(fault.answer, Exception):
                raise fault.answer.with_traceback(None)
            return fault.answer

        self.calls, self.fake.faults.around = [], strike
        yield {}
        self.fake.faults.around = None


class _InBigQuery:
    """What a trial does differently there."""

    faults = REST_FAULTS + JOB_FAULTS
    sample_size, lanes = 2, 1

    def table_words(self):
        return ["--bad", f"{self.medium.failed}/"]

    def rows(self):
        """Whatever went wrong, no good event has failed."""
        assert all(BROKEN.encode() in line for line in self.failed_events())
        return sorted(self.medium.fake.column("txn_id"))

    def failed_events(self):
        return self.medium.failed_events()


class Load(_InBigQuery, sweep.Load):
    def check(self, rows, result):
        if result.code and rows == self.states[-1]:
            assert "may yet load every row" in result.stderr


class Create(Load):
    states = ([], [1, 10])

    def prepare(self):
        self.put("new", [1, 10], BROKEN)


class Merge(_InBigQuery, sweep.Trial):
    states = ([0, 11], [0, 10, 11])
    strategy = "merge"

    def prepare(self):
        self.put("archive/a", [0, 10, 11], BROKEN)
        self.replay(1, "--strategy", self.strategy)
        if 11 in self.states[0]:
            self.put("old", [11])
            self.load("old")

    def command(self, **how):
        return self.replay(2, "--strategy", self.strategy, **how)

    def check(self, rows, result):
        self.assert_days_done(1 + self.states.index(rows))


class Overwrite(Merge):
    strategy = "insert_overwrite"


class Append(Merge):
    """Only the ledger keeps it from repeating rows."""

    states = ([0], [0, 10, 11])
    strategy = "append"


class _NotedOffset(ctypes.Structure):
    _fields_ = [*TopicPartition._fields_, ("note", ctypes.c_void_p), ("size", ctypes.c_size_t)]


@contextmanager
def _group_entry(broker, group, topic, offset):
    with (
        client(CONSUMER, {"bootstrap.servers": broker.brokers, "group.id": group}) as consumer,
        partition_list(topic, {0: offset}) as (handle, [entry]),
    ):
        yield consumer, handle, _NotedOffset.from_address(ctypes.addressof(entry))


def read_offset(broker, group, topic):
    """The group's offset of partition 0, and the metadata that was committed with it."""
    with _group_entry(broker, group, topic, -1) as (consumer, handle, entry):
        check(rd.committed(consumer, handle, TIMEOUT_MS))
        return entry.offset, ctypes.string_at(entry.note, entry.size) if entry.size else b""


def commit_offset(broker, group, topic, offset, note):
    with _group_entry(broker, group, topic, offset) as (consumer, handle, entry):
        text = ctypes.create_string_buffer(note)
        entry.note, entry.size = ctypes.addressof(text), len(note)
        error = rd.commit(consumer, handle, 0)
        entry.note = None  # Or the library would free it.
        check(error)


class Run(_InBigQuery, sweep.Trial):
    """Each row has a request of its own. The last owner wrote row 0, and died before it knew."""

    states = ([0], [0, 1], [0, 1, 10])
    faults = GRPC_FAULTS + REST_FAULTS
    settings = {"batching.maxBytes": 100, "batching.writeBatchConcurrency": 1}
    sample_size, lanes = 5, 3

    def prepare(self):
        def write_and_deny(call):
            call()
            raise RpcError("PERMISSION_DENIED", UNHEARD_OF)

        self.topic = self.kafka.create_topic(uuid.uuid4().hex)
        self.kafka.produce(self.topic, [event(0)])
        self.group = uuid.uuid4().hex
        self.medium.fake.faults.add("AppendRows", write_and_deny)
        self.command(code=1)
        self.left = read_offset(self.kafka, self.group, self.topic)
        self.kafka.produce(self.topic, [event(1), BROKEN, event(10)])

    def restore(self):
        super().restore()
        self.group = uuid.uuid4().hex
        commit_offset(self.kafka, self.group, self.topic, *self.left)

    def adapt(self, fault):
        """A stream would wait a quarter of an hour for a table that is not found."""
        return replace(fault, count=min(fault.count, 25))

    def command(self, **how):
        settings = self.settings | {"input.consumerConf.group.id": self.group}
        words = ["--brokers", self.kafka.brokers, "--topic", self.topic, "--until-caught-up"]
        return upkeep(self.firn, "run", *words, *self.input, settings=settings, **how)

    def contents(self):
        return read_offset(self.kafka, self.group, self.topic)[0], super().contents()

    def rows(self):
        return sorted(set(super().rows()))

    def check(self, rows, result):
        """No offset has passed an event that is neither a row nor a failed event."""
        offset, _ = read_offset(self.kafka, self.group, self.topic)
        stored = [0 in rows, 1 in rows, bool(self.failed_events()), 10 in rows]
        assert all(stored[:offset]) and (result.code or offset == len(stored))


class RunExactlyOnce(Run):
    faults = Run.faults + JOB_FAULTS
    settings = Run.settings | EXACTLY_ONCE

    def rows(self):
        return _InBigQuery.rows(self)


TRIALS = [Create, Load, Run, RunExactlyOnce, Merge, Overwrite, Append]
