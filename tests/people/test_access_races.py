"""Two changes to one person's or one agent's access, at the same moment."""

from functools import partial

import pytest
from django.contrib.auth.hashers import PBKDF2PasswordHasher

from core.accounts import agents, people, tokens
from core.accounts.models import OPERATOR, Agent, Link, User
from core.errors import Conflict
from tests.people.visitors import CHOSEN, PASSWORD, code, is_signed_in, link_for, person, sign_in, turn_on_totp
from tests.races import overtaken

pytestmark = pytest.mark.django_db(transaction=True)


class NewerHasher(PBKDF2PasswordHasher):
    iterations = 1


@pytest.fixture
def dana():
    return person("dana")


def deactivate():
    people.deactivate(people.named("dana"), by=OPERATOR)


def test_of_two_rotations_at_once_only_the_later_token_works():
    tokens.issue(agent := agents.add("bot", tools=[], by=OPERATOR), by=OPERATOR)
    rotate = partial(tokens.rotate, agent, by=OPERATOR)

    earlier, later = overtaken(rotate, rotate, after='INSERT INTO "accounts_token"')

    assert tokens.holders([earlier, later]) == {later: agent}


def test_of_two_links_made_at_once_only_the_later_works(dana, client):
    make = partial(link_for, dana.user)

    made = overtaken(make, make, after='INSERT INTO "accounts_link"')

    assert [client.get(link).status_code for link in made] == [404, 200]


@pytest.mark.parametrize("give", [partial(tokens.issue, by=OPERATOR), link_for], ids=["token", "link"])
@pytest.mark.parametrize("first", ["giving", "deactivating"])
def test_nothing_that_is_given_during_a_deactivation_outlasts_it(dana, give, first):
    if first == "giving":
        overtaken(partial(give, dana.user), deactivate, after='INSERT INTO "accounts_')
    else:
        _, refusal = overtaken(deactivate, partial(give, dana.user), after='DELETE FROM "accounts_token"')
        assert isinstance(refusal, Conflict)

    assert (dana.user.tokens.count(), Link.objects.count()) == (0, 0)


def test_a_deactivation_goes_through_while_the_person_uses_their_link(dana, client):
    use = partial(client.post, link_for(dana.user), CHOSEN)

    overtaken(use, deactivate, after='DELETE FROM "accounts_link"')

    user = User.objects.get()
    assert (user.is_active, user.has_usable_password(), is_signed_in(client)) == (False, False, False)


def test_a_link_that_is_used_during_a_change_of_password_is_spent(dana, client):
    use = partial(client.post, link_for(dana.user), CHOSEN)
    change = partial(people.set_password, dana.user, "eight loud lanterns", by=dana.user)

    _, used = overtaken(change, use, after='UPDATE "accounts_user"')

    assert (used.status_code, User.objects.get().check_password("eight loud lanterns")) == (404, True)


def test_a_sign_in_that_strengthens_an_old_hash_cannot_undo_a_change_of_password(dana, client, settings):
    settings.PASSWORD_HASHERS = [f"{__name__}.NewerHasher", *settings.PASSWORD_HASHERS]
    signing_in = User.objects.get()
    people.set_password(dana.user, "eight loud lanterns", by=dana.user)

    signing_in.check_password(PASSWORD)

    sign_in(client, "dana")
    assert not is_signed_in(client)


def test_signing_in_strengthens_an_old_hash(dana, client, settings):
    settings.PASSWORD_HASHERS = [f"{__name__}.NewerHasher", *settings.PASSWORD_HASHERS]

    sign_in(client, "dana")

    assert (is_signed_in(client), User.objects.get().password.startswith("pbkdf2_sha256$1$")) == (True, True)


@pytest.mark.parametrize("kind", ["app", "recovery"])
def test_whoever_gives_a_code_as_an_admin_turns_two_step_sign_in_off_is_told_so(dana, client, kind):
    (secret, recovery), admin = turn_on_totp(dana), person("ada", "admin")
    sign_in(client, "dana")
    give = partial(client.post, "/sign-in/code/", {"code": code(secret, 30) if kind == "app" else recovery[0]})
    turn_off = partial(admin.post, f"/people/{dana.user.pk}/", {"do": "totp_off"})

    told, _ = overtaken(give, turn_off, after='FROM "mfa_authenticator"')

    assert (told.status_code, "has just been turned off" in told.text, is_signed_in(client)) == (409, True, False)
    sign_in(client, "dana")
    assert is_signed_in(client)


def test_a_page_left_open_cannot_give_back_a_tool_that_was_taken_away():
    admin, agent = person("ada", "admin"), agents.add("bot", tools=["look", "pay"], by=OPERATOR)
    form = {"do": "allow", "tools": "look pay ship", "seen": admin.get("/agents/named/bot/").context["seen"]}
    narrow = partial(agents.allow, agent, tools=["look"], by=OPERATOR)

    _, refused = overtaken(narrow, partial(admin.post, "/agents/named/bot/", form), after='UPDATE "accounts_agent"')

    assert Agent.objects.get().tools == ["look"]
    assert "Someone has changed this list meanwhile. It is now: look." in refused.text
    assert [match.pattern for match in refused.context["matches"]] == ["look", "pay", "ship"]
    assert f'name="seen" value="{refused.context["seen"]}"' in refused.text
    for _ in range(2):  # a double click
        assert admin.post("/agents/named/bot/", form | {"seen": refused.context["seen"]}).status_code == 302
    assert Agent.objects.get().tools == ["look", "pay", "ship"]
