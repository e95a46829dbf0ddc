from django.urls import path

from core.audit import pages

urlpatterns = [
    path("", pages.trail, name="audit"),
    path("export/", pages.export, name="audit-export"),
]
