"""The API as an agent and as a person call it.

Each call returns the reply's JSON, and fails unless the status is 2xx, or is `expect` when that is given. `request`
returns the whole response and checks nothing. Wherever an action is wanted, its id will do.
"""

import uuid
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

from .polling import DEADLINE, eventually


def _path(action):
    return f"/actions/{action['id'] if isinstance(action, dict) else action}"


@contextmanager
def hanging_up(method, url, headers, body=None):
    """Send a request, and hang up when the block ends, without reading a reply."""
    address = urlsplit(url)
    with closing(HTTPConnection(address.netloc, timeout=DEADLINE)) as connection:
        connection.request(method, address.path, body, headers)
        yield


class Caller:
    def __init__(self, http, name, token):
        self.name = name
        self.token = token
        self._http = http

    def request(self, method, path, *, headers=None, **options):
        """`path` is relative to /api/v1. A header set to None is left out."""
        headers = {"Authorization": f"Bearer {self.token}"} | (headers or {})
        headers = {name: value for name, value in headers.items() if value is not None}
        return self._http.request(method, f"/api/v1{path}", headers=headers, **options)

    def call(self, method, path, *, expect=None, **options):
        response = self.request(method, path, **options)
        if not (response.is_success if expect is None else response.status_code == expect):
            raise AssertionError(
                f"{method} {path} answered {response.status_code}, not {expect or '2xx'}: {response.text[:2000]}"
            )
        return response.json()

    def get(self, action, *, expect=None):
        return self.call("GET", _path(action), expect=expect)

    def wait(self, action, seconds=DEADLINE):
        """One `Prefer: wait` request. Returns the action in whatever state it has reached."""
        return self.call("GET", _path(action), **_waiting(seconds))

    def until(self, action, *states, within=DEADLINE):
        """Poll until the action is in one of `states`, and return it."""

        def arrived():
            current = self.get(action)
            if current["state"] not in states:
                raise AssertionError(current)
            return current

        return eventually(arrived, within=within, what=" or ".join(states))


class Agent(Caller):
    def propose(self, tool, arguments=None, *, key=None, wait=None, expect=None, **fields):
        options = _waiting(wait) if wait else {"headers": {}}
        options["headers"]["Idempotency-Key"] = key or uuid.uuid4().hex
        body = {"tool": tool, "arguments": {} if arguments is None else arguments} | fields
        return self.call("POST", "/actions", json=body, expect=expect, **options)

    def cancel(self, action, *, expect=None):
        return self.call("POST", f"{_path(action)}/cancel", expect=expect)

    def claim(self, action, *, expect=None):
        return self.call("POST", f"{_path(action)}/claim", expect=expect)

    def report(self, action, *, expect=None, **fields):
        return self.call("POST", f"{_path(action)}/report", json=fields, expect=expect)


class Person(Caller):
    def approve(self, action, **fields):
        return self.decide(action, "approve", **fields)

    def reject(self, action, note="Not this one.", **fields):
        return self.decide(action, "reject", note=note, **fields)

    def decide(self, action, verdict, *, digest=None, expect=None, **fields):
        """Decides on the digest in `action`, as someone looking at that copy would. Given an id, reads it first."""
        if digest is None:
            digest = (action if isinstance(action, dict) else self.get(action))["digest"]
        body = {"verdict": verdict, "digest": digest} | fields
        return self.call("POST", f"{_path(action)}/decision", json=body, expect=expect)

    def resolve(self, action, finding, note="Checked at the destination.", *, expect=None, **fields):
        body = {"finding": finding, "note": note} | fields
        return self.call("POST", f"{_path(action)}/resolution", json=body, expect=expect)


def _waiting(seconds):
    return {"headers": {"Prefer": f"wait={seconds}"}, "timeout": seconds + DEADLINE}
