"""Entities that recur byte for byte come from a cache, and must load like any others."""

import json

from support.erasing import ANN, BOB, USER, counts, erase, numbers
from support.events import self_describing
from support.replays import event

CONTEXTS = "com.snowplowanalytics.snowplow/contexts/1-0-1"
AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko)"


def visit(number, field):
    """The even numbers are Ann's. The JSON is compact, as enrichment writes it."""
    data = {"id": BOB if number % 2 else ANN, "agent": AGENT, "undeclared": 1}
    wrapper = self_describing(CONTEXTS, [self_describing("com.acme/user/1-0-0", data)])
    return event(number, number, **{field: json.dumps(wrapper, separators=(",", ":"))})


def test_each_repeat_is_stored_counted_and_checked_for_erasure(firn):
    firn.registry.add("com.acme/user/1-0-0", {"id": "string", "agent": "string"})
    events = [visit(number, "contexts" if number < 10 else "derived") for number in range(20)]
    assert list(firn.load(events).json["dropped_keys"].values()) == [20]
    stored = dict(zip(firn.column("txn_id"), firn.column(USER), strict=True))
    assert [(user["id"], user["agent"]) for n in range(20) for user in stored[n]] == 10 * [
        (ANN, AGENT),
        (BOB, AGENT),
    ]
    erase(firn, column=f"{USER}.id")
    assert counts(firn.load(events)) == (10, 0, 10)
    assert set(numbers(firn)) == set(range(1, 20, 2))
