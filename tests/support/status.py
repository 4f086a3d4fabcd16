"""For the tests of `firn status`."""

import subprocess
from datetime import UTC, datetime, timedelta

from support.events import self_describing
from support.repairs import break_schema, click, data

DAY = 86400
TAG = "com.acme/tag/1-0-0"


def status(firn, *words, **how):
    return firn("status", "--json", "--table", firn.table, *words, **how).json


def screen(firn, *words, **how):
    return firn("status", "--table", firn.table, *words, **how).stdout


def said(figure):
    """A figure as the screen has it, with a plain number for an exact one."""
    accuracy, value = figure["accuracy"], figure["value"]
    return {"exact": value, "unknown": accuracy}.get(accuracy, f"{accuracy} {value}")


def rows_by_column(report):
    entries = report["schemas"] + report["recovery_columns"]
    return {entry["column"].partition("_recovered_")[0]: said(entry["rows"]) for entry in entries}


def paste(firn, command, **env):
    """Runs a line of advice in a shell."""
    env = firn.env | {"PATH": f"{firn.binary.parent}:{firn.env['PATH']}"} | env
    done = subprocess.run(
        ["sh", "-c", command], cwd=firn.folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done.stdout


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def add_schemas(registry):
    break_schema(registry)
    registry.add(TAG, {"t": "string"})


def mixed(start, end, **fields):
    """Of each four events, two are clicks and one is a broken click. Each third has two tags."""
    kinds = [lambda n: data(n, "1-0-0"), lambda n: data(n, "1-0-0"), lambda n: data(str(n))]
    tags = [self_describing(TAG, {"t": "a"})] * 2
    return [
        click(n, kinds[n % 4](n) if n % 4 < 3 else None, None if n % 3 else tags, **fields)
        for n in range(start, end)
    ]
