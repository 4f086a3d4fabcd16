"""Three instances on twelve partitions, while everything around them fails in turn."""

import gzip
import random
import re
import signal
import time

from support import wait_until
from support.chaos import (
    BATCH,
    INSTANCES,
    SEED,
    add_schemas,
    check_each_event,
    event,
    event_count,
    good_below,
    in_rounds,
)
from support.ticks import (
    QUICK,
    assert_offsets_never_went_back,
    batch,
    committed,
    metadata,
    offsets,
    partitions_of,
)

EVENTS = event_count(100_000)
PARTITIONS = 12
GROUP = "chaos"
SETTINGS = QUICK | {
    "windowing": "1s",
    "input.consumerConf.group.id": GROUP,
    "input.consumerConf.heartbeat.interval.ms": 300,
    "retries.transientErrors.delay": "100ms",
    "retries.setupErrors.delay": "500ms",
}
PATIENCE = 180
FLOW_SECONDS = 1.5


class Chaos:
    """Each fault has a step of its own: a share of the events, and a new version of the schema."""

    def __init__(self, firn, broker, http_registry, steps):
        self.firn, self.broker, self.http_registry = firn, broker, http_registry
        self.rng = random.Random(SEED)
        self.topic = broker.create_topic(partitions=PARTITIONS)
        self.share = EVENTS // steps
        self.steps = steps
        self.started = []
        self.loaders = []
        self.sent = 0

    def event(self, number):
        return event(min(number // self.share, self.steps - 1), number)

    def messages(self, numbers, pause=0):
        """Single events, and now and then a compressed batch."""
        began = time.monotonic()
        for start in range(0, len(numbers), BATCH):
            events = map(self.event, numbers[start : start + BATCH])
            yield from events if start // BATCH % 5 else [gzip.compress(batch(events), 1)]
            if (early := began + start * pause - time.monotonic()) > 0:
                time.sleep(early)

    def take(self, count):
        self.sent += count
        return range(self.sent - count, self.sent)

    def send(self, count):
        self.broker.produce(self.topic, self.messages(self.take(count)))

    def amid_a_flow(self, strike, then=lambda: None):
        """Strikes at a random event of a steady flow, while the table lacks some that were sent."""
        numbers = self.take(self.share // 2)
        cut = self.rng.randrange(len(numbers) // 2, len(numbers))
        pause = FLOW_SECONDS / len(numbers)

        def flow():
            yield from self.messages(numbers[:cut], pause)
            strike()
            rows = committed(self.firn.table)
            then()
            assert rows < good_below(numbers[cut]), "nothing was in flight"
            yield from self.messages(numbers[cut:], pause)

        self.broker.produce(self.topic, flow(), idempotent=True)

    def add(self):
        words = ["--iglu", self.http_registry.url, "--threads", 4]
        loader = self.firn.start_run(self.broker, self.topic, *words, settings=SETTINGS)
        self.started.append(loader)
        self.loaders.append(loader)

    def await_balance(self, loaders):
        """Waits until these share all the partitions evenly."""

        def is_balanced():
            for loader in loaders:
                assert loader.running, loader.stderr
            shares = [partitions_of(loader) for loader in loaders]
            return len(set().union(*shares)) == PARTITIONS and all(
                len(share) == PARTITIONS // len(loaders) for share in shares
            )

        wait_until(is_balanced, f"{len(loaders)} instances to share the topic", PATIENCE, 0.2)

    def victim(self):
        return self.loaders.pop(self.rng.randrange(len(self.loaders)))

    def await_log(self, pattern):
        """Returns a function that waits for an instance to say this after now."""

        def count():
            return sum(len(re.findall(pattern, loader.stderr)) for loader in self.loaders)

        before = count()
        return lambda: wait_until(lambda: count() > before, f"'{pattern}' in a log", PATIENCE)

    def kill(self):
        victim = self.victim()
        self.amid_a_flow(lambda: victim.send_signal(signal.SIGKILL))
        victim.wait(code=-signal.SIGKILL)
        self.await_balance(self.loaders)
        self.add()

    def pause(self):
        victim = self.victim()
        self.amid_a_flow(lambda: victim.send_signal(signal.SIGSTOP))
        self.await_balance(self.loaders)  # So the group has evicted it.
        self.send(self.share // 4)
        assignments = victim.stderr.count("partition@offset")
        victim.send_signal(signal.SIGCONT)
        victim.wait_until(lambda: victim.stderr.count("partition@offset") > assignments)
        self.loaders.append(victim)

    def scale(self):
        self.amid_a_flow(self.add)
        self.await_balance(self.loaders)
        self.send(self.share // 4)
        self.victim().stop()

    def restart_broker(self):
        noticed = self.await_log("will be read again")

        def come_back():
            try:
                noticed()
            finally:
                self.broker.start()

        self.amid_a_flow(self.broker.kill, then=come_back)

    def restart_registry(self):
        noticed = self.await_log(re.escape(self.http_registry.url) + ".*trying again")
        self.http_registry.stop()
        self.send(self.share // 2)  # The first events of a new schema.
        noticed()
        assert committed(self.firn.table) < good_below(self.sent), "nothing was in flight"
        self.http_registry.start()


FAULTS = [Chaos.kill, Chaos.pause, Chaos.scale, Chaos.restart_broker, Chaos.restart_registry]


def test_every_event_is_loaded_once_or_has_failed(firn, broker, registry, http_registry):
    faults = in_rounds(FAULTS)
    chaos = Chaos(firn, broker, http_registry, len(faults))
    began = time.monotonic()
    for _ in range(INSTANCES):
        chaos.add()
    for step, fault in enumerate(faults):
        add_schemas(registry, step)
        chaos.await_balance(chaos.loaders)
        fault(chaos)
        chaos.send((EVENTS if step == len(faults) - 1 else (step + 1) * chaos.share) - chaos.sent)

    ends = broker.end_offsets(chaos.topic)
    wait_until(lambda: offsets(firn.table) == ends, "the table to catch up", PATIENCE, 0.5)
    wait_until(lambda: broker.group_offsets(GROUP, chaos.topic) == ends, "the group's offsets")
    for loader in chaos.loaders:
        loader.stop()
    seconds = time.monotonic() - began

    summary = check_each_event(firn, EVENTS, len(faults))
    assert_offsets_never_went_back(firn.table)

    logs = "".join(loader.stderr for loader in chaos.started)
    print(
        f"\n{summary}; {len(chaos.started)} instances, {seconds:.0f} s,"
        f" {len(metadata(firn.table)['snapshots'])} commits,"
        f" {logs.count('reading on from the table')} stale commits refused"
    )
