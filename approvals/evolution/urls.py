from django.urls import path

from approvals.evolution import pages

urlpatterns = [
    path("<name>/replay/", pages.replay, name="tool-replay"),
    path("<name>/majors/", pages.majors, name="tool-majors"),
]
