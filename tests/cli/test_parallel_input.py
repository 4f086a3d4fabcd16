"""Several files are read at once, and the outcome is still that of reading them in turn."""

import gzip
import threading

import pytest

from support.events import enriched
from support.replays import Archive, day, event
from support.ticks import loaded

PADDING = "x" * 8000
MANY = ("--threads", 4)


def slow_then_quick(firn, end_of_first, others):
    """A folder whose first file takes much longer to read than those after it."""
    folder = firn.folder / "in"
    folder.mkdir()
    lines = (enriched(page_url=PADDING) + "\n").encode() * 500
    (folder / "0").write_bytes(gzip.compress(lines, 1) + end_of_first)
    for number in range(1, 9):
        (folder / str(number)).write_bytes(others)
    return folder


def test_the_first_broken_file_is_the_one_that_is_named(firn):
    folder = slow_then_quick(firn, b"\x1f\x8b", b"PAR1\x15")
    assert "in/0': the gzip data is cut short" in firn.load(folder, *MANY, code=1).stderr
    archive = Archive(firn)
    archive.path = folder
    assert "in/0': the gzip data is cut short" in archive.replay(*MANY, code=1).stderr
    assert archive.intervals()["unreadable_files"] == ["0"]


@pytest.mark.parametrize(("words", "code"), [([], 0), (["--max-failed", 0], 1)])
def test_the_first_failed_event_is_the_example(firn, words, code):
    folder = slow_then_quick(firn, gzip.compress(b"no event\n"), b"no event\n")
    assert "in/0:501" in firn.load(folder, *MANY, *words, code=code).stderr


def test_too_many_failed_events_stop_the_reading_of_a_large_file(firn):
    firn.load(["no event" + PADDING] * 1000, *MANY, "--max-failed", 0, code=1)
    assert 0 < len(firn.failed_events()) < 500


def test_the_first_of_a_key_wins_although_a_later_file_is_read_sooner(firn):
    archive = Archive(firn)
    filler = [event(100 + n, 0, page_url=PADDING) for n in range(400)]
    archive.add("0.gz", [*filler, event(1, 0, user_id="first"), event(2, 0, page_urlport="x")])
    for name in "12345":
        archive.add(name, [event(1, 0, user_id=name), event(2, 0, user_id=name)])
    assert archive.replay(*MANY).json["duplicates"] == 9
    users = {row["txn_id"]: row["user_id"] for row in firn.scan(columns=["txn_id", "user_id"])}
    assert (len(users), users[1], users[2]) == (402, "first", "1")


def test_a_batch_lands_although_the_next_fails_meanwhile(firn):
    archive = Archive(firn)
    archive.add("a", [event(0, 0), event(1, 24), event(2, 24, page_urlport="x"), event(3, 48)])
    archive.replay(*MANY, "--max-failed", 0, code=1)
    assert (loaded(firn), archive.intervals()["loaded"]) == ([0], [[day(0), day(1)]])
    assert archive.replay(*MANY).json["commits"] == 2
    assert (loaded(firn), len(firn.failed_events())) == ([0, 1, 3], 2)


def test_more_files_span_the_batches_than_may_stay_open(firn):
    archive, numbers = Archive(firn), []
    for file in range(140):
        own = range(3 * file, 3 * file + 3)
        # Each is longer than a chunk, so its reading can pause.
        archive.add(f"{file}.gz", [event(n, 24 * (n % 3)) + "\n" + " " * 150_000 for n in own])
        numbers += own
    firn.launcher = ["bash", "-c", 'ulimit -n 170; exec "$@"', "bash"]
    assert archive.replay(*MANY).json["commits"] == 3
    assert sorted(loaded(firn)) == numbers


def test_events_of_later_batches_wait_in_a_file_once_they_are_many(firn):
    archive = Archive(firn)
    for file in range(2):
        own = range(150 * file, 150 * file + 150)
        archive.add(f"{file}.gz", [event(n, 24 * (n % 3), page_url=12 * PADDING) for n in own])
    assert "set TMPDIR" in archive.replay(*MANY, env={"TMPDIR": "absent"}, code=1).stderr
    archive.replay(*MANY)
    assert sorted(loaded(firn)) == list(range(300))


def test_small_objects_are_fetched_together_and_loaded_in_order(firn, cloud):
    together, answer = threading.Barrier(20, timeout=60), cloud.answer

    def answer_together(request):
        if request.path[-1].isdigit():
            together.wait()
        return answer(request)

    for number in range(20):
        cloud.put(f"in/{number:02}", enriched(txn_id=number).encode())
    cloud.answer = answer_together
    firn.load("s3://b/in/", "--threads", 1)
    assert firn.column("txn_id") == list(range(20))
    assert len(cloud.seen("GET .*in/[0-9]")) == 20
