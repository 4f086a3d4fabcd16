"""A number in a JSON column keeps its value, or its event fails."""

import json
import random
import struct

from support.bigquery.values import scalar
from support.bigquery.write_paths import BAD
from support.ticks import COLUMN, tick

pytest_plugins = ["support.bigquery.fixtures"]

KEPT = ["0", "-0.0", "0e999", "1.50", "1E2", "1e308", "5e-324", "0.30000000000000004", '"1e400"']
KEPT += [str(2**64 - 1), str(-(2**63)), str(10**20), "5.684341886080802e-14", "0.10000000000000001"]
CHANGED = [
    "1e400",
    "-1e400",
    "1e-400",
    "4e-324",
    "1.8e308",
    "0.10000000000000002111",
    "1." + "3" * 30,
]
CHANGED += [str(2**64 + 1), str(-(2**63) - 1), "123456789" * 4, "9007199254740993.0"]


def with_number(number, text):
    data = {"any": {"1e400": [True, {"x": "NUMBER"}]}}
    return tick(number, data=data).replace('"NUMBER"', text)


def is_exact(text):
    try:
        return bool(scalar("JSON", text))
    except ValueError:
        return False


def test_an_event_fails_if_bigquery_would_refuse_or_round_a_number(firn, registry, fake, write):
    registry.add("com.acme/tick/1-0-0", {"any": "object"})
    write([with_number(*each) for each in enumerate(KEPT + CHANGED)])
    stored = {row["txn_id"]: row[COLUMN]["any"] for row in fake.table.rows}
    assert stored == {n: f'{{"1e400":[true,{{"x":{text}}}]}}' for n, text in enumerate(KEPT)}
    failed = firn.failed_events(BAD)
    assert len(failed) == len(CHANGED)
    assert all("refuse or round" in json.dumps(event) for event in failed)


def test_random_numbers_are_judged_as_python_judges_them(firn, registry, fake):
    registry.add("com.acme/tick/1-0-0", {"any": "object"})
    chance = random.Random(1)
    doubles = [struct.unpack("d", struct.pack("Q", chance.getrandbits(62)))[0] for _ in range(300)]
    doubles += [2.0**power for power in range(-1074, 1024, 7)]
    texts = [
        text for it in doubles for text in (repr(it), f"{it:.16g}", f"{it:.17g}", f"{it:.18g}")
    ]
    firn.load([with_number(*each) for each in enumerate(texts)], "--bad", BAD)
    assert sorted(fake.column("txn_id")) == [n for n, text in enumerate(texts) if is_exact(text)]


def test_a_table_that_keeps_json_as_text_takes_any_number(firn, registry):
    registry.add("com.acme/tick/1-0-0", {"any": "object"})
    firn.load([with_number(1, "1e400")])
    assert '"x":1e400' in firn.column(COLUMN)[0]["any"]
