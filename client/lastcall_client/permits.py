"""Tools that the agent runs itself: take the permit, run the function, report what came of it."""

import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from lastcall_client import exact
from lastcall_client.errors import ApiError, LastcallError, NothingHappened, Unreachable
from lastcall_client.records import Action, Permit
from lastcall_client.steps import Api, Invoke, Steps

LARGEST_RESULT = 900_000  # bytes, within the API's limit on a request
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")

_current: ContextVar[Permit] = ContextVar("lastcall_permit")


@dataclass(frozen=True)
class Local:
    """A tool in this process."""

    run: Callable[[dict[str, Any]], Any]  # given the approved arguments
    is_async: bool
    describe: Callable[[], tuple[str, dict[str, Any]]]  # its description and input schema, for a draft
    result_of: Callable[[Any], Any] = lambda output: output  # what to report


@dataclass(frozen=True)
class Ran:
    action: Action
    output: Any = None
    error: Exception | None = None


def current_permit() -> Permit:
    """The permit under which the calling function runs."""
    try:
        return _current.get()
    except LookupError:
        raise LastcallError("There is a permit only inside a gated function.") from None


def claim(api: Api, action: Action, *, is_ours_alone: bool) -> Steps[Permit | None]:
    """None when there is no permit after all, and the action has to be read again."""
    try:
        return (yield from _claim(replace(api, retry_for=0), action))
    except Unreachable:
        permit = yield from _claim(api, action)
    # The first request may have taken the permit. If no other process knows the action, then nobody ran the tool.
    path = f"/actions/{action.id}"
    if permit is None and is_ours_alone and (yield from api.ask("GET", path))["waiting_for"] == "report":
        lost = {"outcome": "failed", "error": "The permit was lost on its way, so the tool did not run."}
        yield from api.ask("POST", f"{path}/report", lost)
    return permit


def _claim(api: Api, action: Action) -> Steps[Permit | None]:
    try:
        return Permit.read((yield from api.ask("POST", f"/actions/{action.id}/claim")))
    except ApiError as error:
        if error.status != 409:
            raise
    return None


def use(api: Api, permit: Permit, local: Local) -> Steps[Ran]:
    token = _current.set(permit)
    try:
        output = yield Invoke(partial(local.run, permit.arguments), local.is_async)
        if inspect.iscoroutine(output):  # its work would be done after the report, or never
            output.close()
            raise TypeError("It returned a coroutine. Gate the `async def` itself.")
    except NothingHappened as error:
        return Ran((yield from report_error(api, permit, "failed", str(error))), error=error)
    except Exception as error:
        return Ran((yield from report_error(api, permit, "error", f"{type(error).__name__}: {error}")), error=error)
    except GeneratorExit:
        raise
    except BaseException as stop:
        with suppress(LastcallError):  # without a report, it is in doubt all the same once the permit lapses
            why = f"It was interrupted by {type(stop).__name__}."
            yield from report_error(replace(api, retry_for=0), permit, "unknown", why)
        raise
    finally:
        with suppress(ValueError):  # an abandoned generator is closed in some other context
            _current.reset(token)
    return Ran((yield from report_success(api, permit, local.result_of(output))), output)


def report_success(api: Api, permit: Permit, result: Any) -> Steps[Action]:
    """The effect is recorded even if the result can't be."""
    try:
        text = exact.dumps(result)
        is_sendable = len(text.encode()) <= LARGEST_RESULT
    except Exception:
        is_sendable = False
    if is_sendable:
        try:
            return (yield from _report(api, permit, outcome="succeeded", result=exact.Verbatim(text)))
        except ApiError as error:
            if error.status not in (400, 413, 422):
                raise
    return (yield from _report(api, permit, outcome="succeeded"))


def report_error(api: Api, permit: Permit, outcome: str, why: str) -> Steps[Action]:
    return _report(api, permit, outcome=outcome, error=UNSTORABLE.sub("\ufffd", why[:10_000]))


def _report(api: Api, permit: Permit, **told: Any) -> Steps[Action]:
    try:
        return Action.read(
            (yield from api.ask("POST", f"/actions/{permit.id}/report", told | {"attempt": permit.attempt}))
        )
    except Unreachable as error:
        raise Unreachable(f"{error} The tool has run, and {permit.id} has no report. Do not run it again.") from None
