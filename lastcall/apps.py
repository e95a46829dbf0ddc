from django.apps import AppConfig
from django.conf import settings

from core import wakeups


class LastcallConfig(AppConfig):
    name = "lastcall"

    def ready(self) -> None:
        if settings.REDIS_URL:
            from lastcall import relay  # embedded mode never loads Redis

            wakeups.listeners.append(relay.publish)
