"""Tests of what replays may remove, for every warehouse. A subclass supplies `archive`."""

import json
import re

from support.events import self_describing
from support.replays import at, day, event
from support.ticks import loaded

OVERWRITE = ("--strategy", "insert_overwrite")
ORDER = "com.acme/order/1-0-0"


def order(number, hour, size, **fields):
    return event(number, hour, unstruct=self_describing(ORDER, {"size": size}), **fields)


def stored_numbers(firn, where="bad"):
    """The txn_id of each failed event that has one."""
    found = (re.search(r'"txn_id": "?(\d+)', json.dumps(row)) for row in firn.failed_events(where))
    return sorted(int(match[1]) for match in found if match)


def limit_orders(firn, most):
    firn.registry.add(ORDER, {"size": {"type": "integer", "maximum": most}})
    firn.settings["validation"] = "all"


class OverwriteChecks:
    def test_an_event_that_loses_its_row_is_stored_as_failed(self, firn, archive):
        words = [*OVERWRITE, "--bad", "bad/"]
        limit_orders(firn, 8)
        archive.add("a.tsv", [order(n, 1, n) for n in range(10)])
        archive.replay(*words)
        limit_orders(firn, 5)
        for late in 10, 11:  # The second time, no row is lost, and nothing is stored again.
            archive.add(f"{late}.tsv", [order(late, 2, 0)])
            archive.replay(*words)
            assert stored_numbers(firn) == [6, 7, 8, 9]
        assert loaded(firn) == [*range(6), 10, 11]

    def test_a_failed_event_that_was_reloaded_is_stored_when_it_loses_its_row(self, firn, archive):
        limit_orders(firn, 0)
        archive.add("a.tsv", [order(n, 1, n) for n in range(2)])
        archive.replay(*OVERWRITE, "--bad", "first/")
        limit_orders(firn, 1)
        firn.load(firn.folder / "first")
        limit_orders(firn, 0)
        archive.add("b.tsv", [order(2, 1, 0)])
        archive.replay(*OVERWRITE, "--bad", "bad/")
        assert (loaded(firn), stored_numbers(firn)) == ([0, 2], [1])

    def test_path_removes_no_row_whose_event_may_lie_outside_it(self, firn, archive):
        """The new events outnumber the late ones, so counting rows would not show the loss."""
        streamed, late = [event(n, 1) for n in range(3)], [event(3, 1), event(4, 2)]
        firn.load(streamed + late)
        failing = event(2, 1, page_urlport="x")
        archive.add("2024-01-01/a.tsv", [*streamed[:2], failing, *(event(n, 1) for n in (5, 6, 7))])
        archive.add("2024-01-20/a.tsv", late)
        words = [*OVERWRITE, "--path", "%F", "--bad", "bad/"]
        for more in ["--dry-run"], [], ["--allow-shrink"], ["--partitions", "static"]:
            said = archive.replay(*words, *more, code=1).stderr
            assert "2024-01-01 would remove 2 rows" in said and "--allow-unmatched" in said
        assert loaded(firn) == [*range(5)]

        assert "removed 2 rows whose" in archive.replay(*words, "--force").stderr
        assert loaded(firn) == [0, 1, 5, 6, 7]
        archive.replay(*words, "--restate")
        archive.replay(*OVERWRITE, "--bad", "bad/")
        assert loaded(firn) == [0, 1, 3, 4, 5, 6, 7]

    def test_path_keeps_late_rows_whose_events_have_no_ids(self, firn, archive):
        def events(*hours):
            bodies = (self_describing(ORDER, {"size": 1}, collector_tstamp=at(h)) for h in hours)
            return map(json.dumps, bodies)

        limit_orders(firn, 1)
        archive.add("2024-01-01/a.json", events(1, 2, 3))
        archive.add("2024-01-09/late.json", events(1, 2))
        firn.load(archive.path)
        archive.add("2024-01-01/b.json", events(4, 5))
        said = archive.replay(*OVERWRITE, "--path", "%F", code=1).stderr
        assert "would remove 2 rows" in said and len(firn.scan()) == 5

    def test_path_lets_go_what_was_taken_out_of_a_file_but_not_what_was_moved(self, firn, archive):
        words = [*OVERWRITE, "--path", "%F"]
        edited = archive.add("2024-01-01/a.tsv", [event(n, 1) for n in range(4)])
        moved = archive.add("2024-01-01/b.tsv", [event(4, 1)])
        archive.replay(*words)
        edited.write_text("".join(f"{event(n, 1)}\n" for n in range(3)))
        assert "removed 1 more row" in archive.replay(*words).stderr
        moved.rename(archive.path / "elsewhere.tsv")
        archive.replay(*words, "--restate", code=1)
        assert loaded(firn) == [0, 1, 2, 4]

    def test_rows_do_not_go_with_a_file_that_has_become_unreadable(self, firn, archive):
        words = [*OVERWRITE, "--bad", "bad/"]
        archive.add("a.tsv", [event(n, 1) for n in range(3)])
        file = archive.add("b.tsv", [event(3, 1)])
        archive.replay(*words)
        file.write_text("junk\n")
        assert "may be in the unreadable files" in archive.replay(*words, code=1).stderr
        assert loaded(firn) == [*range(4)]
        archive.replay(*words, "--allow-unmatched")
        assert loaded(firn) == [*range(3)]

    def test_a_dry_run_predicts_a_shrinkage_and_force_warns_of_it(self, firn, archive):
        firn.load([event(n, 1) for n in range(9)])
        archive.add("a.tsv", [event(0, 1)])
        assert "--allow-shrink" in archive.replay(*OVERWRITE, "--dry-run", code=1).stderr
        assert "would remove 8 more" in archive.replay(*OVERWRITE, "--dry-run", "--force").stderr
        assert len(loaded(firn)) == 9
        result = archive.replay(*OVERWRITE, "--force")
        assert "removed 8 more rows than it added, leaving 1 of 9: 2024-01-01" in result.stderr
        assert result.json["shrunk"] == [[day(0), day(1)]]
