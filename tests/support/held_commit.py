"""A loader whose commit is held up in the table's store, while its next window fills."""

from support.monitoring import Probe
from support.ticks import await_rows, committed, ticks


class HeldLoader:
    """Loads ticks 0 to 4 as usual. `send` puts events into the stream that the settings name."""

    def __init__(self, firn, preload, send, *words, settings=None, env=None):
        self.firn, self.send, self.probe = firn, send, Probe()
        self._file = firn.folder / "hold"
        self.process = firn.start_stream(
            *words,
            settings={"windowing": "100ms"} | self.probe.settings | (settings or {}),
            env=preload("commit_fault") | {"HOLD_FILE": str(self._file)} | (env or {}),
        )
        send(ticks(5))
        self.process.wait_until(lambda: self.probe.metric("events_good") == 5, "the first rows")

    def hold(self, event):
        """Holds the commit of a window with this one event."""
        self._file.touch()
        sent = self.send([event])
        self.process.wait_until(lambda: self._file.stat().st_size, "a commit")
        return sent

    def fill(self, events):
        """Returns once the open window has these events."""
        events, rows = list(events), committed(self.firn.table)
        total = self.probe.metric("events_received") + len(events)
        sent = self.send(events)
        self.process.wait_until(lambda: self.probe.metric("events_received") >= total, "reads")
        assert committed(self.firn.table) == rows
        return sent

    def release(self):
        self._file.unlink()

    def stop_at(self, rows):
        await_rows(self.process, self.firn.table, rows)
        return self.process.stop()
