from django.urls import path

from catalog.pages import editing, lists, publishing, services, tools

urlpatterns = [
    path("", lists.tools, name="tools"),
    path("suggestions/", lists.suggested, name="suggestions"),
    path("publish/", publishing.drafts, name="publish"),
    path("policy/", publishing.policy, name="publishing-policy"),
    path("new-tool/", editing.start, name="tool-new"),
    path("tools/<name>/", tools.tool, name="tool"),
    path("tools/<name>/edit/", editing.edit, name="tool-edit"),
    path("tools/<name>/check/", editing.check_for_tool, name="tool-check"),
    path("tools/<name>/versions/<int:number>/", tools.version, name="tool-version"),
    path("new-service/", services.edit, name="service-new"),
    path("check/", editing.check_for_service, name="service-check"),
    path("services/", services.services, name="services"),
    path("services/<name>/", services.service, name="service"),
    path("services/<name>/edit/", services.edit, name="service-edit"),
    path("services/<name>/change/", publishing.service_change, name="service-change"),
]
