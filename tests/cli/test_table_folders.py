"""Tables that share a folder, and properties so large that they could wrap around."""

import shutil
import signal

import pytest

from support.history import edited_metadata
from support.ticks import loaded, ticks
from support.upkeep import EVERYTHING, backdate, fill, plant, stored, upkeep

pytestmark = pytest.mark.usefixtures("tick_schema")
LARGEST = 2**63 - 1


@pytest.mark.parametrize("inner_format", ["iceberg", "delta"])
@pytest.mark.parametrize("inside", ["data", "metadata", "data/day=1"])
def test_no_table_is_made_where_another_keeps_its_files(firn, each_format, inner_format, inside):
    fill(firn, 1)
    before = stored(firn.table)
    firn.format = inner_format
    refused = firn.load(ticks(1), "--table", firn.table / inside, code=1)
    assert "keeps its own files" in refused.stderr and stored(firn.table) == before


def test_no_table_is_made_whose_data_folder_is_a_table(firn):
    firn.load(ticks(1), "--table", firn.table / "data", "--format", "delta")
    assert "another table" in firn.load(ticks(1), code=1).stderr


def test_a_table_in_the_data_folder_of_another_is_not_vacuumed(firn, tmp_path):
    fill(firn, 1)
    firn.load(ticks(1), "--table", tmp_path / "inner", "--format", "delta")
    shutil.copytree(tmp_path / "inner", firn.table / "data", dirs_exist_ok=True)
    for path in stored(firn.table):
        backdate(firn.table / path, 100)
    firn("vacuum", "--table", firn.table / "data", code=1)
    assert loaded(firn) == [*range(5)]


@pytest.mark.parametrize("name", ["v1.gz.metadata.json", "00000-a.metadata.json"])
def test_nothing_is_deleted_beside_the_metadata_of_another_table(firn, tmp_path, name):
    fill(firn, 1)
    firn.load(ticks(1), "--table", tmp_path / "other")
    shutil.copy(tmp_path / "other/metadata/v1.metadata.json", firn.table / "metadata" / name)
    plant(firn.table / "data/of-the-other.parquet", 100)
    assert "of another table" in upkeep(firn, "vacuum", *EVERYTHING, code=1).stderr
    assert "of another table" in firn.describe()["health"]["vacuum_error"]
    assert (firn.table / "data/of-the-other.parquet").exists()


@pytest.mark.parametrize("millis", [LARGEST, LARGEST // 1000, 10**30])
def test_a_vacuum_spares_a_running_load_however_long_it_may_take(
    firn, each_format, commit_fault, millis
):
    age = {f"output.good.{each_format}TableProperties.firn.max-write-age-ms": str(millis)}
    fill(firn, 1, settings=age)
    words = ["load", firn.write(ticks(5, 9)), "--table", firn.table, "--iglu", firn.registry.path]
    load = firn.start(*words, env=commit_fault("pause-before"))
    load.wait_until_paused()
    plant(firn.table / "data/of-a-slow-load.parquet", 1000)
    assert upkeep(firn, "vacuum", *EVERYTHING).json["files_deleted"] == 0
    load.send_signal(signal.SIGCONT)
    load.wait()
    assert loaded(firn) == [*range(9)]


def test_totals_at_the_limit_do_not_wrap_around(firn):
    fill(firn, 1)
    with edited_metadata(firn.table) as metadata:
        metadata["snapshots"][-1]["summary"]["total-records"] = str(LARGEST)
    firn.load(ticks(1))
    with edited_metadata(firn.table) as metadata:
        assert metadata["snapshots"][-1]["summary"]["total-records"] == str(LARGEST)


@pytest.mark.parametrize("counter", ["last-sequence-number", "last-updated-ms", "last-column-id"])
def test_a_counter_at_its_limit_is_refused(firn, counter):
    fill(firn, 1)
    with edited_metadata(firn.table) as metadata:
        metadata[counter] = LARGEST
    assert counter in firn.load(ticks(1), code=1).stderr
