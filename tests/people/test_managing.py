"""What an admin does to other people's access, on the pages and at the command line."""

import io
import shlex
from functools import partial
from urllib.parse import urlsplit

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from core.accounts import people, tokens
from core.accounts.models import OPERATOR, User
from core.audit.models import Event
from core.errors import Conflict
from tests.people.visitors import CHOSEN, events, is_signed_in, link_for, person, shown, sign_in, turn_on_totp
from tests.races import at_once

pytestmark = pytest.mark.django_db


@pytest.fixture
def ada():
    return person("ada", "admin", email="ada@example.com")


def do(admin, user, what, **fields):
    user.refresh_from_db()
    response = admin.post(f"/people/{user.pk}/", {"do": what, "seen": people.stamp(user)} | fields)
    user.refresh_from_db()
    return response


def lastcall(line):
    printed = io.StringIO()
    call_command(*shlex.split(line), stdout=printed)
    return printed.getvalue().strip()


def test_an_invitation_is_a_link_that_lets_the_person_in_with_what_they_were_given(ada, client):
    invited = ada.post("/people/invite/", {"name": "dana", "roles": ["reviewer"], "groups": "legal, finance,"})
    assert "Invited" in ada.get("/people/").text

    client.post(urlsplit(shown(invited)).path, CHOSEN)

    assert is_signed_in(client)
    assert events(people.named("dana"), "user.added") == [
        ("user.added", "ada", {"roles": ["reviewer"], "groups": ["finance", "legal"]})
    ]


@pytest.mark.parametrize(
    ("slip", "field"),
    [
        ({"name": "ADA"}, "name"),
        ({"name": "da na"}, "name"),
        ({"email": "Ada@Example.com"}, "email"),
        ({"email": "dana"}, "email"),
        ({"groups": "legal team"}, "groups"),
    ],
)
def test_a_slip_in_an_invitation_is_shown_beside_its_field_and_adds_nobody(ada, slip, field):
    page = ada.post("/people/invite/", {"name": "dana", "roles": ["reviewer"]} | slip).text
    assert (f'id="id_{field}_error"' in page, f'value="{slip[field]}"' in page) == (True, True)
    assert User.objects.count() == 1


def test_only_an_admin_sees_or_changes_people_or_the_trail(ada):
    other, before = person("max", "reviewer", "maintainer"), Event.objects.count()
    for page in ["/people/", "/people/invite/", f"/people/{other.user.pk}/", "/audit/", "/audit/export/"]:
        form = {"do": "change", "name": "eve", "roles": ["admin"], "seen": people.stamp(other.user)}
        assert [other.get(page).status_code, other.post(page, form).status_code] == [403, 403]
        assert Client().get(page).url.startswith("/sign-in/")
    assert Event.objects.count() == before


def test_a_change_is_recorded_part_by_part_and_a_stale_form_changes_nothing(ada):
    dana = person("dana").user
    stale = people.stamp(dana)
    do(ada, dana, "change", roles=["maintainer"], groups="legal", email="dana@example.com")

    assert "meanwhile" in do(ada, dana, "change", roles=["reviewer"], seen=stale).text
    assert "at least one role" in do(ada, dana, "change").text
    assert events(dana, "user.")[-3:] == [
        ("user.roles_changed", "ada", {"roles": ["maintainer"], "was": ["reviewer"]}),
        ("user.groups_changed", "ada", {"groups": ["legal"], "was": []}),
        ("user.email_changed", "ada", {}),
    ]


def test_the_last_active_admin_cannot_be_removed(ada):
    bo = person("bo", "admin").user
    do(ada, bo, "deactivate")

    assert "only admin" in do(ada, ada.user, "change", roles=["reviewer"]).text
    assert do(ada, ada.user, "deactivate").status_code == 409
    for line in ("user change ada --role reviewer", "user deactivate ada"):
        with pytest.raises(CommandError, match="only admin"):
            lastcall(line)

    do(ada, bo, "reactivate")
    assert do(ada, ada.user, "change", roles=["reviewer"]).url == "/account/"


@pytest.mark.django_db(transaction=True)
def test_two_admins_cannot_remove_each_other_at_once():
    admins = [people.add(name, roles=["admin"], by=OPERATOR) for name in ("ada", "bo")]

    answers = at_once(*(partial(people.deactivate, admin, by=OPERATOR) for admin in admins))

    assert sorted(isinstance(answer, Conflict) for answer in answers) == [False, True]


def test_what_deactivation_ended_stays_ended_after_reactivation(ada, client):
    dana = person("dana", groups=["legal"])
    token, link = tokens.issue(dana.user, by=OPERATOR), link_for(dana.user)

    do(ada, dana.user, "deactivate")
    assert do(ada, dana.user, "link").status_code == 409
    fresh = shown(do(ada, dana.user, "reactivate"))

    sign_in(client, "dana")
    assert (is_signed_in(dana), is_signed_in(client), tokens.holders([token])) == (False, False, {})
    assert client.post(link, CHOSEN).status_code == 404
    client.post(urlsplit(fresh).path, CHOSEN)
    assert (is_signed_in(client), dana.user.groups) == (True, ["legal"])


def test_an_admin_can_revoke_tokens_and_reset_a_lost_second_step(ada, client):
    dana = person("dana")
    turn_on_totp(dana)
    token = tokens.issue(dana.user, by=OPERATOR)

    do(ada, dana.user, "revoke")
    do(ada, dana.user, "totp_off")

    sign_in(client, "dana")
    assert (is_signed_in(client), tokens.holders([token])) == (True, {})
    assert events(dana.user, "user.totp_off") == [("user.totp_off", "ada", {})]


def test_the_command_line_changes_only_what_it_is_given():
    dana = person("dana", groups=["legal"], email="dana@example.com")
    turn_on_totp(dana)

    assert lastcall("user change Dana --role maintainer") == "dana\tactive\tmaintainer\tlegal\tdana@example.com"
    lastcall("user change dana --group '' --email ''")
    lastcall("user reset-totp dana")
    lastcall("user deactivate dana")
    assert lastcall("user list") == "dana\tdeactivated\tmaintainer"
    assert "/link/" in lastcall("user reactivate dana")

    kinds = ["roles_changed", "groups_changed", "email_changed", "totp_off", "deactivated", "reactivated"]
    assert [event[:2] for event in events(dana.user, "user.")[-6:]] == [(f"user.{k}", OPERATOR.name) for k in kinds]
