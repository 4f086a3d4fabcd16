"""Times `firn lint` on all of Iglu Central.

If SCHEMA_DDL_CLASSPATH holds schema-ddl 0.27 and its dependencies, that library's linter is timed
beside it, as a whole JVM process.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

from measure import best, finish, measure, report
from workload import BENCH, Command, iglu_central


def compile_peer(class_path: str, classes: str, schemas: Path) -> Command:
    source = BENCH / "SchemaDdlLint.java"
    subprocess.run(["javac", "-cp", class_path, "-d", classes, source], check=True)
    return ["java", "-cp", f"{classes}:{class_path}", source.stem, schemas]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("firn", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    schemas = iglu_central() / "schemas"
    class_path = os.environ.get("SCHEMA_DDL_CLASSPATH")

    with tempfile.TemporaryDirectory() as classes:
        commands: list[Command] = [[args.firn, "lint", schemas]]
        if class_path:
            commands.append(compile_peer(class_path, classes, schemas))
        # Iglu Central has errors, for which lint exits with 1.
        codes = [(0, 1), (0,)]
        runs = [
            [measure(*entrant)[0] for entrant in zip(commands, codes, strict=False)]
            for _ in range(args.rounds)
        ]
    firn, *peers = (best(list(of_one)) for of_one in zip(*runs, strict=True))

    print(f"\nLinting Iglu Central, best of {args.rounds}")
    report("firn lint, seconds", firn.seconds, most=0.3)
    report("firn lint, CPU seconds", firn.cpu_seconds)
    for peer in peers:
        report("schema-ddl's linter, seconds", peer.seconds)
        report("schema-ddl's linter, CPU seconds", peer.cpu_seconds)
        report("Speed, times schema-ddl's", peer.seconds / firn.seconds, least=10)
    if not peers:
        print("Set SCHEMA_DDL_CLASSPATH to time schema-ddl's linter too.")
    finish()


if __name__ == "__main__":
    main()
