from django.urls import path

from sagas.pages import cards, listing, runs, undoing

urlpatterns = [
    path("runs/", listing.runs, name="runs"),
    path("runs/<slug:run_id>/", runs.run, name="run"),
    path("runs/<slug:run_id>/undo/", undoing.run, name="run-undo"),
    path("actions/<slug:action_id>/undo/", undoing.action, name="action-undo"),
    path("inbox/runs/<slug:run_id>/", cards.card, name="inbox-run"),
]
