"""What holds for every page: its headers, who may open it, and how a refusal looks."""

from typing import Any
from urllib.parse import urlsplit

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from core.errors import Refusal
from lastcall.pages import problems

# Pages show what agents wrote, so even a slip in escaping must not be able to run or restyle anything.
POLICY = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"


class BehindProxy(MiddlewareMixin):
    """With an https address, a proxy ends TLS. One that doesn't say so must not be redirected round and round."""

    def process_request(self, request: HttpRequest) -> None:
        request.META.setdefault("HTTP_X_FORWARDED_PROTO", "https")


class PageHeaders(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response.headers["Content-Security-Policy"] = POLICY
        add_never_cache_headers(response)
        return response


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        if not (htmx := HtmxDetails(request)):
            return super().handle_no_permission(request, view_func)
        # htmx would follow a redirect, and put the sign-in page inside the one that is open.
        page = urlsplit(htmx.current_url or "/")._replace(scheme="", netloc="", fragment="")
        return HttpResponseClientRedirect(redirect_to_login(page.geturl()).url)


class Refusals(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, Refusal):
            return None
        return problems.problem(request, exception.status, exception.message)
