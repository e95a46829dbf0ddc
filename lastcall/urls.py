from django.http import HttpResponse
from django.urls import path

urlpatterns = [path("link/<str:secret>/", lambda request, secret: HttpResponse(status=501), name="link")]
