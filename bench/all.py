"""Runs each benchmark in a process of its own, and ends with one table of what fell short."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import SHORTFALLS_VARIABLE, Shortfall, conclude


def run(script: Path, firn: Path) -> list[Shortfall]:
    print(f"\n=== {script}", flush=True)
    with tempfile.NamedTemporaryFile("r") as file:
        env = os.environ | {SHORTFALLS_VARIABLE: file.name}
        code = subprocess.run([sys.executable, script, firn], env=env).returncode
        shortfalls = [Shortfall(*json.loads(line)) for line in file]
    if code:
        shortfalls.append(Shortfall(script.name, "The whole benchmark", f"exit code {code}"))
    return shortfalls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("firn", type=Path)
    parser.add_argument("scripts", type=Path, nargs="+")
    args = parser.parse_args()
    conclude([shortfall for script in args.scripts for shortfall in run(script, args.firn)])


if __name__ == "__main__":
    main()
