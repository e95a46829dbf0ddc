"""The tools that a caller is offered. There can be thousands, so a process reads them once for each change."""

from dataclasses import dataclass
from functools import lru_cache

from django.db.models import Count, Max

from catalog import listings
from catalog.listings import Listing
from catalog.models import Service, Tool, Version
from core.accounts.models import Actor, Agent


@dataclass(frozen=True, eq=False)
class Selection:
    """The same object for as long as it would hold the same tools, so what is made from it can be kept with it."""

    tools: list[Listing]  # by name


class _Edition:
    """The catalog between two changes."""

    def __init__(self) -> None:
        self.everything = Selection([tool for _, tool in sorted(listings.current().items()) if not tool.is_retired])
        self._by_allowance: dict[tuple[object, ...], Selection] = {}

    def allowed_to(self, agent: Agent) -> Selection:
        if (allowance := (agent.is_active, *agent.tools)) not in self._by_allowance:
            allowed = [tool for tool in self.everything.tools if agent.may_call(tool.name)]
            self._by_allowance[allowance] = Selection(allowed)
        return self._by_allowance[allowance]


def to(actor: Actor) -> Selection:
    """What an agent's allow-list covers, or for anyone else every tool that isn't retired."""
    edition = _edition(_stamp())
    return edition.allowed_to(actor) if isinstance(actor, Agent) else edition.everything


@lru_cache(maxsize=1)
def _edition(stamp: tuple[object, ...]) -> _Edition:
    return _Edition()


def _stamp() -> tuple[object, ...]:
    """Differs after any change to a listing. Versions are only added, and only a new one ends a retirement."""
    return (
        *Version.objects.aggregate(Count("pk"), Max("pk")).values(),
        Tool.objects.filter(is_retired=True).count(),
        *Service.objects.order_by("pk").values_list("kind", "destination"),
    )
