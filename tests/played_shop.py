"""The tools of the state machine, and the destination that it plays."""

from datetime import UTC, datetime, timedelta

from catalog.connectors.replies import Delivery, Reply
from core import exactjson

SETTLES_WITHIN = timedelta(seconds=20)
ANSWERS = {
    "plain": {},
    "keyed": {"repeat": "with_key", "key": {"header": "Key", "kept_for": "3650d"}},
    "probed": {
        "reconcile": {
            "probe": {"tool": "look", "arguments": '{"key": action.key}'},
            "applied_when": "probe.found",
            "absent_when": "!probe.found",
            "settles_within": "20s",
        }
    },
}


def tools():
    yield {"name": "look", "undo": "read_only", "request": {"method": "GET", "path": "/{key}"}}
    for name, fields in ANSWERS.items():
        write = {"request": {"method": "POST", "path": "/", "add": '{"key": action.key}'}, "timeout": "5s"} | fields
        compensation = {"tool": f"un{name}", "arguments": '{"undoes": action.key}'}
        yield {"name": name, "undo": "compensable", "compensation": compensation, "retry": {"max_attempts": 3}} | write
        yield {"name": f"un{name}", "retry": {"max_attempts": 3}} | write


def answer(status, result=None):
    return Reply(Delivery.ANSWERED, status=status, result=result, is_error=status >= 300)


# What the destination does with a write, and what the worker hears.
FATES = {
    "fine": ("applied", answer(200)),
    "refused": (None, answer(402)),
    "busy": (None, answer(429)),
    "unreachable": (None, Reply(Delivery.UNSENT, "No connection.")),
    "lost on the way": (None, Reply(Delivery.UNANSWERED, "No reply.")),
    "reply lost": ("applied", Reply(Delivery.UNANSWERED, "No reply.")),
    "error after": ("applied", answer(500)),
    "late commit": ("late", Reply(Delivery.UNANSWERED, "No reply.")),
}


class Shop:
    def __init__(self):
        self.ledger = []  # the bodies that took effect
        self._landing = []  # (by when, body, is keyed): requests still on their way

    @property
    def applied(self):
        return [body["key"] for body in self.ledger]

    @property
    def landing(self):
        return [body["key"] for _, body, _ in self._landing]

    def receive(self, call, fate):
        if call.is_lookup:
            return answer(503) if fate == "busy" else answer(200, {"found": call.request.target[1:] in self.applied})
        effect, reply = FATES[fate]
        request = (exactjson.loads(call.request.body), "Key" in call.request.headers)
        if effect == "applied":
            self._apply(*request)
        elif effect == "late":
            self._landing.append((datetime.now(UTC) + SETTLES_WITHIN, *request))
        return reply

    def catch_up(self):
        """Late requests land at the last moment that they can."""
        now = datetime.now(UTC) + timedelta(milliseconds=500)
        for late in [late for late in self._landing if late[0] <= now]:
            self._landing.remove(late)
            self._apply(*late[1:])

    def _apply(self, body, is_keyed):
        if not (is_keyed and body["key"] in self.applied):
            self.ledger.append(body)
