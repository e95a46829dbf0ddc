"""The table of calls, which both serves the API and describes it."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, TypeVar

from django.db import InterfaceError, OperationalError
from pydantic import BaseModel
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from core import exactjson
from core.errors import Refusal, TooLarge, Unauthenticated
from lastcall.api.exchange import Backend, Exchange

PREFIX = "/api/v1"
HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Any]])

log = logging.getLogger(__name__)


class Unavailable(Refusal):
    status, code = 503, "unavailable"


class Broken(Refusal):
    status, code = 500, "internal_error"


class NoQuery(BaseModel, extra="forbid"):
    pass


@dataclass(frozen=True, slots=True)
class Created:
    content: Any
    path: str


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    handler: Callable[..., Awaitable[Any]]
    gives: Any
    body: type[BaseModel] | None = None
    query: type[BaseModel] | None = None
    keyed: bool = False  # takes an Idempotency-Key, and answers 201 when it makes something
    takes_file: bool = False  # its body is bytes, which it reads itself
    waits: bool = False  # honours Prefer: wait

    async def answer(self, request: Request, backend: Backend) -> Response:
        try:
            content = await self._run(Exchange(request, backend))
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as error:
            return problem(refusal_for(error))
        if isinstance(content, Created):
            headers = HEADERS | {"Location": f"{PREFIX}/{content.path}"}
            return Response(exactjson.encode(content.content), 201, headers, "application/json")
        return Response(exactjson.encode(content), 200, HEADERS, "application/json")

    async def _run(self, exchange: Exchange) -> Any:
        try:
            # A query that the call doesn't take is refused: `?dry_run=1` must never be ignored.
            query = (
                exchange.query(self.query or NoQuery) if self.query or exchange.request.scope["query_string"] else None
            )
            given = [*([await exchange.body(self.body)] if self.body else []), *([query] if self.query else [])]
            if self.keyed and not any(getattr(part, "dry_run", False) for part in given):
                _ = exchange.idempotency_key
        except TooLarge:
            raise
        except Refusal:
            await exchange.browse(lambda actor: actor)  # a stranger is told only that their token is wrong
            raise
        return await self.handler(exchange, *given)


ENDPOINTS: list[Endpoint] = []


def endpoint(method: str, path: str, **options: Any) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        ENDPOINTS.append(Endpoint(method, path, handler, **options))
        return handler

    return register


def refusal_for(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, OperationalError | InterfaceError):
        log.warning("The database can't be reached: %s", error)
        return Unavailable("The database can't be reached. Send the same request again shortly.")
    log.error("A request failed.", exc_info=error)
    return Broken("Lastcall failed. It is safe to send the same request again.")


def headers_for(refusal: Refusal) -> dict[str, str]:
    if isinstance(refusal, Unauthenticated):
        return HEADERS | {"WWW-Authenticate": "Bearer"}
    wait = 1 if isinstance(refusal, Unavailable) else refusal.details.get("retry_after")
    return HEADERS | ({"Retry-After": str(wait)} if wait else {})


def problem(refusal: Refusal) -> Response:
    """An error as RFC 9457 has it."""
    title = HTTPStatus(refusal.status).phrase
    opening = {"type": "about:blank", "title": title, "status": refusal.status, "detail": refusal.message}
    content = exactjson.encode(opening | {"code": refusal.code} | refusal.details)
    return Response(content, refusal.status, headers_for(refusal), "application/problem+json")
