"""Signing in, and choosing a password."""

from typing import Any

from django import forms
from django.contrib.auth import password_validation
from django.contrib.auth.forms import AuthenticationForm

NEW_PASSWORD = {"autocomplete": "new-password"}


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {"invalid_login": "That name and password don't match."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].label = "Name"


class PasswordForm(forms.Form):
    password = forms.CharField(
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
