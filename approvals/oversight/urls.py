from django.urls import path

from approvals.oversight import boundary, samples, switches

urlpatterns = [
    path("boundary/", boundary.boundary, name="boundary"),
    path("pauses/", switches.page, name="pauses"),
    path("pauses/panel/", switches.panel, name="pause-panel"),
    path("samples/<str:name>/", samples.samples, name="tool-samples"),
]
