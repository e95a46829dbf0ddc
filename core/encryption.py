"""Encryption for stored credentials, under a key that is kept outside the database."""

import base64
from functools import cache

from cryptography.fernet import Fernet
from django.utils.crypto import salted_hmac


@cache
def _cipher() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(salted_hmac("credentials", "", algorithm="sha256").digest()))


def encrypt(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode()


def decrypt(token: str) -> str:
    """Raises `InvalidToken` if this process has another key than the one that encrypted it."""
    return _cipher().decrypt(token).decode()
