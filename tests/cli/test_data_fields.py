"""--time-field and --id-field, where the data has something unexpected or nothing."""

import pytest

from support.events import enriched, uri

KEY = "com.acme/sale/1-0-0"
OPTIONS = ["--schema", uri(KEY), "--time-field", "at", "--id-field", "id"]


@pytest.fixture(autouse=True)
def sale_schema(registry):
    registry.add(KEY, {"n": "integer"})


def test_a_compact_date_is_not_taken_for_a_count(firn):
    times = {
        "20260131": "2026-01-31T00:00:00Z",
        20260131: "2026-01-31T00:00:00Z",
        202601310506: "2026-01-31T05:06:00Z",
        "20260131050607": "2026-01-31T05:06:07Z",
        "20260131050607.5": "2026-01-31T05:06:07.500Z",
        20260131050607250: "2026-01-31T05:06:07.250Z",
        "20260131T050607Z": "2026-01-31T05:06:07Z",
        "20260131T060607+01:00": "2026-01-31T05:06:07Z",
        0: "1970-01-01T00:00:00Z",
        86400: "1970-01-02T00:00:00Z",
        1701011200: "2023-11-26T15:06:40Z",
        1767225600000000: "2026-01-01T00:00:00Z",
    }
    firn.load([{"at": at} for at in times], *OPTIONS)
    assert firn.column("collector_tstamp") == list(times.values())


def test_digits_that_only_resemble_a_date_fail_as_ambiguous(firn):
    times = [2026, "202601", 260131, 2026031, 20261301, "31012026", 2099013105, 20260131250000]
    [failure] = firn.load([{"at": at} for at in times], *OPTIONS, code=1).json["failures"]
    assert "'at', the --time-field, is ambiguous" in failure["cause"]


def test_a_warning_counts_the_events_that_lack_a_path(firn):
    whole = {"at": "2026-01-01", "id": "a"}
    result = firn.load([whole, {"id": "b"}, {"at": None, "id": {}}, enriched()], *OPTIONS)
    assert "warning: 3 events had no value at 'at', the --time-field" in result.stderr
    assert "warning: 2 events had no value at 'id', the --id-field" in result.stderr
    assert (result.json["lacking_time_field"], result.json["lacking_id_field"]) == (3, 2)
    assert "had no value" not in firn.load([whole], *OPTIONS).stderr
