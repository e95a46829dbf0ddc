from django.urls import path

from lastcall.pages.agents import views

urlpatterns = [
    path("", views.every_agent, name="agents"),
    path("new/", views.add, name="agent-new"),
    path("matches/", views.matches, name="agent-matches"),
    path("named/<name>/", views.agent, name="agent"),
]
