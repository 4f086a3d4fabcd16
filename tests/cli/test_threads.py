"""The threads of a load share their files."""

import random

import pytest

from support.events import enriched, event_id, self_describing

COLUMN = "contexts_com_acme_item_1"
EVENTS = 6000


def item(n):
    """Later events add a field, and then leave out one that was required."""
    version = min(n // 2000, 2)
    data = [{"size": n % 7}, {"size": n % 7, "tags": ["a"] * (n % 3)}, {"tags": ["b"]}][version]
    return version, data


@pytest.fixture(autouse=True)
def item_schemas(registry):
    size, tags = {"type": "integer"}, {"type": "array", "items": {"type": "string"}}
    registry.add("com.acme/item/1-0-0", {"size": size}, required=["size"])
    registry.add("com.acme/item/1-0-1", {"size": size, "tags": tags}, required=["size"])
    registry.add("com.acme/item/1-0-2", {"size": size, "tags": tags})


def events(partition_of):
    rng = random.Random(1)
    return [
        enriched(
            contexts=[self_describing(f"com.acme/item/1-0-{item(n)[0]}", item(n)[1])],
            event_id=event_id(n),
            txn_id=n,
            app_id=str(partition_of(n)),
            page_title=rng.randbytes(1000).hex(),
        )
        for n in range(EVENTS)
    ]


def load(firn, partition_of, threads, **settings):
    """Checks every row, and returns their numbers in the order of the files."""
    options = ["--threads", threads, "--partition-by", "app_id"]
    firn.load(events(partition_of), *options, settings=settings)
    rows = firn.scan("--columns", f"txn_id,app_id,{COLUMN}")
    for row in rows:
        version, data = item(row["txn_id"])
        stored = {"_schema_version": f"1-0-{version}", "size": None, "tags": None} | data
        assert (row["app_id"], row[COLUMN]) == (str(partition_of(row["txn_id"])), [stored])
    numbers = [row["txn_id"] for row in rows]
    assert sorted(numbers) == list(range(EVENTS))
    return numbers


PARTITIONINGS = {
    "one": lambda n: 0,
    "in turn": lambda n: n % 20,
    "moving on": lambda n: n // 500 * 4 + n % 4,
}


@pytest.mark.parametrize("partition_of", PARTITIONINGS.values(), ids=PARTITIONINGS)
def test_eight_threads_write_one_file_for_each_partition(firn, partition_of):
    load(firn, partition_of, 8, respectIgluNullability=False)
    assert firn.describe()["files"] == len({*map(partition_of, range(EVENTS))})


@pytest.mark.parametrize("partition_of", PARTITIONINGS.values(), ids=PARTITIONINGS)
def test_no_row_is_lost_when_memory_is_short_and_columns_change(firn, partition_of):
    load(firn, partition_of, 8, inMemBatchBytes="1MB")


def test_one_thread_keeps_the_order_within_each_partition(firn):
    partition_of = PARTITIONINGS["moving on"]
    numbers = load(firn, partition_of, 1, respectIgluNullability=False)
    assert sorted(numbers, key=partition_of) == sorted(range(EVENTS), key=partition_of)


def test_a_table_without_distribution_gets_files_from_each_thread(firn):
    mode = {'output.good.icebergTableProperties."write.distribution-mode"': "none"}
    load(firn, PARTITIONINGS["one"], 8, respectIgluNullability=False, **mode)
    assert 1 < firn.describe()["files"] <= 8
