from django.urls import path

from approvals.oversight import boundary, samples, switches

urlpatterns = [
    path("catalog/boundary/", boundary.boundary, name="boundary"),
    path("catalog/pauses/", switches.page, name="pauses"),
    path("catalog/pauses/panel/", switches.panel, name="pause-panel"),
    path("catalog/samples/<str:name>/", samples.samples, name="tool-samples"),
]
