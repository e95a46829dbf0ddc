"""Encryption for stored secrets, under a key that is kept outside the database."""

from collections.abc import Iterable
from functools import cache

from cryptography.fernet import InvalidToken, MultiFernet

from core.keys import ring


def cipher(keys: Iterable[str]) -> MultiFernet:
    """Encrypts with the first key, and decrypts with any."""
    return MultiFernet([ring.cipher(key, "secrets") for key in keys])


@cache
def _held() -> MultiFernet:
    return cipher(ring.held().values())


def encrypt(text: str) -> str:
    """Wherever this is stored, `lastcall.rotation` must know the place."""
    return cipher([ring.current()]).encrypt(text.encode()).decode()


def decrypt(token: str) -> str:
    """Raises `InvalidToken` if this process lacks the key that encrypted it. Makes no query."""
    try:
        return _held().decrypt(token).decode()
    except InvalidToken:
        _held.cache_clear()  # the key file may have gained a key
        return _held().decrypt(token).decode()
