from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from core.accounts import views
from core.accounts.forms import SignInForm

sign_in = LoginView.as_view(template_name="accounts/sign_in.html", authentication_form=SignInForm)

urlpatterns = [
    path("sign-in/", sign_in, name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("link/<str:secret>/", views.link, name="link"),
]
