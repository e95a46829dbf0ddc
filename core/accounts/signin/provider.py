"""Where the OpenID Connect provider is. The settings import this, so it needs no Django."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

PARTS = ("LASTCALL_OIDC_ISSUER", "LASTCALL_OIDC_CLIENT_ID", "LASTCALL_OIDC_CLIENT_SECRET")


@dataclass(frozen=True)
class OIDC:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    name: str


def read(environment: Mapping[str, str]) -> OIDC | None:
    issuer, client_id, client_secret = given = [environment.get(part, "").strip() for part in PARTS]
    if not any(given):
        return None
    if not all(given):
        raise ValueError(f"Single sign-on also needs {PARTS[given.index('')]}.")
    # The provider's word is trusted because of the connection that it came over.
    url = urlsplit(issuer)
    if url.scheme != "https" and not (url.scheme == "http" and url.hostname in ("localhost", "127.0.0.1", "::1")):
        raise ValueError(f"LASTCALL_OIDC_ISSUER must start with https://, unlike {issuer}")
    return OIDC(issuer.rstrip("/"), client_id, client_secret, environment.get("LASTCALL_OIDC_NAME") or "single sign-on")
