"""Archives for the tests of `firn replay`, and a model of what any sequence of them must give."""

import gzip
import os
import random
from datetime import datetime, timedelta

from support.events import enriched, event_id

STRATEGIES = ("merge", "insert_overwrite", "append")
SEEDS = range(int(os.environ.get("REPLAY_SEEDS", "1")))
START = datetime(2024, 1, 1)


def at(hour):
    """So many hours after the start, as a command line takes it."""
    return (START + timedelta(hours=hour)).isoformat()


def day(number):
    """The start of a day, from 0, as --json gives it."""
    return at(24 * number) + "Z"


def event(number, hour, **fields):
    """Its number is its id, and its txn_id."""
    known = {"event_id": event_id(number), "txn_id": number, "collector_tstamp": at(hour)}
    return enriched(**known | fields)


class Archive:
    def __init__(self, firn, *table_words):
        self.firn = firn
        self.path = firn.folder / "archive"
        self.path.mkdir()
        self.table_words = table_words

    def add(self, name, events):
        """Appends to the file, if it exists."""
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        with (gzip.open if name.endswith(".gz") else open)(file, "at") as out:
            out.writelines(f"{event}\n" for event in events)
        return file

    def words(self, *words, days=(0, 3)):
        """Later words win over these."""
        span = ["--from", day(days[0]), "--to", day(days[1])] if days else []
        table = ["--table", self.firn.table, "--iglu", self.firn.registry.path, *self.table_words]
        table += ["--format", self.firn.format] if self.firn.format else []
        return ["replay", self.path, *span, *table, "--json", *words]

    def replay(self, *words, days=(0, 3), **how):
        return self.firn(*self.words(*words, days=days), **how)

    def intervals(self, *words):
        return self.firn("intervals", "--table", self.firn.table, "--json", *words).json


class _Model:
    DAYS = 4

    def __init__(self, archive, strategy, chance):
        self.archive, self.strategy, self.chance = archive, strategy, chance
        self.keys = []  # Each (number, hour) so far.
        self.files = []
        self.rows = []  # (number, the file's name), for each event that fits the table.

    def add_file(self):
        """Its events straddle days, and some repeat a key, perhaps of an event that failed."""
        self.files.append(f"{len(self.files):03}.tsv{self.chance.choice(['', '.gz'])}")
        repeats = self.chance.sample(self.keys, min(len(self.keys), 3))
        self._write(self.files[-1], self._new_keys(8) + repeats + repeats[:1])

    def grow_file(self):
        self._write(self.chance.choice(self.files), self._new_keys(3))

    def touch_file(self):
        (self.archive.path / self.chance.choice(self.files)).touch()

    def words(self, restates):
        first = self.chance.randrange(self.DAYS)
        last = self.chance.randint(first + 1, self.DAYS)
        unit, size = self.chance.choice([("day", 1), ("day", 2), ("hour", 12)])
        words = ["--strategy", self.strategy, "--interval", unit, "--batch-size", size]
        words += self.chance.choice([[], [], ["--shard", "0/2"], ["--shard", "1/2"]])
        words += ["--restate"] * (restates and self.strategy != "append")
        return self.archive.words(*words, days=(first, last))

    def expected(self):
        if self.strategy != "merge":
            return sorted(self.rows)
        return sorted(dict(sorted(self.rows, reverse=True)).items())

    def _new_keys(self, count):
        middle = self.chance.randrange(24 * self.DAYS)
        hours = [(middle + self.chance.randint(-20, 20)) % (24 * self.DAYS) for _ in range(count)]
        keys = list(enumerate(hours, len(self.keys)))
        self.keys += keys
        return keys

    def _write(self, name, keys):
        self.chance.shuffle(keys)
        lines = []
        for number, hour in keys:
            fails = self.chance.random() < 0.15
            lines.append(event(number, hour, user_id=name, page_urlport="x" if fails else 80))
            lines += ["not an event"] * (self.chance.random() < 0.05)
            self.rows += [(number, name)] * (not fails)
        self.archive.add(name, lines)


def check_replays(firn, strategy, seed, *table_words, faults=None, kill=None, steps=9):
    """Any mix of replays, kills, late files and restatements ends as one clean replay does.

    `faults` is the fixture commit_fault, for a table on local disk. For another table, `kill`
    is given the words of a replay to cut short, and the source of chance.
    """
    chance = random.Random(f"{seed} {strategy} {table_words}")
    archive = Archive(firn, *table_words)
    model = _Model(archive, strategy, chance)
    model.add_file()
    for _ in range(steps):
        chance.choice([model.add_file, model.add_file, model.grow_file, model.touch_file])()
        words = model.words(restates=chance.random() < 0.4)
        if chance.random() < 0.6:
            result = firn(*words, code=None)
            assert result.code == 0 or "no event could be loaded" in result.stderr, result.stderr
        elif faults:
            fault = chance.choice(["die-before", "die-after"])
            firn(*words, code=None, env=faults(fault, f"{chance.randrange(10)}."))
        else:
            kill(words, chance)

    everything = {"days": (0, model.DAYS)}
    archive.replay("--strategy", strategy, code=None, **everything)
    again = archive.replay("--strategy", strategy, **everything).json
    assert (again["commits"], again["events"]) == (0, 0)
    rows = _rows(firn)
    assert [(row["txn_id"], row["user_id"]) for row in rows] == model.expected()

    firn.table, archive.table_words = firn.folder / "clean", ()
    archive.replay("--strategy", strategy, **everything)
    assert rows == _rows(firn)


def _rows(firn):
    columns = ["txn_id", "user_id", "event_id", "collector_tstamp", "page_urlport"]
    return sorted(firn.scan(columns=columns), key=lambda row: list(row.values()))
