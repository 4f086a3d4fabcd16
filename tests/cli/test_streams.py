"""Whatever becomes of standard output and error, the exit code tells whether a table changed."""

import pytest

from support.events import enriched
from support.replays import Archive, event

# A pipe's reader is gone once `wait` has seen the process substitution end.
BROKEN = {
    "full": 'exec "$@" {}>/dev/full',
    "closed": 'exec "$@" {}>&-',
    "broken pipe": 'exec 7> >(:); wait $!; exec "$@" {}>&7',
}


def with_broken(firn, how, descriptor=1):
    firn.launcher = ["bash", "-c", BROKEN[how].format(descriptor), "bash"]


@pytest.mark.parametrize("descriptor", [1, 2])
@pytest.mark.parametrize("how", BROKEN)
def test_a_load_that_committed_exits_with_0(firn, how, descriptor):
    with_broken(firn, how, descriptor)
    result = firn.load([enriched(), "fails, so there is a warning"])
    assert descriptor == 2 or "cannot write to standard output" in result.stderr
    firn.launcher = []
    assert (len(firn.scan()), len(firn.failed_events())) == (1, 1)


@pytest.mark.parametrize("how", ["full", "broken pipe"])
def test_every_command_that_changes_a_table_exits_with_0(firn, kafka, how):
    archive, topic, table = Archive(firn), kafka.create_topic(), ["--table", firn.table]
    archive.add("a.tsv", [event(1, 0)])
    kafka.produce(topic, [enriched()])
    with_broken(firn, how)
    results = [
        firn.run(kafka, topic),
        archive.replay("--force"),
        firn(
            "offsets", *table, "--brokers", kafka.brokers, "--topic", topic, "--reset", "earliest"
        ),
        firn("optimize", *table),
        firn("rollback", *table, "--to", "2999-01-01"),
        firn("vacuum", *table),
    ]
    assert all("did its work all the same" in result.stderr for result in results)


def test_a_dry_run_fails_if_its_result_is_lost(firn):
    with_broken(firn, "full")
    assert "standard output" in firn.load([enriched()], "--dry-run", code=1).stderr


def test_no_file_takes_the_place_of_a_closed_stream(firn):
    with_broken(firn, "closed", 0)
    assert "standard input" in firn.load(firn.write([enriched()]), "-", code=1).stderr

    firn.launcher = ["bash", "-c", 'exec "$@" <&- >&- 2>&-', "bash"]
    firn.load([enriched(), "fails"])
    firn.launcher = []
    assert (len(firn.scan()), len(firn.failed_events())) == (1, 1)


@pytest.mark.parametrize("how", BROKEN)
def test_failed_events_that_standard_output_loses_stop_the_load(firn, how):
    with_broken(firn, how)
    result = firn.load([enriched(), "fails"], "--bad", "/dev/stdout", code=1)
    assert "cannot store failed events" in result.stderr
    firn.launcher = []
    assert firn.scan() == []
