"""Services."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from catalog import documents
from catalog.models import Service
from core.accounts.roles import visitor


def services(request: HttpRequest) -> HttpResponse:
    visitor(request)
    return render(request, "catalog/services.html", {"page": Service.objects.order_by("name")})


def service(request: HttpRequest, name: str) -> HttpResponse:
    visitor(request)
    found = get_object_or_404(Service, name=name)
    return render(request, "catalog/tool.html", {"name": name, "text": documents.dump(found.source)})
