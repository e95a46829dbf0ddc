"""Choosing events, for the page and the command alike."""

from datetime import UTC, datetime, time
from typing import Any

from django import forms
from django.db.models import Q, QuerySet

from core.accounts.models import Agent, User
from core.audit.models import Event
from core.errors import Invalid


def _text(label: str) -> forms.CharField:
    return forms.CharField(required=False, widget=forms.TextInput({"aria-label": label, "placeholder": label}))


def day() -> forms.DateField:
    return forms.DateField(
        required=False,
        input_formats=["%Y-%m-%d"],
        widget=forms.DateInput({"type": "date"}),
        error_messages={"invalid": "Write a day as 2030-01-31."},
    )


class Filters(forms.Form):
    actor = _text("Who")
    kind = _text("Kind of event")
    subject = _text("About (person, agent or id)")
    since = day()
    until = day()

    def __init__(self, given: Any) -> None:
        super().__init__(given, auto_id=False)
        if not self.is_valid():
            name = min(self.errors)
            raise Invalid(f"The filter {name} can't be used. {self.errors[name][0]}")

    @property
    def since_at(self) -> datetime | None:
        return self._moment("since", time.min)

    @property
    def until_at(self) -> datetime | None:
        return self._moment("until", time.max)

    def _moment(self, name: str, of_day: time) -> datetime | None:
        return datetime.combine(given, of_day, UTC) if (given := self.cleaned_data[name]) else None

    def events(self) -> QuerySet[Event]:
        given, events = self.cleaned_data, Event.objects.all()
        if actor := given["actor"]:
            events = events.filter(Q(actor=actor) | Q(actor_name__iexact=actor))
        if kind := given["kind"]:
            events = events.filter(kind__startswith=kind.lower())
        if subject := given["subject"]:
            named = [*User.objects.filter(username__iexact=subject), *Agent.objects.filter(name=subject)]
            events = events.filter(subject__in=[subject, *(holder.ref for holder in named)])  # type: ignore[attr-defined]
        if self.since_at:
            events = events.filter(at__gte=self.since_at)
        if self.until_at:
            events = events.filter(at__lte=self.until_at)
        return events
