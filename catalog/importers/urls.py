from django.urls import path

from catalog.importers import pages

urlpatterns = [path("", pages.importing, name="import")]
