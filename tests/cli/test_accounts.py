"""Adding people and agents."""

import io
import shlex

import pytest
from django.core.management import CommandError, call_command

from core.accounts.models import Agent, User
from core.audit.models import Event

pytestmark = pytest.mark.django_db


def lastcall(line):
    call_command(*shlex.split(line), stdout=io.StringIO())


def test_roles_combine_and_only_the_first_admin_gets_them_all():
    lastcall("user add ada --role admin")
    lastcall("user add bo --role admin")
    lastcall("user add cy --role Reviewer,maintainer --group legal --group finance")

    ada, bo, cy = User.objects.order_by("pk")
    assert (ada.roles, bo.roles, cy.roles) == (
        ["reviewer", "maintainer", "admin"],
        ["admin"],
        ["reviewer", "maintainer"],
    )
    assert cy.groups == ["finance", "legal"]
    assert not ada.has_usable_password()


def test_an_allow_list_can_be_given_in_pieces_and_replaced():
    lastcall("agent add bot --tools 'get_*, pay' ship --tools mail")
    assert Agent.objects.get().tools == ["get_*", "pay", "ship", "mail"]

    lastcall("agent allow bot --tools 'get_*'")

    assert [Agent.objects.get().may_call(tool) for tool in ("get_order", "pay", "forget_it")] == [True, False, False]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("user add ADA --role reviewer", "already a person"),
        ("user add 'b o' --role reviewer", "can't be a name"),
        ("user add bo --role boss", "The roles are"),
        ("user add bo --role ''", "The roles are"),
        ("user add bo --role reviewer --email bo", "not an email address"),
        ("user token bo", "no active person named bo"),
        ("user token \udcff", "can't be a name"),
        ("agent add bot --tools x", "already an agent"),
        ("agent rotate bot", "has been disabled"),
        ("agent disable nobody", "no agent named nobody"),
        ("catalog apply missing.yaml", "missing.yaml can't be read"),
    ],
    ids=ascii,
)
def test_a_mistake_is_explained_and_changes_nothing(line, said):
    for earlier in ("user add ada --role reviewer", "agent add bot --tools x", "agent disable bot"):
        lastcall(earlier)
    events = Event.objects.count()

    with pytest.raises(CommandError, match=said):
        lastcall(line)

    assert (User.objects.count(), Agent.objects.count(), Event.objects.count()) == (1, 1, events)
