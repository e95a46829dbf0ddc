"""A block whose calls are all or nothing."""

from collections.abc import Mapping
from typing import Any, Self

from lastcall_client import permits
from lastcall_client.calls import GLANCE, ambient, checked_key, with_ambient
from lastcall_client.drivers import Driver
from lastcall_client.errors import ApiError, LastcallError, SagaError, Stuck, Unwound
from lastcall_client.permits import Local
from lastcall_client.records import Run
from lastcall_client.steps import LONGEST_HOLD, Api, Sleep, Steps


class Saga:
    """Use it with `with` or `async with`. `run` is the saga as last read."""

    run: Run

    def __init__(self, api: Api, driver: Driver, functions: Mapping[str, Local], key: str | None) -> None:
        self._api, self._driver, self._functions, self._key = api, driver, functions, checked_key(key)

    def __enter__(self) -> Self:
        return self._driver.run(self._open())

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        self._driver.run(self._close(error))

    async def __aenter__(self) -> Self:
        return await self._driver.arun(self._open())

    async def __aexit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        await self._driver.arun(self._close(error))

    def _open(self) -> Steps[Self]:
        self.run = Run.read((yield from self._api.ask("POST", "/runs", {}, key=self._key)))
        self._token = ambient.set(with_ambient({"run": self.run.id}))
        return self

    def _close(self, error: BaseException | None) -> Steps[None]:
        ambient.reset(self._token)
        if error is None:
            yield from self._end("commit")
            yield from self._follow()
            if self.run.state != "committed":
                raise self._failure()
            return
        # The block's own exception goes on its way, and says what became of the saga.
        try:
            yield from self._end("abort")
            if isinstance(error, Exception):  # Ctrl-C and cancellation don't wait
                yield from self._follow()
            error.add_note(str(self._failure()))
        except LastcallError as trouble:
            error.add_note(f"The saga may not have been unwound. {trouble} {self.run.url}")

    def _end(self, how: str) -> Steps[None]:
        try:
            self.run = Run.read((yield from self._api.ask("POST", f"/runs/{self.run.id}/{how}")))
        except ApiError as error:
            if error.status != 409:  # it has gone the other way already
                raise
            yield from self._read(hold=0)

    def _follow(self) -> Steps[None]:
        """Wait for the end, running meanwhile the compensations that are functions here."""
        while self.run.state in ("running", "unwinding"):
            waits = {action.waiting_for: action for action in self.run.actions}
            if action := waits.get("agent"):
                if not action.compensates or action.tool not in self._functions:
                    return
                if permit := (yield from permits.claim(self._api, action, is_ours_alone=False)):
                    yield from permits.use(self._api, permit, self._functions[action.tool])
            elif "person" in waits:
                return
            elif "probe" in waits:
                yield Sleep(GLANCE)
            yield from self._read(hold=LONGEST_HOLD)

    def _read(self, *, hold: float) -> Steps[None]:
        self.run = Run.read((yield from self._api.ask("GET", f"/runs/{self.run.id}", hold=hold)))

    def _failure(self) -> SagaError:
        return {"compensated": Unwound, "committed": SagaError}.get(self.run.state, Stuck)(self.run)
