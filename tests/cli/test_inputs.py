"""Which files a load reads: each once, whole, and with a word about any that it leaves out."""

import gzip
import json
import os
import random
import struct
import zlib

import pytest

from support.events import enriched, self_describing
from support.replays import Archive, event
from support.ticks import loaded

CLICK = "com.acme/click/1-0-0"


def put(firn, name, data):
    path = firn.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def test_a_file_with_several_names_is_loaded_once(firn):
    text = enriched(txn_id=1)
    file = put(firn, "d/a.tsv", text)
    put(firn, "d/copy.tsv", text)
    (firn.folder / "d/hard").hardlink_to(file)
    (firn.folder / "soft").symlink_to(file)
    (firn.folder / "alias").symlink_to("d")
    firn.launcher = ["bash", "-c", 'exec "$@" <d/a.tsv', "bash"]
    stderr = firn.load("d", "d/a.tsv", "./d//a.tsv", file, "soft", "alias/", "-").stderr
    assert loaded(firn) == [1, 1]
    assert "note: passed over 'soft', because the input has that file already" in stderr
    assert "has no files" not in stderr


def test_an_object_that_is_named_twice_is_loaded_once(firn, cloud):
    cloud.put("in/a", enriched(txn_id=1).encode())
    stderr = firn.load("s3://b/in", "s3://b/in/a", "s3a://b/in/").stderr
    assert loaded(firn) == [1]
    assert "note: passed over 's3://b/in/a'" in stderr


def test_links_in_an_archive_repeat_nothing_as_they_come_and_go(firn):
    archive = Archive(firn, "--strategy", "append")
    first = archive.add("run=1/e.tsv", [event(1, 0)])
    (archive.path / "current").symlink_to("run=1")
    archive.replay()
    archive.add("run=2/e.tsv", [event(2, 0)])
    (archive.path / "current").unlink()
    (archive.path / "current").symlink_to("run=2")
    (archive.path / "backup.tsv").hardlink_to(first)
    assert "passed over" in archive.replay().stderr
    assert loaded(firn) == [1, 2]


def cut(path):
    os.truncate(path, len(path.read_text().split("\n")[0]) + 1)


def replace(path):
    path.with_name("next").write_text(path.read_text() * 2)
    path.with_name("next").replace(path)


@pytest.mark.parametrize(("change", "says"), [(cut, "cut short"), (replace, "replaced")])
def test_a_file_that_changes_during_a_load_stops_it(firn, change, says):
    file = firn.write([enriched(), enriched()])
    os.mkfifo(firn.folder / "pipe")
    load = firn.start("load", "pipe", file, "--table", firn.table, "--iglu", firn.registry.path)
    with open(firn.folder / "pipe", "w") as pipe:  # It opens once the inputs are listed.
        change(file)
        pipe.write(enriched())
    assert f"'{file}': it was {says}" in load.wait(code=1).stderr
    assert firn.scan() == []


HIDDEN = {"_dt=2026-01-01/e.tsv": "_dt=2026-01-01", "dt=1/_0001.tsv": "dt=1/_0001.tsv"}
MARKERS = ["_SUCCESS", "dt=1/.a.tsv.crc", ".DS_Store", "_committed_12", "_old/_SUCCESS"]


@pytest.mark.parametrize("top", ["in", "s3://b/in"])
def test_a_note_names_hidden_files_but_not_markers_or_empty_ones(firn, cloud, top):
    files = {name: enriched().encode() for name in ["a.tsv", *HIDDEN, *MARKERS]}
    for name, data in (files | {"_empty": b"", "_none/empty": b""}).items():
        put(firn, f"in/{name}", data)
        cloud.put(f"in/{name}", data)
    result = firn.load(top)
    assert result.json["loaded"] == 1
    noted = [line.split("'")[1] for line in result.stderr.splitlines() if "passed over" in line]
    assert noted == [f"{top}/{name}" for name in HIDDEN.values()]

    result = firn.load(top, f"{top}/_dt=2026-01-01/", f"{top}/dt=1/_0001.tsv")
    assert (result.json["loaded"], result.stderr) == (3, "")


def test_a_replay_names_hidden_files_too(firn):
    archive = Archive(firn)
    archive.add("a.tsv", [event(1, 0)])
    archive.add("_0001.tsv", [event(2, 0)])
    assert "_0001.tsv', because its name begins" in archive.replay().stderr


TEXT = "\n".join(enriched() for _ in range(3)).encode()
NOISE = random.Random(1).randbytes(5000)
# A Snappy block that is one literal: the plain length as a varint, a tag, and the length again.
LITERAL = bytes([len(TEXT) & 127 | 128, len(TEXT) >> 7, 61 << 2]) + struct.pack("<H", len(TEXT) - 1)
NOT_TEXT = {
    "lzop": (b"\x89LZO\0\r\n\x1a\n" + TEXT, "LZO data"),
    "hadoop": (struct.pack(">II", len(TEXT), len(LITERAL + TEXT)) + LITERAL + TEXT, "Snappy"),
    "framed snappy": (b"\xff\x06\0\0sNaPpY" + TEXT, "Snappy data"),
    "deflate": (zlib.compress(NOISE.hex().encode()), "binary data"),
    "noise": (NOISE, "binary data"),
    "gzip of noise": (gzip.compress(NOISE), "binary data"),
    "zeros": (bytes(5000), "binary data"),
    "small integers": (struct.pack("<1000I", *range(1000)), "binary data"),
}


@pytest.mark.parametrize("kind", NOT_TEXT)
def test_a_file_that_is_not_text_stops_the_load(firn, kind):
    data, says = NOT_TEXT[kind]
    put(firn, "in/a.tsv", TEXT)
    put(firn, "in/b", data)
    stderr = firn.load("in", code=1).stderr
    assert "cannot read 'in/b': it is " in stderr and says in stderr
    assert firn.scan() == []


def test_binary_values_do_not_make_a_file_binary(firn):
    line = enriched(page_title="@").encode().replace(b"@", b"\0\x01\xff" * 2000)
    assert firn.load([line]).json["loaded"] == 1


@pytest.mark.parametrize("in_array", [False, True])
@pytest.mark.parametrize("fault", ["oops", json.dumps("x" * 20_000)], ids=["broken", "oversized"])
def test_no_row_comes_from_inside_an_unindented_event(firn, registry, fault, in_array):
    registry.add(CLICK, {"n": "integer"})
    entities = [self_describing(CLICK, {"n": n}) for n in range(3)]
    events = [self_describing(CLICK, {"n": n}, txn_id=n, contexts=entities) for n in range(3)]
    events[1]["data"] = "@"
    text = "\n".join(json.dumps(value, indent=0) for value in ([events] if in_array else events))
    limit = {"decompression.maxBytesSinglePayload": 10_000}
    result = firn.load([text.replace('"@"', fault)], settings=limit).json
    assert (firn.column("txn_id"), result["failed"]) == ([0, 2], 1)


BREAKS = {
    "line break in a string": lambda text: text.replace('"@"', '"a\n"'),
    "cut among its entities": lambda text: text[: text.rindex("]")].rstrip(),
    "last brace missing": lambda text: text[:-1].rstrip(),
}


def array_with_a_broken_event(damage, indent, count):
    entities = [self_describing(CLICK, {"n": 0})]
    events = [
        self_describing(CLICK, {"n": n}, txn_id=n, app_id="@", contexts=entities)
        for n in range(count)
    ]
    texts = [json.dumps(event, indent=indent) for event in events]
    texts[1] = damage(texts[1])
    return "[\n" + ",\n".join(texts) + "\n]"


@pytest.mark.parametrize(
    ("damage", "indent"), [*((name, None) for name in BREAKS), ("last brace missing", 0)]
)
def test_a_broken_item_of_an_array_does_not_swallow_the_next(firn, registry, damage, indent):
    registry.add(CLICK, {"n": "integer"})
    result = firn.load([array_with_a_broken_event(BREAKS[damage], indent, 5)]).json
    assert (firn.column("txn_id"), result["failed"]) == ([0, 2, 3, 4], 1)


def test_an_item_whose_end_cannot_be_found_stops_the_load_before_events_are_lost(firn, registry):
    registry.add(CLICK, {"n": "integer"})
    text = array_with_a_broken_event(BREAKS["cut among its entities"], 0, 100)
    limit = {"decompression.maxBytesSinglePayload": 10_000}
    assert "brackets never close" in firn.load([text], settings=limit, code=1).stderr
    assert firn.scan() == []
