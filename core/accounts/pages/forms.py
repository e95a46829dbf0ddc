"""The forms for signing in, for one's own account and for other people's access."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from allauth.account.adapter import get_adapter
from allauth.mfa.base.forms import AuthenticateForm
from django import forms
from django.contrib.auth import password_validation
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpRequest, QueryDict

from core.accounts.models import Role, User
from core.accounts.signin import sessions
from core.errors import Conflict, Invalid

NEW_PASSWORD = {"autocomplete": "new-password"}
CODE = {"autocomplete": "one-time-code", "inputmode": "numeric"}
ROLES = [
    (Role.REVIEWER.value, "Approves and rejects actions, and settles those whose outcome is unknown."),
    (Role.MAINTAINER.value, "Edits and publishes the catalog of tools."),
    (Role.ADMIN.value, "Manages people, agents and notices, and reads the audit trail."),
]


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


@contextmanager
def refusals_on(form: forms.Form) -> Iterator[None]:
    """Show a refusal beside its field, so that nothing typed is lost."""
    try:
        yield
    except (Conflict, Invalid) as refusal:
        field = refusal.details.get("field")
        form.add_error(field if field in form.fields else None, refusal.message)


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {"invalid_login": "That name and password don't match."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].label = "Name"

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        name, password = self.cleaned_data["username"], self.cleaned_data["password"]
        # Tries are counted under the stored name, so that another spelling of it earns no more.
        known = User.objects.filter(username__iexact=name).first()
        self.user_cache = get_adapter().authenticate(
            self.request, username=known.name if known else name, password=password
        )
        if self.user_cache is None:
            if known:
                sessions.record_failure(known, "password")
            raise self.get_invalid_login_error()
        return self.cleaned_data


class CodeForm(AuthenticateForm):  # type: ignore[misc]
    code = forms.CharField(max_length=20, widget=forms.TextInput(CODE | {"autofocus": ""}))

    def clean_code(self) -> str:
        try:
            return str(super().clean_code())
        except forms.ValidationError as error:
            if error.code == "incorrect_code":  # past the limit, tries must not be able to fill the trail
                sessions.record_failure(self.user, "code")
            raise


class TOTPForm(forms.Form):
    # Carried by the page that shows it anyway. allauth would keep it in the session, unencrypted.
    secret = forms.RegexField(r"\A[A-Z2-7]{32}\Z", widget=forms.HiddenInput)
    code = forms.CharField(label="The code that the app shows", max_length=20, widget=forms.TextInput(CODE))


class PasswordForm(forms.Form):
    password = forms.CharField(
        label="New password",
        strip=False,
        widget=forms.PasswordInput(NEW_PASSWORD),
        validators=[password_validation.validate_password],
        help_text="At least 12 characters.",
    )
    again = forms.CharField(label="Password again", strip=False, widget=forms.PasswordInput(NEW_PASSWORD))

    def clean_again(self) -> str:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")
        return str(self.cleaned_data["again"])


class FirstAdminForm(PasswordForm):
    username = forms.CharField(
        label="Name",
        widget=forms.TextInput({"autocomplete": "username", "autocapitalize": "none", "autofocus": True}),
        help_text="What you will sign in with, such as dana or dana@example.com.",
    )
    field_order = ["username"]


class PersonForm(forms.Form):
    email = forms.CharField(
        required=False, widget=forms.EmailInput, help_text="Optional. For notices and single sign-on."
    )
    groups = forms.CharField(
        required=False,
        widget=forms.TextInput({"autocapitalize": "none"}),
        help_text="Optional. The names that approval rules ask for, such as finance, legal.",
    )
    roles = forms.MultipleChoiceField(
        choices=ROLES, widget=forms.CheckboxSelectMultiple, error_messages={"required": "Choose at least one role."}
    )

    def clean_groups(self) -> list[str]:
        return [name.strip() for name in self.cleaned_data["groups"].split(",") if name.strip()]


class InviteForm(PersonForm):
    name = forms.CharField(
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none", "autofocus": True}),
        help_text="What they will sign in with, such as dana or dana@example.com. It can't be changed later.",
    )
    field_order = ["name"]


class AccessForm(PersonForm):
    seen = forms.CharField(widget=forms.HiddenInput)
