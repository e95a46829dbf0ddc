"""One call, from its proposal to its outcome."""

import math
import re
import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from lastcall_client import exact, permits
from lastcall_client.errors import ApiError, LastcallError, NotInCatalog, Unreachable, error_for
from lastcall_client.permits import Local, Ran
from lastcall_client.records import Action, Options, Permit
from lastcall_client.steps import Api, Sleep, Steps

KEY = re.compile(r"[!-~]([ -~]{0,253}[!-~])?")
UNDER_WAY = ("pending", "ready", "running")
PROBES_FOR = 30  # seconds for which a call waits on Lastcall's probes before it is given up as unknown
GLANCE = 0.25  # seconds between reads, where Lastcall would answer at once

ambient: ContextVar[Options | None] = ContextVar("lastcall_options", default=None)


def checked_key(given: str | None) -> str:
    if given is None:
        return secrets.token_hex(16)
    if not KEY.fullmatch(given):
        raise ValueError("A key is 1 to 255 ASCII characters, with no space at either end.")
    return given


def with_ambient(options: Options) -> Options:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"There is no option named {min(unknown)}. A tool's own arguments go in a dict.")
    return (ambient.get() or Options()) | options


class Call:
    """After `finish`, `ran` says what the local function did, or is None if this process didn't run it."""

    def __init__(self, api: Api, tool: str, arguments: Mapping[str, Any] | str, options: Options) -> None:
        options = with_ambient(options)
        self._api, self._tool = api, tool
        self._key, self._is_ours_alone = checked_key(options.get("key")), options.get("key") is None
        self._deadline = time.monotonic() + options.get("wait", math.inf)
        self._arguments = exact.Verbatim(exact.dumps(arguments))
        self._fields = {name: value for name, value in options.items() if name not in ("key", "wait")}
        self._action: Action | None = None
        self.ran: Ran | None = None

    def finish(self, local: Local | None = None) -> Steps[Action]:
        """The action once it has succeeded. Anything else is raised."""
        try:
            while isinstance(reached := (yield from self.reach(local.describe if local else None)), Permit):
                assert local
                self.ran = yield from permits.use(self._api, reached, local)
                self._action = self.ran.action
        except Unreachable as error:
            error.key = self._key
            raise
        if failure := error_for(reached):
            raise failure from (self.ran.error if self.ran else None)
        return reached

    def reach(self, describe: Callable[[], tuple[str, dict[str, Any]]] | None) -> Steps[Action | Permit]:
        """The action's outcome or, for a caller that can describe the tool and so run it, its permit."""
        try:
            self._action = self._action or (yield from self._propose())
            if describe and (self._action.error or {}).get("code") == "unknown_tool":
                yield from self._draft(*describe())
            while (action := (yield from self._awaited(self._action))).waiting_for == "agent":
                if describe is None:
                    yield from self._api.ask("POST", f"/actions/{action.id}/cancel")
                    raise LastcallError(f"The agent runs {self._tool} itself. Put @client.gate on its function.")
                if permit := (yield from permits.claim(self._api, action, is_ours_alone=self._is_ours_alone)):
                    return permit
                self._action = yield from self._read(action)
        except (Exception, GeneratorExit):
            raise
        except BaseException:  # Ctrl-C, or the task was cancelled
            yield from self._abandon()
            raise
        return action

    def is_edited(self, action: Action) -> bool:
        proposed = exact.loads(self._arguments)
        with suppress(ValueError):
            proposed = exact.loads(proposed.strip() or "{}") if isinstance(proposed, str) else proposed
        return exact.dumps(proposed) != exact.dumps(action.arguments)

    def _propose(self, api: Api | None = None, *, hold: float = math.inf) -> Steps[Action]:
        body = {"tool": self._tool, "arguments": self._arguments} | self._fields
        try:
            reply = yield from (api or self._api).ask(
                "POST", "/actions", body, key=self._key, hold=min(hold, self._left)
            )
        except ApiError as error:
            if error.problem.get("state") != "denied":
                raise
            reply = error.problem
        return Action.read(reply)

    def _draft(self, description: str, schema: dict[str, Any] | None) -> Steps[None]:
        body = {"name": self._tool, "description": description[:4000], "input_schema": schema}
        try:
            url = (yield from self._api.ask("POST", "/drafts", body))["url"]
        except ApiError as error:
            if error.problem.get("code") == "published":  # and retired, or published a moment ago
                return
            if schema and str(error.problem.get("field")).startswith("input_schema"):
                return (yield from self._draft(description, None))
            raise NotInCatalog(f"{self._tool} did not run: it isn't in the catalog. {error}", "") from None
        raise NotInCatalog(f"{self._tool} did not run: it isn't in the catalog. Publish its draft: {url}", url)

    def _awaited(self, action: Action) -> Steps[Action]:
        probed_until = None
        while self._left > 0 and action.waiting_for != "agent":
            if action.waiting_for == "probe":
                probed_until = probed_until or time.monotonic() + PROBES_FOR
                if time.monotonic() > probed_until:
                    break
                yield Sleep(GLANCE)
            elif action.state not in UNDER_WAY:
                break
            action = yield from self._read(action)
        return action

    def _read(self, action: Action) -> Steps[Action]:
        return Action.read((yield from self._api.ask("GET", f"/actions/{action.id}", hold=self._left)))

    def _abandon(self) -> Steps[None]:
        """Nobody can come back for an action whose key dies here, so no reviewer should be left to approve it."""
        if self._is_ours_alone:
            once = replace(self._api, retry_for=0)
            with suppress(LastcallError):
                # The reply that holds its id may not have come yet. Asking again under the same key gives it.
                action = self._action or (yield from self._propose(once, hold=0))
                yield from once.ask("POST", f"/actions/{action.id}/cancel")

    @property
    def _left(self) -> float:
        return self._deadline - time.monotonic()
