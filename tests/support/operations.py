"""A model of a table in use: two streams, replays of their archive, and reloads of failed events.

After every command, each event that was taken in is exactly one row or is among the failed events,
unless the command said that it removed it. In the end, when all is mended, each is one row.
"""

import itertools
import random
import re
import shutil
from collections import Counter

from support.overwrites import OVERWRITE, limit_orders, order, stored_numbers
from support.replays import Archive, at
from support.ticks import QUICK, loaded

LARGEST_SIZE = 9
LATE_FOLDER = "2024-06-01"  # No --path of the model reaches it.
REFUSALS = re.compile(r"hint: .*--(allow-|force)|no event could be loaded")


class _Operations:
    def __init__(self, firn, kafka, chance):
        self.firn, self.kafka, self.chance = firn, kafka, chance
        self.archive = Archive(firn)
        self.topics = [kafka.create_topic() for _ in range(2)]
        self.lagging = set()  # The topics that hold events which no stream has read.
        self.hour = self.count = 0
        self.serial = itertools.count(1)
        self.files = []
        self.spoiled = {}  # For each unreadable file, what it held.
        self.failed_in = "failed-0/"
        self.taken = set()  # The events that were rows or failed events after the last command.
        self.history = []

    def arrive(self, hours=None):
        """The next events reach a topic each, in order of time. Some are archived late."""
        hours = hours or self.chance.choice([12, 24])
        by_topic, by_file = {}, {}
        for hour in range(self.hour, self.hour + hours):
            line = order(self.count, hour, self.chance.randint(0, LARGEST_SIZE))
            folder = LATE_FOLDER if self.chance.random() < 0.2 else at(hour)[:10]
            by_topic.setdefault(self.chance.choice(self.topics), []).append(line)
            by_file.setdefault(folder, []).append(line)
            self.count += 1
        self.hour += hours
        for topic, lines in by_topic.items():
            self.kafka.produce(topic, lines)
            self.lagging.add(topic)
        for folder, lines in by_file.items():
            self._archive(folder, lines)

    def begin(self, backfills):
        """A backfill loads the first day, which the topics hold too. The streams must skip it."""
        limit_orders(self.firn, LARGEST_SIZE)
        self.arrive(24)
        if not backfills:
            self.stream(self.topics)
            return
        self._checked(self.archive.replay(*self._bad(), days=(0, 1)))
        unaware = self._run(self.topics, code=None)
        self._checked(unaware)
        assert unaware.code and "--start" in unaware.stderr
        self.stream(self.topics, "--start", "latest")

    def stream(self, topics, *words):
        self._checked(self._run(topics, *words))
        self.lagging -= {*topics}

    def stream_one(self):
        self.stream([self.chance.choice(self.topics)])

    def stream_both(self):
        self.stream(self.topics)

    def add_late_file(self):
        """It has an event of a past day that no topic has, and so reopens that day."""
        hour = self.chance.randrange(self.hour)
        self._archive(at(hour)[:10], [order(self.count, hour, 0)])
        self.count += 1

    def tighten_schema(self):
        limit_orders(self.firn, self.chance.randint(6, LARGEST_SIZE - 1))

    def loosen_schema(self):
        limit_orders(self.firn, LARGEST_SIZE)

    def spoil_file(self):
        file = self.chance.choice(self.files)
        self.spoiled.setdefault(file, file.read_text())
        file.write_text("no event\n")

    def mend_files(self):
        while self.spoiled:
            file, text = self.spoiled.popitem()
            file.write_text(text)

    def merge(self):
        self._replay("--strategy", "merge")

    def overwrite(self):
        self._replay(*OVERWRITE)

    def reload(self):
        """`load` adds all that it is given, so a merge takes over where that would repeat a row."""
        folder, numbers = self.firn.folder / self.failed_in, self._failed()
        if not numbers:
            return
        self.failed_in = f"failed-{next(self.serial)}/"
        if len({*numbers} - {*loaded(self.firn)}) == len(numbers):
            result = self.firn.load(folder, *self._bad(), code=None)
        else:
            words = self.archive.words(*self._bad(), "--force", *self._range(), days=None)
            result = self.firn("replay", folder, *words[2:], code=None)
        shutil.rmtree(folder)
        self._checked(result, may_refuse=True)

    def finish(self):
        self.stream_both()
        self.mend_files()
        self.loosen_schema()
        self._checked(self.archive.replay(*self._bad(), "--force", *self._range(), days=None))
        self.reload()
        assert loaded(self.firn) == [*range(self.count)], self.history

    def _archive(self, folder, lines):
        self.files.append(self.archive.add(f"{folder}/{next(self.serial)}.tsv", lines))

    def _bad(self):
        return ["--bad", self.failed_in]

    def _range(self):
        return [
            "--from",
            at(0),
            "--to",
            at(self.hour + -self.hour % 24),
            "--batch-size",
            self.chance.choice([1, 9]),
        ]

    def _run(self, topics, *words, **how):
        others = [word for topic in topics[1:] for word in ("--topic", topic)]
        words = [*others, *words, *self._bad()]
        return self.firn.run(self.kafka, topics[0], *words, settings=QUICK, **how)

    def _replay(self, *words):
        words = [*words, *self._bad(), *self._range()]
        words += ["--path", "%F"] * (self.chance.random() < 0.5)
        words += ["--restate"] * (self.chance.random() < 0.3)
        # Beside a stream that lags, --force would ask for repeats.
        words += ["--force"] * (not self.lagging and self.chance.random() < 0.4)
        self.history.append(words)
        result = self.archive.replay(*words, days=None, code=None)
        self._checked(result, may_refuse=True)
        if "--path" not in words:
            assert all(file.name in result.stderr for file in self.spoiled), self.history

    def _failed(self):
        return stored_numbers(self.firn, self.failed_in)

    def _checked(self, result, may_refuse=False):
        story = f"{self.history}\n{result.stderr}"
        assert not may_refuse or not result.code or REFUSALS.search(result.stderr), story
        rows = Counter(loaded(self.firn))
        assert not [number for number in rows if rows[number] > 1], f"repeated: {story}"
        taken = {*rows, *self._failed()}
        said = re.search(r"removed (\d+) rows? whose events it has not read", result.stderr)
        assert len(self.taken - taken) <= (int(said[1]) if said else 0), f"lost: {story}"
        self.taken = taken


def check_operations(firn, kafka, seed, rounds=2):
    """Each round takes every kind of step, in an order of its own."""
    chance = random.Random(seed)
    model = _Operations(firn, kafka, chance)
    model.begin(backfills=chance.random() < 0.5)
    steps = [model.arrive, model.stream_one, model.add_late_file, model.merge, model.reload]
    steps += [model.tighten_schema, model.loosen_schema, model.spoil_file, model.mend_files]
    steps += [model.overwrite] * 3
    for number in range(rounds):
        for step in chance.sample(steps, len(steps)) + [model.stream_both] * (number == 0):
            model.history.append(step.__name__)
            step()
    model.finish()
