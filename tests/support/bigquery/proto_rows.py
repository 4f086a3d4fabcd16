"""Reads appended rows by their descriptor, with Google's protobuf library."""

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message import DecodeError

from support.bigquery.faults import RpcError
from support.bigquery.schema import by_name, mode
from support.bigquery.values import BAD_VALUE, scalar

INTEGERS = {Field.TYPE_INT32, Field.TYPE_INT64, Field.TYPE_UINT32}
FLOATS = {Field.TYPE_DOUBLE, Field.TYPE_FLOAT}
DECIMALS = INTEGERS | FLOATS | {Field.TYPE_UINT64, Field.TYPE_STRING, Field.TYPE_BYTES}
ACCEPTED = {
    "BOOLEAN": INTEGERS | {Field.TYPE_BOOL, Field.TYPE_UINT64},
    "BIGNUMERIC": DECIMALS,
    "DATE": {Field.TYPE_INT32, Field.TYPE_INT64, Field.TYPE_STRING},
    "FLOAT": FLOATS,
    "INTEGER": INTEGERS,
    "JSON": {Field.TYPE_STRING},
    "NUMERIC": DECIMALS,
    "RECORD": {Field.TYPE_MESSAGE},
    "STRING": {Field.TYPE_STRING},
    "TIMESTAMP": INTEGERS,
}


def message_class(descriptor):
    """The descriptor must stand alone, and follow proto2."""
    file = descriptor_pb2.FileDescriptorProto(name="row.proto", message_type=[descriptor])
    pool = descriptor_pool.DescriptorPool()
    try:
        pool.Add(file)
    except TypeError as error:
        raise RpcError("INVALID_ARGUMENT", f"Invalid proto schema: {error}") from error
    _check_numbers(descriptor)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(descriptor.name))


def _check_numbers(descriptor):
    if any(19_000 <= field.number < 20_000 for field in descriptor.field):
        raise RpcError("INVALID_ARGUMENT", "Invalid proto schema: a field number is reserved")
    for nested in descriptor.nested_type:
        _check_numbers(nested)


class RowReader:
    """Matches a message's fields with a table's, or raises what BigQuery would."""

    def __init__(self, descriptor, fields):
        columns = by_name(fields)
        self._required = [field["name"] for field in fields if mode(field) == "REQUIRED"]
        self._members = {}
        if extra := [
            field.name for field in descriptor.fields if field.name.lower() not in columns
        ]:
            why = f"Input schema has more fields than BigQuery schema, extra fields: '{extra[0]}'"
            raise RpcError("INVALID_ARGUMENT", why, "SCHEMA_MISMATCH_EXTRA_FIELDS")
        described = {field.name.lower() for field in descriptor.fields}
        if absent := [name for name in self._required if name.lower() not in described]:
            why = f"Field {absent[0]} is required, but is missing in the proto message"
            raise RpcError("INVALID_ARGUMENT", why)
        for field in descriptor.fields:
            column = columns[field.name.lower()]
            is_repeated = mode(column) == "REPEATED"
            if field.type not in ACCEPTED[column["type"]] or field.is_repeated != is_repeated:
                why = f"The proto field mismatched with BigQuery field at {field.full_name}"
                raise RpcError("INVALID_ARGUMENT", why)
            nested = field.message_type and RowReader(field.message_type, column["fields"])
            self._members[field.number] = column, is_repeated, nested

    def read_all(self, message_type, serialized_rows):
        """The rows, and (index, why) for each that is refused."""
        rows, errors = [], []
        for index, serialized in enumerate(serialized_rows):
            try:
                rows.append(self._read(message_type.FromString(serialized)))
            except (*BAD_VALUE, DecodeError) as error:
                errors.append((index, str(error)))
        return rows, errors

    def _read(self, message):
        row = {}
        for field, value in message.ListFields():
            column, is_repeated, nested = self._members[field.number]
            items = value if is_repeated else [value]
            items = [nested._read(item) if nested else _scalar(column, item) for item in items]
            row[column["name"]] = items if is_repeated else items[0]
        for name in self._required:
            if name not in row:
                raise ValueError(f"Field value of {name} cannot be empty.")
        return row


def _scalar(column, value):
    if "maxLength" in column and len(value) > int(column["maxLength"]):
        most = column["maxLength"]
        raise ValueError(
            f"Field {column['name']}: STRING({most}) has maximum length {most} "
            f"but got a value with length {len(value)}"
        )
    return scalar(column["type"], value)
