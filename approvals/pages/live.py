"""Pages that keep themselves current.

A page polls its own address with a stamp of what it shows. While that holds, the answer is an empty 204. Otherwise it
is the whole page, from which static/live.js takes the `data-live` regions that differ.
"""

import hashlib
import time
from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

STAMP = "Lastcall-Stamp"
LONGEST_UNCHANGED = 15  # seconds; catches what no stamp covers, such as the counts in the navigation


def is_poll(request: HttpRequest) -> bool:
    return STAMP in request.headers


def page(
    request: HttpRequest,
    template: str,
    context: Callable[[], dict[str, Any]],
    *,
    watching: object,
    url: str = "",
    status: int = 200,
) -> HttpResponse:
    """`watching` is cheap to read, and its repr changes when the page would. None ends the polling."""
    stamp = hashlib.sha256(repr((watching, time.time() // LONGEST_UNCHANGED)).encode()).hexdigest()[:16]
    if request.headers.get(STAMP) == stamp:
        return HttpResponse(status=204)
    pulse = {
        "stamp": watching is not None and stamp,
        "url": url or request.get_full_path(),
        "is_poll": is_poll(request),
    }
    return render(request, template, context() | {"pulse": pulse}, status=status)
