"""One tool."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog import documents, drafts
from core.accounts.roles import visitor


def tool(request: HttpRequest, name: str) -> HttpResponse:
    visitor(request)
    found = drafts.find(name)
    return render(request, "catalog/tool.html", {"name": name, "text": documents.dump(found.source)})
