"""Runs the commands of a page of the manual, word for word."""

import json
import re
import shlex
import subprocess
from contextlib import contextmanager

from support import ROOT
from support.events import uri
from support.registry import HttpRegistry


class Page:
    """Its commands must be taken in order. Leaving the `with` checks that none was forgotten."""

    def __init__(self, firn, path):
        self.firn, self.text, self.done = firn, (ROOT / path).read_text(), []
        script = "".join(re.findall(r"```sh\n(.*?) *```", self.text, re.DOTALL))
        lines = (line.strip() for line in script.replace("\\\n", "").splitlines())
        self.waiting = [line for line in lines if line and not line.startswith("#")]
        if not (firn.folder / "examples").exists():
            (firn.folder / "examples").symlink_to(ROOT / "examples")

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        assert failure or not self.waiting, f"no test runs {self.waiting}"

    def _take(self, start):
        self.done.append(self.waiting.pop(0))
        assert self.done[-1].startswith(start), f"the page has '{self.done[-1]}', not '{start}'"
        return shlex.split(self.done[-1], comments=True)

    def run(self, start, **how):
        """Runs the next command, which must begin with `start`."""
        program, *words = self._take(start)
        if program == "firn":
            return self.firn(*words, **how)
        return subprocess.run([program, *words], cwd=self.firn.folder, check=True)

    def start(self, start):
        return self.firn.start(*self._take(start)[1:])

    def leave(self, *starts):
        """Leaves commands to a cloud or another test. Firn must at least know their options."""
        for line in [line for line in self.waiting if line.startswith(starts)]:
            self.waiting.remove(line)
            if line.startswith("firn "):
                usage = self.firn(line.split()[1], "--help").stdout
                assert all(f"  {option} " in usage for option in re.findall(r"--[a-z-]+", line))


@contextmanager
def served_registry(firn):
    """Serves `firn.registry`, and names it in the resolver.json of the manual's commands."""
    server = HttpRegistry(firn.registry)
    connection = {"http": {"uri": server.url}}
    acme = {"name": "Acme", "priority": 0, "vendorPrefixes": [], "connection": connection}
    resolver = {
        "schema": uri("com.snowplowanalytics.iglu/resolver-config/1-0-3"),
        "data": {"cacheSize": 500, "repositories": [acme]},
    }
    (firn.folder / "resolver.json").write_text(json.dumps(resolver))
    try:
        yield
    finally:
        server.stop()
