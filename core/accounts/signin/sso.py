"""Single sign-on through one OpenID Connect provider. It lets in people who were invited, and creates nobody."""

import logging
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from core.accounts import people
from core.accounts.signin import sessions
from core.errors import Forbidden, NotFound, Unauthenticated

ID = "sso"

log = logging.getLogger(__name__)


def leave(request: HttpRequest, next_url: str) -> HttpResponse:
    response: HttpResponse = Adapter().get_provider(request, ID).redirect(request, "login", next_url=next_url)
    return response


def come_back(request: HttpRequest) -> HttpResponse:
    response: HttpResponse = OAuth2CallbackView.adapter_view(Protocol(request, ID))(request)
    return response


class Protocol(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        # Behind a proxy, the request's own scheme and host are not the ones registered with the provider.
        return f"{settings.LASTCALL_URL}{reverse('sso-callback')}"


class Provider(OpenIDConnectProvider):  # type: ignore[misc]
    oauth2_adapter_class = Protocol


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def get_provider(self, request: HttpRequest, provider: str, client_id: str | None = None) -> Provider:
        # Made here because an installed provider app would add its imports to the start of every command.
        if not (given := settings.LASTCALL_OIDC):
            raise NotFound("Single sign-on isn't set up.")
        options = {"server_url": given.issuer, "oauth_pkce_enabled": True}
        client = {"client_id": given.client_id, "secret": given.client_secret}
        return Provider(request, SocialApp(provider=Provider.id, provider_id=ID, settings=options, **client))

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        """Always ends allauth's flow here, before it could sign anyone up or connect an account."""
        address = next((address for address in sociallogin.email_addresses if address.verified), None)
        if address is None:
            raise Forbidden("Your provider gave no verified email address, so Lastcall can't tell who you are.")
        if (user := people.with_email(address.email)) is None:
            raise Forbidden(f"Nobody has been invited as {address.email}. Ask an admin to invite you.")
        next_url = sociallogin.get_redirect_url(request)
        raise ImmediateHttpResponse(sessions.begin(request, user, method="sso", next_url=next_url))

    def on_authentication_error(
        self, request: HttpRequest, provider: Provider, error: str, exception: Exception | None, **_: Any
    ) -> None:
        if exception is None:
            raise Unauthenticated("Single sign-on was cancelled, was refused or took too long. Try again.")
        log.warning("Single sign-on failed: %s", exception)
        raise Unauthenticated("The provider couldn't be reached, or refused Lastcall. The server's log has the reason.")
