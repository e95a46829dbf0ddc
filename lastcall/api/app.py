"""The API as an ASGI app."""

from functools import cache
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import compile_path
from starlette.types import Receive, Scope, Send

from core.errors import NotFound, Refusal
from lastcall.api import actions, channels, drafts, openapi, runs  # noqa: F401 - importing a module registers its calls
from lastcall.api.exchange import Backend
from lastcall.api.routing import ENDPOINTS, PREFIX, problem

ROUTES = [(compile_path(PREFIX + call.path)[0], call) for call in ENDPOINTS]


class WrongMethod(Refusal):
    status, code = 405, "wrong_method"


async def serve(scope: Scope, receive: Receive, send: Send, backend: Backend) -> None:
    response = await _answer(Request(scope, receive), backend)
    await response(scope, receive, send)


async def _answer(request: Request, backend: Backend) -> Response:
    path, allowed = request.scope["path"].removesuffix("/"), []
    for pattern, call in ROUTES:
        if match := pattern.fullmatch(path):
            if call.method == request.method:
                request.scope["path_params"] = match.groupdict()
                return await call.answer(request, backend)
            allowed.append(call.method)
    if path == f"{PREFIX}/openapi.json":
        return JSONResponse(description())
    if path in (PREFIX, f"{PREFIX}/docs"):
        return RedirectResponse("/docs/api/")
    if not allowed:
        return problem(NotFound(f"There is no such call. {PREFIX}/openapi.json lists them."))
    response = problem(WrongMethod(f"This takes {' or '.join(allowed)}."))
    response.headers["Allow"] = ", ".join(allowed)
    return response


@cache
def description() -> dict[str, Any]:
    return openapi.document(ENDPOINTS)
