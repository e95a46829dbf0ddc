"""What machines ask of a server. These answer to any Host, as probes and scrapers call by address."""

import hmac

from django.conf import settings
from django.db import Error as DatabaseError
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import Scope

from catalog.models import Service
from lastcall.batching import Batcher

PATHS = {"/healthz", "/readyz", "/livez", "/metrics"}


async def answer(scope: Scope, database: Batcher) -> Response:
    try:
        if scope["path"] == "/metrics":
            return await _metrics(Headers(scope=scope).get("authorization", ""), database)
        if scope["path"] != "/livez":
            await database.call(Service.objects.exists)
    except DatabaseError:
        return PlainTextResponse("The database can't be reached.\n", 503)
    return PlainTextResponse("ok\n")


async def _metrics(authorization: str, database: Batcher) -> Response:
    if not (token := settings.LASTCALL_METRICS_TOKEN):
        return PlainTextResponse("Metrics are off until LASTCALL_METRICS_TOKEN is set.\n", 404)
    if not hmac.compare_digest(authorization.encode(), f"Bearer {token}".encode()):
        return PlainTextResponse("Send the metrics token as a bearer token.\n", 401, {"WWW-Authenticate": "Bearer"})
    from lastcall.ops import metrics  # most installations never load the library

    return Response(await database.call(metrics.scrape), media_type="text/plain; version=0.0.4")
