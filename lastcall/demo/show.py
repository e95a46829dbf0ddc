"""Setting the demo up in an empty home, and playing its scenes."""

import asyncio
import logging
import os
import secrets
from pathlib import Path

import aiohttp
from django.conf import settings

from catalog import documents
from catalog.changes import publishing
from core.accounts import agents, links, people, tokens
from core.accounts.models import OPERATOR, Link, Role
from lastcall.demo import backstage, narration
from lastcall.demo.agent import Agent
from lastcall.demo.scenes import SCENES, Stage
from lastcall.demo.shop import Shop
from lastcall.demo.shopfront import Shopfront

CATALOG = Path(__file__).with_name("catalog.yaml")
INTERVAL = 1.5  # between scenes, to take in the last before the next begins

logger = logging.getLogger(__name__)


class Show:
    def __init__(self) -> None:
        self._front, self._sandbox = Shopfront(Shop()), Shopfront(Shop())
        self._ledger_url = f"{self._front.url}/"
        os.environ["LASTCALL_SECRET_SHOP"] = self._front.credential
        os.environ["LASTCALL_SECRET_SHOP_SANDBOX"] = self._sandbox.credential
        text = CATALOG.read_text(encoding="utf-8")
        catalog = documents.load(text.replace("SHOP_URL", self._front.url).replace("SANDBOX_URL", self._sandbox.url))
        tests = {"tests": catalog.pop("tests")}  # added afterwards, so that a scene can be the first to run them
        for part in (catalog, tests):
            publishing.publish(publishing.plan(part), by=OPERATOR)
        self._token = tokens.issue(agents.add("support-agent", tools=["*"], by=OPERATOR), by=OPERATOR)

        self._visitor = people.add("demo", roles=Role.values, groups=["finance"], by=OPERATOR)
        people.add(backstage.MAINTAINER, roles=[Role.MAINTAINER], by=OPERATOR)
        self._password = secrets.token_hex(8)
        people.set_password(self._visitor, self._password, by=OPERATOR)
        self._link = links.make(Link.Purpose.SIGN_IN, self._visitor, by=OPERATOR)

    def begin(self) -> None:
        """Play on the server's event loop, which cancels the show once the server's own work has ended."""
        self._playing = asyncio.create_task(self._play())

    async def _play(self) -> None:
        async with self._front.open(), self._sandbox.open():
            self._welcome()
            try:
                await self._play_scenes()
            except aiohttp.ClientConnectionError:
                pass  # the server is stopping
            except Exception:
                logger.exception("The demo's agent has stopped. Lastcall and the shop are still running.")
            await asyncio.Future()

    def _welcome(self) -> None:
        narration.heading(f"Lastcall is at {settings.LASTCALL_URL}, with a sample shop and a scripted agent.")
        narration.line("Sign in", self._link, "yellow")
        narration.line("", f"That link works once. After it, use {self._visitor.name} with password {self._password}")
        narration.line("Ledger", self._ledger_url, "yellow")
        narration.line("", "The shop's own record. Keep it open beside Lastcall, on this machine.")
        narration.line("Stop", "Ctrl-C. Nothing is kept.", "yellow")

    async def _play_scenes(self) -> None:
        headers = {"Authorization": f"Bearer {self._token}"}
        async with aiohttp.ClientSession(settings.LASTCALL_URL, headers=headers) as http:
            stage = Stage(Agent(http), self._front.shop, self._ledger_url)
            for number, scene in enumerate(SCENES, 1):
                narration.heading(f"{number}. {scene.__doc__}")
                await scene(stage)
                await asyncio.sleep(INTERVAL)
        narration.heading("That is the whole demo. It keeps serving until Ctrl-C.")
