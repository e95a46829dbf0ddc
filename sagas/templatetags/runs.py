"""How the inbox and an action's page, which lie below sagas, show a run."""

from django import template

from approvals.models import Run
from sagas import overview
from sagas.pages import cards
from sagas.pages.picture import Picture

register = template.Library()
register.simple_tag(cards.of, name="card_of")


@register.simple_tag
def picture_of(run: Run) -> Picture:
    return Picture(overview.of(run))
