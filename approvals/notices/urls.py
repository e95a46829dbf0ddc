from django.urls import path

from approvals.notices import clicks, pages

urlpatterns = [
    path("notices/", pages.notices, name="notices"),
    path("notices/act/", pages.act, name="notices-act"),
    path("notices/new/<slug:kind>/", pages.channel, name="channel-new"),
    path("notices/<int:channel_id>/", pages.channel, name="channel"),
    path("slack/", clicks.click, name="slack-click"),
]
