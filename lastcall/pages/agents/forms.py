import fnmatch
import re
from dataclasses import dataclass

from django import forms
from django.urls import reverse_lazy

MOST_PATTERNS = 200
MOST_SHOWN = 12
PREVIEW = {"hx-post": reverse_lazy("agent-matches"), "hx-trigger": "input changed delay:200ms", "hx-target": "#matches"}
VERBATIM = {"autocapitalize": "none", "autocomplete": "off", "spellcheck": "false"}


class ToolsForm(forms.Form):
    tools = forms.CharField(
        label="Allowed tools",
        required=False,
        help_text="Names or patterns such as get_*, one on each line. A pattern also covers tools published later.",
        widget=forms.Textarea({"rows": 3, "class": "roomy", "hx-sync": "this:replace", **PREVIEW, **VERBATIM}),
    )

    def clean_tools(self) -> list[str]:
        patterns = list(dict.fromkeys(re.findall(r"[^\s,]+", self.cleaned_data["tools"])))
        if len(patterns) > MOST_PATTERNS:
            raise forms.ValidationError(f"Give at most {MOST_PATTERNS}. A pattern can stand for many tools.")
        if wrong := next((glob for glob in patterns if not re.fullmatch(r"[A-Za-z0-9_.*?!\[\]-]{1,200}", glob)), None):
            raise forms.ValidationError(f"No tool's name can match {wrong[:80]}. Use letters, digits, _ . - and *.")
        return patterns


class NewAgentForm(ToolsForm):
    name = forms.CharField(
        help_text="Reviewers see it on every request, such as support-bot.",
        widget=forms.TextInput({"autofocus": True, **VERBATIM}),
    )

    field_order = ["name", "tools"]


class CallbackForm(forms.Form):
    url = forms.CharField(
        label="Callback URL",
        max_length=2000,
        help_text="Lastcall posts a signed event here when one of its actions or runs settles.",
        widget=forms.URLInput({"placeholder": "https://bot.example.com/lastcall"}),
    )


@dataclass(frozen=True)
class Match:
    pattern: str
    shown: list[str]
    more: int


def matches(patterns: list[str], tools: list[str]) -> list[Match]:
    found = {pattern: fnmatch.filter(tools, pattern) for pattern in patterns}
    return [Match(pattern, names[:MOST_SHOWN], len(names[MOST_SHOWN:])) for pattern, names in found.items()]
