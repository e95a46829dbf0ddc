"""The forms of the Notices page. A secret's field is never filled in, and left blank it keeps what is stored."""

from typing import Any

from django import forms

from approvals.models import Channel
from core.accounts.models import User


def _secret(label: str, pattern: str, hint: str) -> forms.RegexField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.RegexField(
        pattern,
        label=label,
        strip=True,
        widget=widget,
        help_text=hint,
        max_length=2000,
        error_messages={"invalid": hint},
    )


class ChannelForm(forms.Form):
    secrets: tuple[str, ...] = ()

    def __init__(self, channel: Channel, data: Any) -> None:
        super().__init__(data, initial={"address": channel.address, "group": channel.group})
        self.fields["group"] = forms.RegexField(
            r"\A[\w.-]{1,128}\Z",
            label="Only for this group (optional)",
            required=False,
            strip=True,
            help_text="It then gets only the requests that name this group. Left blank, it gets everything.",
        )
        for name in self.secrets if channel.pk else ():
            self.fields[name].required = False
            self.fields[name].widget.attrs["placeholder"] = "Stored. Leave blank to keep it."


class SlackForm(ChannelForm):
    secrets = ("token", "signing_secret")

    address = forms.RegexField(
        r"\A[A-Z0-9]{3,30}\Z",
        label="Channel id",
        strip=True,
        help_text="At the foot of the channel's details in Slack. Invite the app to that channel.",
        error_messages={"invalid": "Give the channel's id, such as C0123456789, and not its name."},
    )
    token = _secret("Bot token", r"\Axox[!-~]+\Z", "It starts with xoxb-, and needs the chat:write scope.")
    signing_secret = _secret("Signing secret", r"\A[!-~]{16,}\Z", "Copy it whole from the app's Basic Information.")


class WebhookForm(ChannelForm):
    secrets = ("url",)

    url = forms.CharField(
        label="URL",
        max_length=2000,
        widget=forms.TextInput({"autocomplete": "off"}),
        help_text="Only its host is shown afterwards. A new URL gets a new signing secret.",
    )


class MemberForm(forms.Form):
    person = forms.ModelChoiceField(User.objects.reviewers().order_by("username"))
    member = forms.RegexField(
        r"\A[UW][A-Z0-9]{2,30}\Z",
        label="Slack member id",
        strip=True,
        help_text='In their Slack profile, under "Copy member ID".',
        error_messages={"invalid": "Give a member id, such as U0123456789."},
    )


FORMS: dict[str, type[ChannelForm]] = {Channel.Kind.SLACK: SlackForm, Channel.Kind.WEBHOOK: WebhookForm}
