"""The fake's Storage Write API, on Google's published messages."""

import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from urllib.parse import parse_qs

import grpc
from google.cloud.bigquery_storage_v1 import types
from google.rpc import status_pb2
from grpc_status import rpc_status

from support.bigquery import proto_rows
from support.bigquery.faults import ApiError, Disconnect, RpcError
from support.bigquery.schema import ALIASES, mode
from support.bigquery.tables import LOCATION, Table

SERVICE = "google.cloud.bigquery.storage.v1.BigQueryWrite"
STREAM_NAME = re.compile(r"projects/([^/]+)/datasets/([^/]+)/tables/([^/]+)(?:/streams/([^/]+))?")
STORAGE_TYPES = {old: new for new, old in ALIASES.items()} | {"FLOAT": "DOUBLE"}
CODES = {"notFound": "NOT_FOUND", "authError": "UNAUTHENTICATED"}
ROW_ERRORS_LISTED = 3  # The list is not promised to be whole.


@dataclass
class Stream:
    name: str
    table: Table
    count: int = 0
    is_finalized: bool = False
    connection: object = None

    @property
    def is_default(self):
        return self.name.endswith("/_default")


@dataclass
class Connection:
    """What a call of AppendRows keeps between requests."""

    stream: Stream = None
    descriptor: object = None
    message_type: type = None
    fields: list = field(default_factory=list)
    reader: proto_rows.RowReader = None


class WriteApi:
    def __init__(self, dataset, faults, authority, certificate):
        self.streams = {}
        self.request_sizes = []
        # Google does not say which refusals come in a reply, and which end the call.
        self.refuses_in_replies = False
        self._dataset, self._faults, self._authority = dataset, faults, authority
        unary = {
            "CreateWriteStream": (self._create, types.CreateWriteStreamRequest, "parent"),
            "GetWriteStream": (self._get, types.GetWriteStreamRequest, "name"),
            "FinalizeWriteStream": (self._finalize, types.FinalizeWriteStreamRequest, "name"),
        }
        handlers = {name: self._unary(name, *how) for name, how in unary.items()}
        handlers["AppendRows"] = grpc.stream_stream_rpc_method_handler(
            self._append_rows,
            types.AppendRowsRequest.pb().FromString,
            types.AppendRowsResponse.serialize,
        )
        self._server = grpc.server(
            ThreadPoolExecutor(64),
            [grpc.method_handlers_generic_handler(SERVICE, handlers)],
            options=[("grpc.max_receive_message_length", -1), ("grpc.so_reuseport", 0)],
        )
        if certificate:
            pair = certificate.key_file.read_bytes(), certificate.file.read_bytes()
            port = self._server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([pair]))
        else:
            port = self._server.add_insecure_port("127.0.0.1:0")
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{port}"
        self._server.start()

    def close(self):
        self._server.stop(None).wait()

    def _unary(self, name, method, request_type, routed_by):
        def handle(request, context):
            with _ending_on_error(context):
                self._admit(context, routed_by, getattr(request, routed_by))
                yield self._faults.run(name, partial(self._locked, method, request))

        # On the wire it is the same as a unary call, but a fault can end it without a reply.
        return grpc.unary_stream_rpc_method_handler(
            handle, request_type.deserialize, lambda reply: type(reply).serialize(reply)
        )

    def _locked(self, method, *arguments):
        with self._dataset.lock:
            return method(*arguments)

    def _admit(self, context, key, resource):
        metadata = context.invocation_metadata()
        self._authority.admit(dict(metadata))
        routing = "&".join(value for name, value in metadata if name == "x-goog-request-params")
        if parse_qs(routing).get(key) != [resource]:
            raise RpcError("INVALID_ARGUMENT", f"Cannot route on '{key}' to {LOCATION}")

    def _table(self, name):
        if not (match := STREAM_NAME.fullmatch(name)):
            raise RpcError("INVALID_ARGUMENT", f"Invalid stream name. Entity: {name}")
        self._dataset.check(match[1], match[2])
        return self._dataset.table(match[3])

    def _stream(self, name):
        table = self._table(name)
        if name.endswith("/streams/_default"):
            return Stream(name, table)
        if name not in self.streams or self.streams[name].table is not table:
            raise RpcError("NOT_FOUND", f"Stream is not found: {name}", "STREAM_NOT_FOUND")
        return self.streams[name]

    def _create(self, request):
        if request.write_stream.type_ != types.WriteStream.Type.COMMITTED:
            raise RpcError("UNIMPLEMENTED", "The fake has only committed streams")
        name = f"{request.parent}/streams/{uuid.uuid4().hex}"
        self.streams[name] = Stream(name, self._table(request.parent))
        return self._get(types.GetWriteStreamRequest(name=name, view="FULL"))

    def _get(self, request):
        stream = self._stream(request.name)
        reply = types.WriteStream(name=stream.name, type_="COMMITTED", location=LOCATION)
        if request.view == types.WriteStreamView.FULL:
            reply.table_schema = _table_schema(stream.table.streaming_fields)
        return reply

    def _finalize(self, request):
        stream = self._stream(request.name)
        if stream.is_default:
            raise RpcError("INVALID_ARGUMENT", "Cannot finalize _default", "INVALID_STREAM_TYPE")
        stream.is_finalized = True
        return types.FinalizeWriteStreamResponse(row_count=stream.count)

    def _append_rows(self, requests, context):
        connection = Connection()
        with _ending_on_error(context):
            for request in requests:
                if not connection.stream:
                    self._admit(context, "write_stream", request.write_stream)
                self._locked(self._follow, connection, request)
                try:
                    append = partial(self._locked, self._append, connection, request)
                    reply = self._faults.run("AppendRows", append)
                except RpcError as error:
                    if not (error.in_reply or self.refuses_in_replies):
                        raise
                    rows = [{"index": i, "code": 1, "message": why} for i, why in error.row_errors]
                    reply = types.AppendRowsResponse(error=_status(error), row_errors=rows)
                reply.write_stream = connection.stream.name
                yield reply

    def _follow(self, connection, request):
        """Takes the stream and the descriptor from a request that has them."""
        descriptor = request.proto_rows.writer_schema.proto_descriptor
        if not connection.stream:
            connection.stream = self._stream(request.write_stream)
            connection.stream.connection = connection
        if request.write_stream not in ("", connection.stream.name):
            raise RpcError("UNIMPLEMENTED", "The fake takes one stream on each connection")
        if descriptor.name and descriptor != connection.descriptor:
            if connection.descriptor and not (
                connection.stream.is_default and request.write_stream
            ):
                raise RpcError("INVALID_ARGUMENT", "A new schema needs a new connection")
            connection.descriptor, connection.reader = descriptor, None
            connection.message_type = proto_rows.message_class(descriptor)
        if not connection.descriptor:
            raise RpcError("INVALID_ARGUMENT", "The first request must have a writer schema")

    def _append(self, connection, request):
        stream, reply = connection.stream, types.AppendRowsResponse(append_result={})
        self._stream(stream.name)
        self.request_sizes.append(request.ByteSize())
        if request.ByteSize() > self._dataset.limits.request_bytes:
            raise RpcError("INVALID_ARGUMENT", "The AppendRows request is too large")
        _check_position(connection, request)
        fields = stream.table.streaming_fields
        if not connection.reader or fields is not connection.fields:
            connection.reader = proto_rows.RowReader(connection.message_type.DESCRIPTOR, fields)
            if connection.fields and fields != connection.fields:
                reply.updated_schema = _table_schema(fields)
            connection.fields = fields
        serialized = request.proto_rows.rows.serialized_rows
        if not serialized:
            raise RpcError("INVALID_ARGUMENT", "Rows must be specified")
        rows, errors = connection.reader.read_all(connection.message_type, serialized)
        if errors:
            why = "Errors found while processing rows. Please refer to the row_errors field."
            raise RpcError("INVALID_ARGUMENT", why, None, errors[:ROW_ERRORS_LISTED], in_reply=True)
        _check_partition_times(stream.table, rows)
        if not stream.is_default:
            reply.append_result = {"offset": stream.count}
        stream.table.rows += rows
        stream.count += len(rows)
        return reply


def _check_position(connection, request):
    def refuse(code, why, storage_code):
        raise RpcError(code, f"{why} Entity: {stream.name}", storage_code, in_reply=True)

    stream = connection.stream
    if stream.is_finalized:
        refuse("INVALID_ARGUMENT", "Stream has been finalized.", "STREAM_FINALIZED")
    if stream.connection is not connection:
        raise RpcError("ABORTED", "Closing the stream because another connection was opened")
    if not request.HasField("offset"):
        return
    if stream.is_default:
        raise RpcError("INVALID_ARGUMENT", "The default stream does not take an offset")
    offsets = f"expected offset {stream.count}, received {request.offset.value}."
    if request.offset.value < stream.count:
        refuse("ALREADY_EXISTS", f"The offset is within stream, {offsets}", "OFFSET_ALREADY_EXISTS")
    if request.offset.value > stream.count:
        refuse("OUT_OF_RANGE", f"The offset is beyond stream, {offsets}", "OFFSET_OUT_OF_RANGE")


def _check_partition_times(table, rows):
    """One such row fails the whole request, and is not pointed out."""
    name, now = table.resource.get("timePartitioning", {}).get("field"), datetime.now(UTC)
    for moment in (row[name] for row in rows if isinstance(row.get(name), datetime)):
        if not now - timedelta(days=3650) < moment < now + timedelta(days=366):
            why = (
                f"Value for field {name} of the destination table is outside the allowed bounds. "
                "You can only stream to date range within 3650 days in the past and 366 days in "
                "the future relative to the current date."
            )
            raise RpcError("INVALID_ARGUMENT", why)


def _table_schema(fields):
    def convert(field):
        kind = STORAGE_TYPES.get(field["type"], field["type"])
        nested = [convert(member) for member in field.get("fields", [])]
        return {"name": field["name"], "type_": kind, "mode": mode(field), "fields": nested}

    return types.TableSchema(fields=[convert(field) for field in fields])


def _status(error):
    status = status_pb2.Status(code=error.code.value[0], message=str(error))
    if error.storage_code:
        detail = types.StorageError(code=error.storage_code, error_message=str(error))
        status.details.add().Pack(types.StorageError.pb(detail))
    return status


@contextmanager
def _ending_on_error(context):
    try:
        yield
    except Disconnect:
        context.abort(grpc.StatusCode.UNAVAILABLE, "Connection reset by peer")
    except ApiError as error:
        context.abort(grpc.StatusCode[CODES[error.reason]], str(error))
    except RpcError as error:
        if error.code == grpc.StatusCode.OK:  # The call ends without an answer.
            return
        context.abort_with_status(rpc_status.to_status(_status(error)))
