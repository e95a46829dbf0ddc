import signal
import socket
from contextlib import suppress
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import connection

from core.accounts.models import Agent, User
from lastcall import serving
from lastcall.demo.show import Show

USUAL_PORT = 8000


class Command(BaseCommand):
    help = "Try Lastcall with a sample shop and a scripted agent, in a temporary home."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, help=f"by default {USUAL_PORT}, or a free one if that is taken")

    def handle(self, host: str, port: int | None, **_: Any) -> None:
        # Only the `lastcall` command gives the demo its own home, and django-admin would get here without one.
        if User.objects.exists() or Agent.objects.exists():
            raise CommandError("The demo needs an empty home. Start it with `lastcall demo`, which makes one.")
        # Left to its default, this would end the process before its home is removed.
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores it
            signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
        listener = listen(host, port)
        show = Show()
        connection.close()
        serving.serve(listener, when_ready=show.begin)


def listen(host: str, port: int | None) -> socket.socket:
    if port is None:
        with suppress(CommandError):
            return serving.listen(host, USUAL_PORT)
    return serving.listen(host, port or 0)
