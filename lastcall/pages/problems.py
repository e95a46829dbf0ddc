"""Saying no to a person: a page of its own, or a message over the page that htmx asked from."""

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django_htmx.middleware import HtmxDetails

TITLES = {403: "You can't do that", 404: "Not found", 409: "Things have moved on", 500: "Something went wrong"}
AS_MESSAGE = {"HX-Retarget": "#toasts", "HX-Reswap": "innerHTML", "HX-Reselect": ".toast", "HX-Push-Url": "false"}


def problem(request: HttpRequest, status: int, message: str) -> HttpResponse:
    # Rendered without the request, so that it needs no database: that may be what failed.
    context = {"title": TITLES.get(status, "That didn't work"), "message": message, "is_error": True}
    if HtmxDetails(request):
        return HttpResponse(render_to_string("parts/toast.html", context), status=status, headers=AS_MESSAGE)
    return HttpResponse(render_to_string("problem.html", context), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 400, "Lastcall couldn't read this request. If the address is right, check LASTCALL_URL.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 403, "Your roles don't allow this. An admin can change them.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 404, "There is no page at this address.")


def failure(request: HttpRequest) -> HttpResponse:
    return problem(request, 500, "Lastcall couldn't finish this. Reload the page to see how things stand.")


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = "Nothing was done: this form is out of date, or came from another site. Reload the page and try again."
    return problem(request, 403, message)
