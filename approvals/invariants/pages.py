"""An agent's invariants: a panel for its page."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from approvals import access, amounts
from approvals.invariants import ledger, setting
from approvals.invariants.ledger import Account
from catalog import documents
from core.accounts import agents
from core.accounts.models import Agent, Role
from core.accounts.roles import visitor
from core.errors import Conflict, Invalid, TooLarge

EXAMPLE = """conditions:
- {tools: refund_*, rule: args.cents <= 20000}
budgets:
- {tools: refund_*, sum: args.cents, at_most: 100000, window: 24h}
- {calls: 50, per: run}"""


def panel(request: HttpRequest, name: str) -> HttpResponse:
    user, agent = visitor(request), agents.named(name)
    context: dict[str, Any] = {}
    if request.method == "POST":
        access.person(user, Role.ADMIN)
        typed = request.POST.get("invariants", "")
        try:
            setting.change(agent, documents.load(typed), seen_revision=request.POST.get("revision", ""), by=user)
            context["is_saved"] = True
        except (Conflict, Invalid, TooLarge) as refusal:
            context |= {"refused": refusal, "text": typed}
    shown = {
        "agent": agent,
        "conditions": setting.of(agent).conditions,
        "budgets": _budgets(agent),
        "unmatched": setting.unmatched(agent),
        "text": setting.as_text(agent),
        "revision": setting.revision(agent),
        "example": EXAMPLE,
    }
    template = "contracts/invariants.html" if "HX-Request" in request.headers else "contracts/invariants_page.html"
    return render(request, template, shown | context)


def _budgets(agent: Agent) -> list[dict[str, Any]]:
    accounts = [Account(one, ledger.key_of(agent.pk, one.measure, "agent"), "") for one in setting.of(agent).budgets]
    used = ledger.used([one for one in accounts if one.budget.per == "agent"])
    described = []
    for one in accounts:
        spent, limit = used.get(one.place, 0), one.budget.limit
        bar = {
            "label": f"{amounts.shown(spent)} used",
            "value": f"{amounts.shown(max(0, limit - spent))} left",
            "percent": min(100, 100 * spent // limit),
        }
        described.append({"budget": one.budget, "bars": [bar], "tone": "bad" if spent >= limit else "info"})
    return described
