from django.urls import path

from approvals.standing import pages

urlpatterns = [
    path("", pages.listing, name="standing"),
    path("ending/", pages.ending, name="standing-ending"),
    path("like/<slug:action_id>/", pages.make, name="standing-make"),
    path("<slug:standing_id>/", pages.change, name="standing-change"),
]
