from django.urls import include, path

from approvals.overview.page import overview
from lastcall.pages import home, navigation, problems, reference

urlpatterns = [
    path("", home.home, name="home"),
    path("counts/", navigation.counts, name="counts"),
    path("", include("core.accounts.pages.urls")),
    path("agents/", include("lastcall.pages.agents.urls")),
    path("docs/api/", reference.reference, name="api-docs"),
    path("audit/", include("core.audit.urls")),
    path("", include("approvals.pages.urls")),
    path("", include("approvals.oversight.urls")),
    path("standing/", include("approvals.standing.urls")),
    path("overview/", overview, name="overview"),
    path("", include("approvals.notices.urls")),
    path("contracts/", include("reconciliation.contracts.urls")),
    path("desk/", include("reconciliation.pages.urls")),
    path("", include("sagas.pages.urls")),
    path("catalog/", include("reconciliation.trials.urls")),
    path("catalog/import/", include("catalog.importers.urls")),
    path("catalog/tools/", include("approvals.evolution.urls")),
    path("catalog/", include("catalog.pages.urls")),
]

handler400 = problems.bad_request
handler403 = problems.forbidden
handler404 = problems.not_found
handler500 = problems.failure
