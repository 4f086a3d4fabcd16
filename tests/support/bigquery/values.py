"""Rows as the fake keeps them: dicts of Python values, without their nulls. JSON is text."""

import json
from datetime import UTC, date, datetime, timedelta
from decimal import Context, Decimal

from support.bigquery.schema import mode

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
DECIMAL_DIGITS = {"NUMERIC": (29, 9), "BIGNUMERIC": (38, 38)}  # Before and after the point.
BAD_VALUE = (ValueError, ArithmeticError)


def scalar(kind, value):
    """A value of protobuf or Avro as a column holds it, or one of the errors in BAD_VALUE."""
    if kind == "TIMESTAMP":
        return value if isinstance(value, datetime) else EPOCH + value * MICROSECOND
    if kind == "DATE" and not isinstance(value, date):
        is_text = isinstance(value, str)
        return date.fromisoformat(value) if is_text else EPOCH.date() + timedelta(days=value)
    if kind in DECIMAL_DIGITS:
        return _decimal(value, *DECIMAL_DIGITS[kind])
    if kind in ("STRING", "JSON") and isinstance(value, bytes):
        raise ValueError("the string is not valid UTF-8")
    if kind == "JSON":
        json.loads(value, parse_constant=_refuse_constant, parse_int=_exact, parse_float=_exact)
    return bool(value) if kind == "BOOLEAN" else value


def _decimal(value, whole, scale):
    exact = Context(prec=100)
    if isinstance(value, bytes):
        value = Decimal(int.from_bytes(value, "little", signed=True)).scaleb(-scale, exact)
    number = Decimal(str(value)).normalize(exact)
    if not number.is_finite() or number.adjusted() >= whole or number.as_tuple().exponent < -scale:
        raise ValueError(f"Invalid NUMERIC value: {value}")
    return number


def _exact(text):
    """Refuses a number that 64 bits do not hold, which Google's parser refuses or rounds."""
    is_integer = text.lstrip("-").isdigit() and -(2**63) <= int(text) < 2**64
    forms = [repr(float(text)), *(f"{float(text):.{digits}g}" for digits in range(1, 18))]
    if not is_integer and Decimal(text) not in map(Decimal, forms):
        raise ValueError(f"Input number: {text} cannot round-trip through string representation")


def _refuse_constant(name):
    raise ValueError(f"{name} is not JSON")


def as_cells(fields, row, micros):
    """A row as the REST API gives it. Timestamps are seconds, as floats, unless `micros`."""
    return {"f": [{"v": _cell(field, row.get(field["name"]), micros)} for field in fields]}


def _cell(field, value, micros):
    if mode(field) == "REPEATED":
        item = field | {"mode": "NULLABLE"}
        return [{"v": _cell(item, each, micros)} for each in value or []]
    if value is None:
        return None
    match field["type"]:
        case "RECORD":
            return as_cells(field["fields"], value, micros)
        case "TIMESTAMP":
            count = (value - EPOCH) // MICROSECOND
            return str(count) if micros else f"{Decimal(repr(count / 1e6)):E}".replace("E+", "E")
        case "BOOLEAN":
            return json.dumps(value)
        case "NUMERIC" | "BIGNUMERIC":
            return f"{value:f}"
    return str(value)
