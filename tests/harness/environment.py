"""Keeping a developer's own settings, and so their real data, out of everything the harness starts."""

import os

NAMES = {"DATABASE_URL", "REDIS_URL", "PYTHONPATH", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}
NAMES |= {"PYTHONDONTWRITEBYTECODE"}  # or every process that a test starts compiles the whole project again
PREFIXES = ("LASTCALL_", "DJANGO_", "PG", "RQ_")


def is_ambient(name):
    return name.upper() in NAMES or name.startswith(PREFIXES)


def clean_environment():
    return {name: value for name, value in os.environ.items() if not is_ambient(name)}
