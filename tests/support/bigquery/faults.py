"""How the fake's calls fail. A fault is a function that is given the call to make, or not."""

import threading
from collections import Counter, defaultdict, deque

from grpc import StatusCode


class ApiError(Exception):
    """A refusal by the REST API."""

    STATUSES = {
        "invalid": 400,
        "invalidQuery": 400,
        "jobBackendError": 400,
        "authError": 401,
        "accessDenied": 403,
        "quotaExceeded": 403,
        "rateLimitExceeded": 403,
        "notFound": 404,
        "duplicate": 409,
        "notInvented": 418,  # Stands for a reason that Google adds one day.
        "conditionNotMet": 412,
        "internalError": 500,
        "backendError": 503,
    }

    def __init__(self, reason, message):
        super().__init__(message)
        self.reason = reason
        self.status = self.STATUSES[reason]
        self.detail = {"reason": reason, "message": message, "domain": "global"}
        self.body = {"error": {"code": self.status, "message": message, "errors": [self.detail]}}


class RpcError(Exception):
    """A refusal by the Storage Write API. `storage_code` names a StorageError's code."""

    def __init__(self, code, message, storage_code=None, row_errors=(), in_reply=False):
        super().__init__(message)
        self.reason = storage_code or code
        self.code = StatusCode[code]
        self.storage_code = storage_code
        self.row_errors = row_errors
        self.in_reply = in_reply  # Otherwise it ends the call.


class Disconnect(Exception):
    """The connection drops with no answer."""


def require(condition, message, reason="invalid"):
    if not condition:
        raise ApiError(reason, message)


def refuse(error):
    def fault(_):
        raise error

    return fault


def lose_request(_):
    raise Disconnect


def lose_answer(call):
    call()
    raise Disconnect


def preceded_by(action):
    def fault(call):
        action()
        return call()

    return fault


class Faults:
    """Calls go by Google's names, as "tables.patch" and "AppendRows" (each request of it)."""

    def __init__(self):
        self.calls = Counter()
        self.refusals = Counter()  # By reason.
        self.always = {}  # For a call, the fault that it meets when none is queued.
        self.around = None  # Unless it is None, it gets the name and the call, in place of a fault.
        self.released = threading.Event()
        self._queued = defaultdict(deque)
        self._lock = threading.Lock()

    def add(self, name, *faults):
        """The next calls of this name meet one each. None lets a call through."""
        self._queued[name].extend(faults)

    def are_spent(self):
        return not any(self._queued.values())

    def hang(self, _):
        self.released.wait()
        raise Disconnect

    def run(self, name, call):
        with self._lock:
            self.calls[name] += 1
            fault = self._queued[name].popleft() if self._queued[name] else self.always.get(name)
        try:
            if self.around:
                return self.around(name, call)
            return fault(call) if fault else call()
        except (ApiError, RpcError) as error:
            self.refusals[error.reason] += 1
            raise
