from django.urls import path

from reconciliation.trials import pages

urlpatterns = [
    path("tools/<name>/tests/", pages.tests, name="tests"),
    path("tools/<name>/tests/panel/", pages.panel, name="tests-panel"),
    path("tools/<name>/tests/new-case/", pages.case, name="case-new"),
    path("tools/<name>/tests/cases/<int:number>/", pages.case, name="case"),
    path("test-runs/<slug:trial_id>/", pages.trial, name="trial"),
    path("cases/from-action/<slug:action_id>/", pages.from_action, name="case-from-action"),
    path("cases/from-violation/<slug:violation_id>/", pages.from_violation, name="case-from-violation"),
]
