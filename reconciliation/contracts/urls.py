from django.urls import path

from approvals.invariants.pages import panel
from reconciliation.contracts import health, queue, violations

urlpatterns = [
    path("", violations.listing, name="violations"),
    path("violations/<slug:violation_id>/", violations.violation, name="violation"),
    path("violations/<slug:violation_id>/input/", violations.exact_input, name="violation-input"),
    path("samples/", queue.queue, name="samples"),
    path("health/<str:name>/", health.panel, name="tool-health"),
    path("drops/<slug:drop_id>/", health.lift, name="drop-lift"),
    path("agents/<str:name>/", panel, name="agent-invariants"),
]
