"""The fake's tables, and its limits."""

import itertools
import re
import threading
import time
from dataclasses import dataclass

from support.bigquery import schema
from support.bigquery.faults import require

PROJECT, DATASET, LOCATION = "acme-data", "snowplow", "europe-west2"


@dataclass
class Limits:
    """Google's, where it publishes one. A test may change them at any time."""

    columns: int = 10_000
    too_many_columns: str = "Too many total leaf fields: {count}, max allowed field count: {cap}"
    updates: int = 5  # For each table and window; ten times as many if it is partitioned.
    update_window: float = 10
    request_bytes: int = 10_000_000
    page_rows: int = 40


class Table:
    _versions = itertools.count(1)

    def __init__(self, resource, limits):
        self.rows = []
        self._limits = limits
        self.resource = None
        self._held_fields = None
        self._updates = []
        self._store(resource | {"type": "TABLE", "location": LOCATION})
        self.resource["creationTime"] = self.resource["lastModifiedTime"]

    @property
    def fields(self):
        return self.resource["schema"]["fields"]

    @property
    def streaming_fields(self):
        return self._held_fields or self.fields

    @property
    def partitioning(self):
        return self.resource.get("timePartitioning") or self.resource.get("rangePartitioning")

    def hold_back_changes(self):
        """A change to the schema takes minutes to reach the Storage Write API."""
        self._held_fields = self.fields

    def make_changes_known(self):
        self._held_fields = None

    def describe(self):
        return self.resource | {"numRows": str(len(self.rows)), "numBytes": "0"}

    def patch(self, changes, etag=None):
        require(etag in (None, self.resource["etag"]), "Precondition failed", "conditionNotMet")
        self.count_update()
        for key in ("timePartitioning", "rangePartitioning"):
            is_same = changes.get(key, self.resource.get(key)) == self.resource.get(key)
            require(is_same, "Cannot change the partitioning of a table")
        self._store(_merged(self.resource, changes))

    def count_update(self):
        now = time.monotonic()
        self._updates = [at for at in self._updates if at > now - self._limits.update_window]
        allowed = self._limits.updates * (10 if self.partitioning else 1)
        why = "Exceeded rate limits: too many table update operations for this table."
        require(len(self._updates) < allowed, why, "rateLimitExceeded")
        self._updates.append(now)

    def append_by_job(self, rows):
        self.count_update()
        self.rows += rows
        self._store(self.resource)

    def _store(self, resource):
        fields = schema.checked(resource.get("schema", {}).get("fields", []))
        resource = resource | {"schema": {"fields": fields}}
        count, cap = schema.count_leaves(fields), self._limits.columns
        require(count <= cap, self._limits.too_many_columns.format(count=count, cap=cap))
        schema.check_layout(resource)
        for key, value in resource.get("labels", {}).items():
            is_legal = re.fullmatch(r"[a-z][a-z0-9_-]{0,62}=[a-z0-9_-]{0,63}", f"{key}={value}")
            require(is_legal, f"Label {key} has invalid characters or is too long")
        if self.resource:
            schema.check_change(self.fields, fields)
        # A test can change a table within the millisecond in which it made it.
        millis = max(time.time_ns() // 1_000_000, int(resource.get("lastModifiedTime", 0)) + 1)
        version = {"etag": f"v{next(self._versions)}/x==", "lastModifiedTime": str(millis)}
        self.resource = resource | version


def _merged(old, changes):
    """PATCH merges objects, replaces arrays whole, and removes what is set to null."""
    if not (isinstance(old, dict) and isinstance(changes, dict)):
        return changes
    merged = old | {key: _merged(old.get(key), value) for key, value in changes.items()}
    return {key: value for key, value in merged.items() if value is not None}


class Dataset:
    """The only one. `lock` guards it, and all else that the fake stores."""

    def __init__(self, limits):
        self.limits = limits
        self.tables = {}
        self.lock = threading.RLock()

    def check(self, project, dataset):
        is_this = (project, dataset) == (PROJECT, DATASET)
        require(is_this, f"Not found: Dataset {project}:{dataset}", "notFound")

    def name_of(self, reference):
        self.check(reference["projectId"], reference["datasetId"])
        return reference["tableId"]

    def table(self, name):
        require(name in self.tables, f"Not found: Table {PROJECT}:{DATASET}.{name}", "notFound")
        return self.tables[name]

    def create(self, resource):
        name = self.name_of(resource["tableReference"])
        full_name = f"{PROJECT}:{DATASET}.{name}"
        require(re.fullmatch(r"[\w -]{1,1024}", name), f'Invalid table ID "{name}".')
        require(name not in self.tables, f"Already Exists: Table {full_name}", "duplicate")
        self.tables[name] = Table(resource | {"id": full_name}, self.limits)
        return self.tables[name]
