"""A stand-in for the system that a tool changes. It does what the test scripts, and keeps its own ledger."""

import math
import threading
import time
from collections import deque
from dataclasses import dataclass
from fnmatch import fnmatchcase

from .ledger import look_up
from .polling import DEADLINE, eventually
from .ports import HOST, free_port
from .replies import Gate, reply
from .wire import LONGEST, Listener

LOOKUP_PATH = "/effects"


@dataclass
class Route:
    method: str | None
    path: str | None

    def matches(self, request):
        if self.method not in {None, request.method}:
            return False
        # A probe must not use up a reply that was meant for the write.
        return request.path != LOOKUP_PATH if self.path is None else fnmatchcase(request.path, self.path)


class Destination:
    """Unscripted, it applies every write and answers 200 with `{"ok": true, "id": "effect-1"}`.

    `GET /effects` is a lookup for probes: `{"items": [{...the write's fields, id, key, path}], "has_more": false}`.
    """

    def __init__(self):
        self.port = free_port()
        self.url = f"http://{HOST}:{self.port}"
        self.lookup_lag = 0
        self.lookup_page_size = None
        self._requests = []
        self._effects = []
        self._scripts = []
        self._standing = []
        self._key_header = "Idempotency-Key"
        self._key_argument = None
        self._keys_kept_for = 0
        self._first_with_key = {}
        self._gates = set()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._listener = Listener(self.port, self._answer)

    @property
    def ledger(self):
        """Every request, in order of arrival."""
        return list(self._requests)

    @property
    def writes(self):
        return [request for request in self.ledger if request.is_write]

    @property
    def effects(self):
        """The requests that took effect, in the order that they did."""
        return list(self._effects)

    def wait_for_writes(self, count=1, *, within=DEADLINE):
        eventually(lambda: len(self.writes) >= count, within=within, what=f"{count} writes to arrive")
        return self.writes

    def script(self, *replies, method=None, path=None):
        """Give these replies, one each, to the next matching requests. `path` is a glob.

        Here and in `always`, a reply may also be a function from the request to a reply.
        """
        with self._lock:
            self._scripts.append((Route(method, path), deque(replies)))

    def always(self, reply, *, method=None, path=None):
        """Give this reply whenever no script has one. The latest matching call wins."""
        with self._lock:
            self._standing.insert(0, (Route(method, path), reply))

    def honour_keys(self, *, header="Idempotency-Key", argument=None, kept_for=math.inf):
        """Apply each key once. A repeat gets the first effect's id, or 409 while the first has yet to be applied."""
        self._key_header, self._key_argument, self._keys_kept_for = header, argument, kept_for

    def go_down(self):
        """Refuse connections, and cut those that are open."""
        if self._listener:
            self._listener.close()
            self._listener = None

    def come_back(self):
        self._listener = self._listener or Listener(self.port, self._answer)

    def close(self):
        self.go_down()
        with self._lock:
            self._closed.set()
            for gate in self._gates:
                gate.release()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def _answer(self, request):
        request.key = self._key_of(request)
        with self._lock:
            self._requests.append(request)
            chosen = self._choose(request)
        if callable(chosen):
            chosen = chosen(request)

        first = self._claim_key(request) if chosen.applies(request) else None
        if first and first is not request and not first.applied:
            return 409, {}, {"ok": False, "error": "A request with this key is in flight."}
        self._pause(chosen.before)
        if first is request:
            self._apply(request)
        elif first:
            request.effect_id = first.effect_id
        self._pause(chosen.after)
        return chosen.status, chosen.headers, self._body(request, chosen)

    def _key_of(self, request):
        if self._key_argument:
            return request.fields.get(self._key_argument)
        # The IETF draft quotes the value.
        return request.headers.get(self._key_header, "").strip('"') or None

    def _choose(self, request):
        for route, replies in self._scripts:
            if replies and route.matches(request):
                return replies.popleft()
        return next((standing for route, standing in self._standing if route.matches(request)), reply())

    def _claim_key(self, request):
        """The request that owns this one's key: itself, unless it is a repeat."""
        if request.key is None or not self._keys_kept_for:
            return request
        with self._lock:
            first = self._first_with_key.get(request.key)
            if first is None or request.received_at - first.received_at > self._keys_kept_for:
                first = self._first_with_key[request.key] = request
            return first

    def _apply(self, request):
        with self._lock:
            request.effect_id = f"effect-{len(self._effects) + 1}"
            request.applied_at = time.monotonic()
            request.applied = True
            self._effects.append(request)

    def _pause(self, pause):
        if isinstance(pause, Gate):
            with self._lock:
                self._gates.add(pause)
            pause.reached.set()
            if not self._closed.is_set():
                pause.released.wait(LONGEST)
        elif pause:
            self._closed.wait(pause)

    def _body(self, request, chosen):
        if chosen.body is not None:
            return chosen.body(request) if callable(chosen.body) else chosen.body
        if chosen.status is None or chosen.status >= 300:
            return {"ok": False}
        if request.path == LOOKUP_PATH and not request.is_write:
            return look_up(self.effects, request.params, lag=self.lookup_lag, page_size=self.lookup_page_size)
        return {"ok": True, "id": request.effect_id} if request.effect_id else {"ok": True}
