from django.urls import path

from approvals.artifacts import showing
from approvals.pages import actions, attention, bulk, editing, history, inbox, lists

urlpatterns = [
    path("inbox/", inbox.inbox, name="inbox"),
    path("inbox/bulk/", bulk.bulk, name="inbox-bulk"),
    path("inbox/claim/<slug:subject>/", attention.claim, name="inbox-claim"),
    path("inbox/<slug:action_id>/", inbox.inbox, name="inbox"),
    path("inbox/<slug:action_id>/edit/", editing.edit, {"from_inbox": True}, name="inbox-edit"),
    path("actions/", history.history, name="history"),
    path("actions/tool-names/", lists.tool_names, name="tool-names"),
    path("actions/<slug:action_id>/", actions.action, name="action"),
    path("actions/<slug:action_id>/edit/", editing.edit, name="action-edit"),
    path("actions/<slug:action_id>/files/<slug:sha256>/", showing.download, name="action-file"),
    path("actions/<slug:action_id>/whole/<slug:part>/", actions.whole, name="action-whole"),
]
