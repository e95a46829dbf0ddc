"""The cache behind the sign-in limits. In the database, every server shares it and losing Redis lifts no limit.

Django's own database cache unpickles what it reads, which would turn write access to the database into the key that
seals the audit trail. It also evicts live entries when it is flooded.
"""

from datetime import UTC, datetime
from typing import Any

from django.core.cache.backends.base import DEFAULT_TIMEOUT, BaseCache
from django.db import IntegrityError, transaction
from django.utils import timezone

from core.accounts.models import Memo
from core.accounts.tokens import hashed


class SharedCache(BaseCache):
    """Only as much of Django's interface as allauth uses."""

    def __init__(self, location: str, options: dict[str, Any]) -> None:
        super().__init__(options)

    def get(self, key: str, default: Any = None, version: int | None = None) -> Any:
        memo = Memo.objects.filter(pk=hashed(key), expires_at__gt=timezone.now()).first()
        return memo.value if memo else default

    def set(self, key: str, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None) -> None:
        Memo.objects.update_or_create(pk=hashed(key), defaults=self._columns(value, timeout))

    def add(self, key: str, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None) -> bool:
        Memo.objects.filter(expires_at__lte=timezone.now()).delete()
        try:
            with transaction.atomic():
                Memo.objects.create(pk=hashed(key), **self._columns(value, timeout))
        except IntegrityError:
            return False
        return True

    def delete(self, key: str, version: int | None = None) -> bool:
        return bool(Memo.objects.filter(pk=hashed(key)).delete()[0])

    def _columns(self, value: Any, timeout: Any) -> dict[str, Any]:
        expiry = self.get_backend_timeout(timeout)
        assert expiry is not None
        return {"value": value, "expires_at": datetime.fromtimestamp(expiry, UTC)}
