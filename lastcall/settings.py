"""Settings, all drawn from the environment. docs/settings.md lists them."""

import os
import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import SplitResult, unquote, urlsplit

import dj_database_url
import msgspec
from django.core.exceptions import ImproperlyConfigured

from core.accounts.signin import provider
from core.keys import material
from lastcall import home

_package = Path(__file__).resolve().parent
_root = _package if (_package / "templates").is_dir() else _package.parent  # a wheel, or a checkout


def _count(name: str, default: int) -> int:
    given = os.environ.get(name) or str(default)
    if not re.fullmatch("[0-9]{1,9}", given) or int(given) < 1:
        raise ImproperlyConfigured(f"{name} must be a whole number above 0, of at most nine digits, not {given}")
    return int(given)


def _seconds(name: str, default: int) -> timedelta:
    given = os.environ.get(name) or str(default)
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", given):
        raise ImproperlyConfigured(f"{name} must be a number of seconds, such as {default}, not {given}")
    return timedelta(seconds=float(given))


def _address(name: str, given: str) -> SplitResult:
    """Python's own complaint would quote a part of it, which may be a password."""
    try:
        parts = urlsplit(given)
        _ = parts.port
    except ValueError:
        raise ImproperlyConfigured(f"{name} has a wrong host or port. Percent-encode any user and password.") from None
    return parts


LASTCALL_HOME = home.locate()
LASTCALL_PUBLIC_URL = os.environ.get("LASTCALL_URL", "").rstrip("/")
LASTCALL_URL = LASTCALL_PUBLIC_URL or home.address(LASTCALL_HOME)
LASTCALL_LEASE_MARGIN = _seconds("LASTCALL_LEASE_MARGIN", 30)
LASTCALL_MAX_REQUEST = 1024 * 1024
LASTCALL_MAX_IMPORT = 28 * 1024 * 1024  # a 20 MB file as its preview sends it back, in base64, and the form
LASTCALL_AGENT_RATE = _count("LASTCALL_AGENT_RATE", 60_000)
LASTCALL_AGENT_PENDING = _count("LASTCALL_AGENT_PENDING", 1000)
LASTCALL_AGENT_FILES_MB = _count("LASTCALL_AGENT_FILES_MB", 1000)
LASTCALL_KEEP_FOR = timedelta(days=_count("LASTCALL_KEEP_DAYS", 1)) if os.environ.get("LASTCALL_KEEP_DAYS") else None
LASTCALL_METRICS_TOKEN = os.environ.get("LASTCALL_METRICS_TOKEN", "")
REDIS_URL = os.environ.get("REDIS_URL", "")

_url = _address("LASTCALL_URL", LASTCALL_URL)
if _url.scheme not in ("http", "https") or not _url.hostname or _url.path or _url.query or _url.fragment:
    raise ImproperlyConfigured(f"LASTCALL_URL must look like https://lastcall.example.com, not {LASTCALL_URL}")
if not LASTCALL_LEASE_MARGIN:
    raise ImproperlyConfigured("LASTCALL_LEASE_MARGIN must be a positive number of seconds.")
if REDIS_URL and _address("REDIS_URL", REDIS_URL).scheme not in ("redis", "rediss", "unix"):
    raise ImproperlyConfigured("REDIS_URL must start with redis://, rediss:// or unix://.")

try:
    LASTCALL_MCP_COMMANDS = msgspec.json.decode(
        os.environ.get("LASTCALL_MCP_COMMANDS") or "{}",
        type=dict[str, Annotated[list[str], msgspec.Meta(min_length=1)]],
    )
except msgspec.DecodeError as _error:
    _example = '{"files": ["mcp-server-filesystem", "/srv/files"]}'
    raise ImproperlyConfigured(f"LASTCALL_MCP_COMMANDS must look like {_example}: {_error}") from None

LASTCALL_KEY_FILE = None if os.environ.get("LASTCALL_KEY") else home.key_file(LASTCALL_HOME)
LASTCALL_KEYS = material.parse(LASTCALL_KEY_FILE.read_text() if LASTCALL_KEY_FILE else os.environ["LASTCALL_KEY"])

LASTCALL_SLACK_URL = (os.environ.get("LASTCALL_SLACK_URL") or "https://slack.com/api").rstrip("/")
LASTCALL_DIGEST_AFTER = _seconds("LASTCALL_DIGEST_AFTER", 60)

_mail = _address("LASTCALL_EMAIL_URL", os.environ.get("LASTCALL_EMAIL_URL", ""))
_mail_ports = {"smtp": 587, "smtps": 465, "smtp+plain": 25}
EMAIL_HOST, DEFAULT_FROM_EMAIL = _mail.hostname or "", os.environ.get("LASTCALL_EMAIL_FROM", "")
if _mail.geturl() and not (EMAIL_HOST and _mail.scheme in _mail_ports and "@" in DEFAULT_FROM_EMAIL):
    raise ImproperlyConfigured(
        "LASTCALL_EMAIL_URL must look like smtp://user:password@mail.example.com:587 (or smtps://, or smtp+plain://), "
        "and LASTCALL_EMAIL_FROM must be the sender's address."
    )
EMAIL_PORT = _mail.port or _mail_ports.get(_mail.scheme)
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = unquote(_mail.username or ""), unquote(_mail.password or "")
EMAIL_USE_TLS, EMAIL_USE_SSL = _mail.scheme == "smtp", _mail.scheme == "smtps"
EMAIL_TIMEOUT = 10

_database: dict[str, Any]
if _database_url := os.environ.get("DATABASE_URL"):
    if _address("DATABASE_URL", _database_url).scheme not in ("postgres", "postgresql"):
        raise ImproperlyConfigured("DATABASE_URL must start with postgresql://. Leave it unset to use SQLite.")
    _database = dict(dj_database_url.parse(_database_url))
    _given = _database.get("OPTIONS", {})
    _session = [
        r"default_transaction_isolation=read\ committed",  # after taking a lock, a transaction must see what it missed
        "idle_in_transaction_session_timeout=15s",  # a frozen process must not hold its rows for ever
        "jit=off",  # compiling a query takes longer than running any of these
    ]
    _database["OPTIONS"] = {
        "server_side_binding": True,
        "connect_timeout": 5,
        "application_name": material.connection_name(LASTCALL_KEYS[0]),
        **_given,
        "options": " ".join([*(f"-c {one}" for one in _session), _given.get("options", "")]).strip(),
        # If psycopg prepared statements too, each rollback would have it drop those of `core.pipeline`.
        "prepare_threshold": None,
    }
elif REDIS_URL:
    raise ImproperlyConfigured("REDIS_URL is set but DATABASE_URL is not. Set both for production mode, or neither.")
else:
    _database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": home.private_file(LASTCALL_HOME / home.DATABASE),
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        },
    }
DATABASES = {"default": _database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

RQ_QUEUES = {"lastcall": {"URL": REDIS_URL, "SERIALIZER": "rq.serializers.JSONSerializer"}} if REDIS_URL else {}
RQ = {"COMMIT_MODE": "auto"}

SECRET_KEY, *SECRET_KEY_FALLBACKS = LASTCALL_KEYS
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", f"[{_url.hostname}]" if ":" in _url.hostname else _url.hostname]
CSRF_TRUSTED_ORIGINS = [LASTCALL_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _url.scheme == "https"
if SECURE_SSL_REDIRECT:
    SECURE_PROXY_SSL_HEADER, SECURE_SSL_HOST = ("HTTP_X_FORWARDED_PROTO", "https"), _url.netloc
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "lastcall_session", "lastcall_csrf"
DATA_UPLOAD_MAX_MEMORY_SIZE = LASTCALL_MAX_IMPORT  # lastcall.asgi holds every other page to LASTCALL_MAX_REQUEST
DATA_UPLOAD_MAX_NUMBER_FIELDS = 11_000  # a box or two for each of 5,000 tools

INSTALLED_APPS = [
    "lastcall",
    "sagas",
    "reconciliation",
    "approvals",
    "catalog",
    "core.accounts",
    "core.audit",
    "core.keys",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    *(["django_rq"] if REDIS_URL else []),
]
MIDDLEWARE = [
    *(["lastcall.middleware.BehindProxy"] if SECURE_SSL_REDIRECT else []),
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "lastcall.middleware.PageHeaders",
    "django_htmx.middleware.HtmxMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "lastcall.middleware.SignInRequired",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "lastcall.middleware.Refusals",
]
CSRF_FAILURE_VIEW = "lastcall.pages.problems.stale_form"
ROOT_URLCONF = "lastcall.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_root / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "lastcall.pages.navigation.navigation",
                "lastcall.pages.banners.banners",
            ]
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [_root / "static"]
SERVESTATIC_USE_FINDERS = True

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
LASTCALL_OIDC = provider.read(os.environ)
CACHES = {"default": {"BACKEND": "core.accounts.signin.cache.SharedCache"}}
ACCOUNT_ADAPTER = "core.accounts.signin.sessions.Adapter"
ACCOUNT_EMAIL_VERIFICATION = "none"  # only an admin sets an address
ACCOUNT_RATE_LIMITS = {"login_failed": "20/m/ip,5/5m/key"}
MFA_ADAPTER = "core.accounts.signin.totp.Adapter"
MFA_TOTP_ISSUER = "Lastcall"
MFA_TOTP_TOLERANCE = 1  # a code that was read just before it changed still counts
SOCIALACCOUNT_ADAPTER = "core.accounts.signin.sso.Adapter"

TIME_ZONE = "UTC"
USE_I18N = False

_log_format = os.environ.get("LASTCALL_LOG_FORMAT") or "plain"
if _log_format not in ("plain", "json"):
    raise ImproperlyConfigured(f"LASTCALL_LOG_FORMAT must be plain or json, not {_log_format}")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"()": "lastcall.ops.logs.Plain", "fmt": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
        "json": {"()": "lastcall.ops.logs.Json"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": _log_format}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # At WARNING, Django logs the path of each 404, and a one-time link's path is its secret.
    "loggers": {
        "django.request": {"level": "ERROR"},
        "lastcall.calls": {"level": "INFO" if _log_format == "json" else "WARNING"},
    },
}
