from django.contrib.auth.views import LogoutView
from django.urls import path

from core.accounts.pages import account, doors, links, team

urlpatterns = [
    path("sign-in/", doors.sign_in, name="sign-in"),
    path("sign-in/", doors.sign_in, name="account_login"),  # allauth finds these two by name
    path("sign-in/code/", doors.second_step, name="mfa_authenticate"),
    path("sign-in/sso/", doors.to_provider, name="sso"),
    path("sign-in/sso/callback/", doors.from_provider, name="sso-callback"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("link/<str:secret>/", links.link, name="link"),
    path("account/", account.account, name="account"),
    path("account/two-step/", account.set_up_totp, name="totp"),
    path("people/", team.everyone, name="people"),
    path("people/invite/", team.invite, name="invite"),
    path("people/<int:user_id>/", team.person, name="person"),
]
