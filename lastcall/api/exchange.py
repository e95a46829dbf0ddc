"""One request to the API: who is calling, what they sent, and how long they will wait."""

import re
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

from django.conf import settings
from pydantic import BaseModel, ValidationError
from starlette.requests import Request

from core import exactjson
from core.accounts import tokens
from core.accounts.models import Actor, Agent
from core.errors import Invalid, NotFound, Refusal, TooLarge, Unauthenticated
from core.wording import sentence, suggestion
from lastcall.api.attendance import Attendance
from lastcall.api.waiting import Waiters, Watched
from lastcall.batching import Batcher

T = TypeVar("T")
R = TypeVar("R")
B = TypeVar("B", bound=BaseModel)
Row = TypeVar("Row", bound=Watched)

LONGEST_WAIT = 600
PREFER_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?(\d{1,9}(?:\.\d{1,9})?)', re.IGNORECASE)
KEY = re.compile(r"[ -~]{1,255}")
TRACEPARENT = re.compile(r"00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")
NO_TOKEN = "Send a valid token as `Authorization: Bearer <token>`."

Operation = Callable[[Sequence[tuple[Actor, T]]], Sequence[R | Refusal]]


@dataclass(frozen=True)
class Backend:
    database: Batcher  # the hot path, and in embedded mode the worker
    browsing: Batcher  # lists and other long reads, which must not hold that up
    waiters: Waiters
    attendance: Attendance = field(default_factory=Attendance)


@cache
def _authenticated(operation: Operation[T, R]) -> Callable[[Sequence[tuple[str, T]]], list[tuple[Actor, R] | Refusal]]:
    """Tokens are checked in the batch that acts on them, which saves a trip to the database's thread."""

    def run(requests: Sequence[tuple[str, T]]) -> list[tuple[Actor, R] | Refusal]:
        holders = tokens.holders(token for token, _ in requests)
        known = [(holders[token], item) for token, item in requests if token in holders]
        answers = iter(operation(known) if known else ())

        def answer(token: str) -> tuple[Actor, R] | Refusal:
            found = next(answers) if token in holders else Unauthenticated(NO_TOKEN)
            return found if isinstance(found, Refusal) else (holders[token], found)

        return [answer(token) for token, _ in requests]

    return run


class Exchange:
    actor: Actor  # known once an operation has run

    def __init__(self, request: Request, backend: Backend) -> None:
        self.request, self.backend = request, backend
        scheme, _, self._token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthenticated(NO_TOKEN)
        self._token = self._token.strip()
        self._began = time.monotonic()
        self._read_at = 0

    async def do(self, operation: Operation[T, R], item: T) -> R:
        """Run one of the functions that the pages also call, as the token's holder."""
        self._read_at = self.backend.waiters.clock
        answer: R
        self.actor, answer = await self.backend.database.submit(_authenticated(operation), (self._token, item))
        return answer

    async def browse(self, read: Callable[[Actor], R]) -> R:
        """Like `do`, for a function that has no list form, and away from the hot path."""

        def run() -> R:
            if not (holder := tokens.holders([self._token]).get(self._token)):
                raise Unauthenticated(NO_TOKEN)
            self.actor = holder
            return read(holder)

        self._read_at = self.backend.waiters.clock
        return await self.backend.browsing.call(run)

    async def wait(
        self,
        row: Row,
        *,
        until: Callable[[Row], bool],
        read: Callable[[], Awaitable[Row]],
        seconds: float | None = None,
    ) -> Row:
        """The row once `until` holds, or as it is when the time is up."""
        deadline, waiters = self._began + (self.patience if seconds is None else seconds), self.backend.waiters
        while not until(row) and not waiters.is_closing and (left := deadline - time.monotonic()) > 0.002:
            attended = self.backend.attendance.waiting(row, self.request, began=self._began)
            with attended if isinstance(self.actor, Agent) else nullcontext():
                await waiters.until_changed(row, read_at=self._read_at, timeout=left)
            row = await read()
        return row

    def remember(self, row: Watched) -> None:
        """The caller is being given this row, and is likely to come straight back to wait on it."""
        self.backend.waiters.told[self._token, row.pk] = row, self.actor, self._read_at

    def recall(self) -> Any:
        """The row that `remember` kept, if any. It is good for starting a wait, and never as an answer."""
        if not (told := self.backend.waiters.told.pop((self._token, self.id), None)):
            return None
        row, self.actor, self._read_at = told
        return row

    @property
    def patience(self) -> float:
        asked = PREFER_WAIT.search(",".join(self.request.headers.getlist("prefer")))
        return min(float(asked[1]), LONGEST_WAIT) if asked else 0

    @property
    def trace(self) -> str:
        """A malformed one is ignored, as W3C Trace Context says."""
        given = self.request.headers.get("traceparent", "")
        return given if TRACEPARENT.fullmatch(given) else ""

    @property
    def site(self) -> str:
        return str(settings.LASTCALL_URL)

    @property
    def id(self) -> str:
        given: str = self.request.path_params["id"]
        if exactjson.UNSTORABLE.search(given):
            raise NotFound("There is nothing with this id.")
        return given

    @property
    def idempotency_key(self) -> str:
        key = self.request.headers.get("idempotency-key", "").strip()
        if len(key) > 1 and key[0] == key[-1] == '"':  # as the IETF draft writes it
            key = key[1:-1]
        if not KEY.fullmatch(key):
            message = "Send an Idempotency-Key header of 1 to 255 ASCII characters, and the same one when you retry."
            raise Refusal(message, field="Idempotency-Key")
        return key

    def query(self, model: type[B]) -> B:
        given = {name: value for name, value in self.request.query_params.items() if value}
        return validated(model, exactjson.plain(given))

    async def body(self, model: type[B]) -> B:
        try:
            given = exactjson.parse(await self.raw_body())
        except exactjson.BadJSON as error:
            raise Refusal(str(error), field=error.field or "body") from None
        if not isinstance(given, dict):
            raise Invalid("The body must be a JSON object.", field="body")
        return validated(model, given)

    async def raw_body(self, limit: int | None = None) -> bytes:
        limit, content = limit or settings.LASTCALL_MAX_REQUEST, bytearray()
        if int(self.request.headers.get("content-length", 0)) <= limit:
            async for chunk in self.request.stream():
                content += chunk
                if len(content) > limit:
                    break
            else:
                return bytes(content)
        raise TooLarge(f"The body is larger than {limit // 1_000_000} MB.", field="body")


def validated(model: type[B], given: dict[str, Any]) -> B:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        found = error.errors()[0]
    field = exactjson.field_name(found["loc"])
    if isinstance(cause := found.get("ctx", {}).get("error"), exactjson.BadJSON):
        inner = exactjson.field_name(found["loc"][:-1])
        raise Invalid(str(cause), field=f"{inner}.{cause.field}" if inner else cause.field)
    if found["type"] == "extra_forbidden":
        raise Invalid(f"{field} is not a field of this call.{suggestion(field, model.model_fields)}", field=field)
    if found["type"] == "missing":
        raise Invalid(f"{field} is required.", field=field)
    raise Invalid(sentence(f"{field}: {found['msg'].removeprefix('Value error, ')}"), field=field)
