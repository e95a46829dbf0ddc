from django.urls import path

from catalog.pages import lists, services, tools

urlpatterns = [
    path("", lists.tools, name="tools"),
    path("tools/<name>/", tools.tool, name="tool"),
    path("tools/<name>/edit/", tools.tool, name="tool-edit"),
    path("services/", services.services, name="services"),
    path("services/<name>/", services.service, name="service"),
]
