"""The import page: give a source, preview it, choose, and draft."""

import base64
import zlib
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from catalog import documents
from catalog.importers import drafting, previews, targets
from catalog.importers.guesses.ownership import Candidate
from catalog.importers.previews import Preview
from catalog.importers.sources import Place
from catalog.importers.targets import Target
from catalog.models import Service
from core import exactjson
from core.accounts.models import Role, User
from core.accounts.roles import visitor
from core.errors import Invalid, Refusal
from core.wording import counted, shortened

WAYS = {"file": "Upload a file", "text": "Paste", "server": "Ask an MCP server"}
MAX_CHANGES_SHOWN = 20


@require_http_methods(["GET", "POST"])
def importing(request: HttpRequest) -> HttpResponse:
    maintainer = visitor(request, Role.MAINTAINER)
    way = request.GET["from"] if request.GET.get("from") in WAYS else "file"
    given = request.POST or request.GET
    target = Target(*(given.get(name, "").strip() for name in ("service", "url", "command")))
    if request.method == "GET":
        return _start(request, way, target)
    try:
        if "carried" in request.POST:
            return _draft(request, _unpacked(request.POST["carried"]), target, maintainer)
        return _choose(request, _content(request, way, target), target)
    except Refusal as refusal:
        return _start(request, way, target, refusal)


def _start(request: HttpRequest, way: str, target: Target, refused: Refusal | None = None) -> HttpResponse:
    services = Service.objects.filter(kind="mcp") if way == "server" else Service.objects.all()
    context = {
        "ways": WAYS,
        "way": way,
        "target": target,
        "text": request.POST.get("text", ""),
        "services": services.order_by("name").values_list("name", flat=True),
        "commands": sorted(settings.LASTCALL_MCP_COMMANDS),
        "refused": refused,
    }
    return render(request, "import/start.html", context, status=refused.status if refused else 200)


def _content(request: HttpRequest, way: str, target: Target) -> bytes:
    if way == "server":
        return target.live_tools()
    if upload := request.FILES.get("file"):
        return bytes(upload.read(documents.MAX_BYTES + 1))
    if not (text := request.POST.get("text", "")).strip():
        raise Invalid("Choose a file." if way == "file" else "Paste the definitions.")
    return text.encode()


def _choose(request: HttpRequest, content: bytes, target: Target, refused: Refusal | None = None) -> HttpResponse:
    preview = previews.preview(content, target, is_supplied=_is_supplied(request))
    chosen, split = (set(request.POST.getlist(name)) for name in ("tool", "split"))
    rows = [
        {
            "entry": entry,
            "is_chosen": entry.name in chosen or not refused,
            "is_split": entry.name in split,
            "headline": shortened(entry.document.get("description", "").partition("\n")[0], 400),
            "changes": [_shown(change) for change in entry.changes[:MAX_CHANGES_SHOWN]],
            "more_changes": len(entry.changes[MAX_CHANGES_SHOWN:]),
        }
        for entry in preview.entries
        if entry.status != "unchanged" or entry.split or preview.candidates_in(entry)
    ]
    context = {
        "preview": preview,
        "target": target,
        "rows": rows,
        "unchanged": [entry.name for entry in preview.entries if entry.status == "unchanged"],
        "lacking": preview.lacking.values(),
        "credentials": _inputs(targets.lacking(preview.service, preview.source.credentials)),
        "candidates": [(one, _inputs(preview.lacking_for(one))) for one in preview.candidates],
        # The source goes round through the page, so any server can take the next step and nothing is left to sweep up.
        "carried": base64.b64encode(zlib.compress(content, 3)).decode(),
        "refused": refused,
    }
    return render(request, "import/choose.html", context, status=refused.status if refused else 200)


def _draft(request: HttpRequest, content: bytes, target: Target, maintainer: User) -> HttpResponse:
    chosen, split = (set(request.POST.getlist(name)) for name in ("tool", "split"))
    try:
        preview = previews.preview(
            content,
            target,
            is_chosen=chosen.__contains__,
            is_split=split.__contains__,
            is_supplied=_is_supplied(request),
        )
        if not preview.to_draft:
            raise Invalid("Choose at least one tool that is new or has changed.")
        drafting.draft(preview, by=maintainer, credentials=_credentials(request, preview))
    except Refusal as refusal:
        return _choose(request, content, target, refusal)
    messages.success(request, f"Drafted {counted(len(preview.to_draft), 'tool')}. No agent can call a draft.")
    return redirect(f"{reverse('tools')}?{urlencode({'service': target.name, 'status': 'draft'})}")


def _is_supplied(request: HttpRequest) -> dict[str, bool]:
    ticked = request.POST.getlist("supplied")
    return {name: name in ticked for name in request.POST.getlist("candidate")}


def _inputs(places: dict[Place, str]) -> list[dict[str, Any]]:
    return [
        {"name": _field(place), "label": label, "is_secret": place[0] != "tenant"} for place, label in places.items()
    ]


def _credentials(request: HttpRequest, preview: Preview) -> dict[Place, Any]:
    typed = {place: request.POST.get(_field(place), "").strip() for place in preview.lacking}
    tenants: dict[Place, Candidate] = {("tenant", one.name): one for one in preview.candidates}
    return {place: tenants[place].value_of(text) if place in tenants else text for place, text in typed.items() if text}


def _field(place: Place) -> str:
    return ".".join(("credential", *place))


def _shown(change: dict[str, Any]) -> dict[str, Any]:
    sides = {side: change[side] for side in ("old", "new") if change[side] is not None}
    return change | {side: shortened(exactjson.dumps(value), 200) for side, value in sides.items()}


def _unpacked(carried: str) -> bytes:
    try:
        return zlib.decompressobj().decompress(base64.b64decode(carried), documents.MAX_BYTES + 1)
    except (ValueError, zlib.error):
        raise Invalid("The preview came back damaged. Give the source again.") from None
