"""Anyone on the team may look at an agent. Only an admin changes one."""

from typing import Any

from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from approvals import access
from approvals.models import Action, Channel, Pause
from approvals.notices import setup
from approvals.pages import lists
from catalog import offered
from core.accounts import agents, tokens
from core.accounts.models import Agent, Role, User
from core.accounts.pages.forms import posted, refusals_on
from core.accounts.roles import visitor
from core.errors import Conflict, Invalid
from core.writes import writing
from lastcall.pages.agents import forms, snippets

RECENT = 8


def every_agent(request: HttpRequest) -> HttpResponse:
    visitor(request)
    latest = Action.objects.filter(agent=OuterRef("pk")).order_by("-pk").values("created_at")[:1]
    listed = Agent.objects.annotate(last_seen=Subquery(latest)).order_by("-is_active", Lower("name"))
    return render(request, "agents/agents.html", {"agents": listed, "paused": _paused()})


def add(request: HttpRequest) -> HttpResponse:
    admin, form = visitor(request, Role.ADMIN), forms.NewAgentForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            with writing():
                added = agents.add(**form.cleaned_data, by=admin)
                token = tokens.issue(added, by=admin)
            return _token_page(request, added, token)
    return render(request, "agents/new.html", {"form": form})


def matches(request: HttpRequest) -> HttpResponse:
    """The tools that some patterns would allow, as they are typed."""
    user, form = visitor(request), forms.ToolsForm(request.POST)
    found = _matches(user, form.cleaned_data["tools"]) if form.is_valid() else []
    return render(request, "agents/matches.html", {"matches": found, "problems": form.errors.get("tools")})


def agent(request: HttpRequest, name: str) -> HttpResponse:
    user = visitor(request, Role.ADMIN if request.method == "POST" else None)
    shown = agents.named(name)
    tools, callback = forms.ToolsForm(initial={"tools": "\n".join(shown.tools)}), forms.CallbackForm()
    if request.method == "POST" and not shown.is_active:
        raise Conflict(f"{shown.name} has been disabled.")
    match request.POST.get("do"):
        case None:
            pass
        case "allow":
            if (tools := forms.ToolsForm(request.POST)).is_valid():
                with refusals_on(tools):
                    agents.allow(shown, tools=tools.cleaned_data["tools"], seen=request.POST.get("seen"), by=user)
                    return _done(request, shown, f"{shown.name}'s allowed tools are saved.")
        case "rotate":
            return _token_page(request, shown, tokens.rotate(shown, by=user))
        case "issue":
            return _token_page(request, shown, tokens.issue(shown, by=user))
        case "revoke":
            tokens.revoke(shown, request.POST.get("token", ""), by=user)
            return _done(request, shown, "That token no longer works.")
        case "callback":
            if (callback := forms.CallbackForm(request.POST)).is_valid():
                with refusals_on(callback):
                    secret = setup.set_callback(shown, callback.cleaned_data["url"], by=user)
                    context = {"channel": _callback(shown), "secret": secret, "agent": shown}
                    return render(request, "notices/secret.html", context)
        case "callback_off":
            setup.clear_callback(shown, by=user)
            return _done(request, shown, f"{shown.name} is no longer called back.")
        case "disable":
            agents.disable(shown, by=user)
            return _done(request, shown, f"{shown.name} is disabled.")
        case _:
            raise Invalid("This form asks for nothing that Lastcall can do.")
    # A list that couldn't be read is still the one that was begun from the earlier page.
    seen = request.POST.get("seen") if "tools" in tools.errors else None
    editing = {"tools": tools, "seen": seen or agents.stamp(shown), "callback_form": callback}
    if typed := getattr(tools, "cleaned_data", {}).get("tools"):  # what saving again would allow
        editing["matches"] = _matches(user, typed)
    return render(request, "agents/agent.html", _about(shown, user) | editing)


def _about(shown: Agent, user: User) -> dict[str, Any]:
    return {
        "agent": shown,
        "may_change": user.is_admin and shown.is_active,
        "paused": _paused(),
        "matches": _matches(user, shown.tools),
        "tokens": shown.tokens.order_by("created_at"),
        "callback": _callback(shown),
        "recent": lists.light(access.actions(user).filter(agent=shown)).order_by("-pk")[:RECENT],
        "snippets": snippets.for_agent(offered.to(shown).tools),
    }


def _matches(user: User, patterns: list[str]) -> list[forms.Match]:
    return forms.matches(patterns, [tool.name for tool in offered.to(user).tools])


def _paused() -> set[str]:
    return set(Pause.objects.filter(scope=Pause.Scope.AGENT).values_list("name", flat=True))


def _callback(shown: Agent) -> Channel | None:
    return Channel.objects.filter(agent=shown).first()


def _done(request: HttpRequest, shown: Agent, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("agent", shown.name)


def _token_page(request: HttpRequest, shown: Agent, token: str) -> HttpResponse:
    context = {"agent": shown, "token": token, "snippets": snippets.for_agent(offered.to(shown).tools, token)}
    return render(request, "agents/token.html", context)
