"""A service with a live address and a sandbox, each with its own ledger, and the commands run in this process."""

import io
import itertools

import yaml
from django.core.management import CommandError, call_command

from catalog.models import Trial
from tests.harness import Destination, reply

WORKS = {"name": "An ordinary charge", "arguments": {"cents": 500}}
NEGATIVE = {"name": "A negative amount", "contract": "outside", "arguments": {"cents": -1}}
KEYED = {"repeat": "with_key", "key": {"header": "Idempotency-Key", "kept_for": "24h"}}


def tool(name="charge", **fields):
    return {"name": name, "service": "shop", "request": {"method": "POST", "path": f"/{name}"}} | fields


def charge(**fields):
    clauses = {"preconditions": [{"rule": "args.cents > 0"}], "postconditions": [{"rule": "result.ok"}]}
    return tool(**clauses | fields)


def missing(misses, of=100):
    """Replies that break the postcondition on a fixed schedule."""
    count = itertools.count()
    return lambda request: reply(body={"ok": next(count) * misses % of >= misses})


class Lab:
    def __init__(self, folder):
        self.live, self.sandbox, self.file = Destination(), Destination(), folder / "catalog.yaml"
        self.service = {
            "name": "shop",
            "url": self.live.url,
            "headers": {"Authorization": "Bearer live-credential", "X-Live-Only": "yes"},
            "sandbox": {"url": self.sandbox.url, "headers": {"Authorization": "Bearer sandbox-credential"}},
            "defaults": {"retry": {"first_delay": "1ms"}},
        }

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.live.close()
        self.sandbox.close()
        assert self.live.ledger == []

    def write(self, *tools, cases=(WORKS,), **terms):
        tests = [{"tool": "charge", "cases": list(cases)} | terms] if cases is not None else []
        self.file.write_text(yaml.safe_dump({"services": [self.service], "tools": list(tools), "tests": tests}))
        return self.file

    def command(self, *argv):
        """Whether it succeeded, and what it said."""
        printed = io.StringIO()
        try:
            call_command("catalog", *map(str, argv), stdout=printed)
        except CommandError as error:
            return False, f"{printed.getvalue()}{error}"
        return True, printed.getvalue()

    def apply(self):
        return self.command("apply", self.file)

    def publish(self, *tools):
        assert self.command("apply", self.write(*tools, cases=None))[0]

    def test(self, *tools, calls=2, **terms):
        has_passed, said = self.command("test", self.write(*tools, calls=calls, **terms))
        print(said)
        trial = Trial.objects.latest("pk")
        assert has_passed == (trial.state == "passed")
        return trial


def results(trial, part):
    return [check["result"] for check in trial.checks if check["part"] == part]
