"""Rotating the key loses nothing."""

import io
import stat

import pytest
from cryptography.fernet import InvalidToken
from django.core.management import CommandError, call_command

from approvals.models import Channel
from catalog.models import Service, ServiceDraft
from core import encryption
from core.accounts import tokens
from core.accounts.models import OPERATOR
from core.audit import sealing, verifying
from core.audit.models import Seal
from core.keys import material, ring
from core.keys.models import Key
from tests.harness import eventually
from tests.harness.trail import unguarded
from tests.people.visitors import code, is_signed_in, person, sign_in, turn_on_totp

OLD, NEW, NEWER = (material.new() for _ in range(3))


@pytest.fixture
def hold(db, settings):
    """Restart this process, as it were, with these keys in LASTCALL_KEY."""

    def hold(*keys):
        settings.LASTCALL_KEY_FILE, settings.LASTCALL_KEYS = None, list(keys)
        settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS = keys
        encryption._held.cache_clear()

    hold(OLD)
    Service.objects.create(name="shop", source={}, secrets={"headers.Key": encryption.encrypt("sesame")})
    yield hold
    encryption._held.cache_clear()


def keys(*argv):
    printed = io.StringIO()
    call_command("keys", *argv, stdout=printed, stderr=io.StringIO())
    return printed.getvalue()


def credential():
    return encryption.decrypt(Service.objects.get().secrets["headers.Key"])


def test_after_two_rotations_the_newest_key_alone_is_enough_and_the_old_one_opens_nothing(hold, client):
    dana = person("dana")
    (secret, recovery), token = turn_on_totp(dana), tokens.issue(dana.user, by=OPERATOR)
    Channel.objects.create(secrets={"secret": encryption.encrypt("whsec")})
    ServiceDraft.objects.create(name="shop", sealed=encryption.encrypt("held"), based_on=Service.objects.get().revision)
    for newer, older in [(NEW, OLD), (NEWER, NEW)]:
        sealing.seal_all()
        hold(newer, older)
        assert "5 secrets encrypted" in keys("rotate")
        assert is_signed_in(dana)
    hold(NEWER)

    assert (credential(), encryption.decrypt(Channel.objects.get().secrets["secret"])) == ("sesame", "whsec")
    draft = ServiceDraft.objects.get()
    assert (encryption.decrypt(draft.sealed), draft.based_on) == ("held", Service.objects.get().revision)
    assert (is_signed_in(dana), tokens.holders([token])) == (True, {token: dana.user})
    for given in (code(secret, 30), recovery[0]):
        sign_in(client, "dana")
        assert client.post("/sign-in/code/", {"code": given}).url == "/"
    report = verifying.verify()
    assert (report.problems(), report.intact > 5) == ([], True)
    hold(OLD, NEW)
    with pytest.raises(InvalidToken):
        credential()


def test_a_new_key_is_not_used_before_the_rotation(hold):
    hold(keys("new").strip(), OLD)
    written = encryption.encrypt("early")
    assert "not used yet" in keys("status")
    hold(OLD)
    assert encryption.decrypt(written) == "early"


def test_a_process_that_lacks_the_current_key_writes_nothing_under_its_own(hold):
    person("dana")
    hold(NEW)
    for work in (lambda: encryption.encrypt("x"), sealing.seal_some, verifying.verify):
        with pytest.raises(ring.MissingKey, match=material.id_of(OLD)):
            work()
    with pytest.raises(CommandError, match="--lost"):
        keys("rotate")
    assert (Seal.objects.count(), Key.objects.count()) == (0, 1)


def test_a_secret_saved_while_the_key_was_changing_is_recovered_by_rotating_again(hold):
    late = encryption.encrypt("late")
    hold(NEW, OLD)
    keys("rotate")
    Service.objects.update(secrets={"headers.Key": late})
    hold(NEW)

    assert f"{material.id_of(OLD)}  retired, not held here, opens 1 secret" in keys("status")
    assert "already current" in keys("rotate")
    assert credential() == "late"


def test_a_retired_key_is_never_made_current_again(hold):
    hold(NEW, OLD)
    keys("rotate")
    hold(OLD, NEW)
    with pytest.raises(CommandError, match="has been retired"):
        keys("rotate")


def test_a_trail_sealed_only_with_a_retired_key_does_not_verify(hold):
    person("dana")
    sealing.seal_all()
    hold(NEW, OLD)
    keys("rotate")
    with unguarded():
        sealing.newest().delete()
    assert "No seal was made with the current key" in verifying.verify().problems()[0]


def test_after_a_key_is_lost_work_goes_on_and_what_it_opened_is_reported(hold):
    person("dana")
    sealing.seal_all()
    hold(NEW)

    assert "No known key opens 1 secret" in keys("rotate", "--lost")

    sealing.seal_all()
    report = verifying.verify()
    assert (report.intact, ["isn't known here" in problem for problem in report.problems()]) == (1, [True])
    hold(NEW, OLD)  # it turns up again
    assert (credential(), verifying.verify().problems()) == ("sesame", [])


def test_a_lost_key_that_turns_up_can_be_put_away_like_any_other(hold):
    person("dana")
    sealing.seal_all()
    hold(NEW)
    keys("rotate", "--lost")
    hold(NEW, OLD)
    keys("rotate")
    hold(NEW)

    assert (credential(), verifying.verify().problems()) == ("sesame", [])


@pytest.mark.parametrize("text", ["", " , ", "short", f"{OLD},short"], ids=["empty", "blank", "short", "one short"])
def test_a_weak_key_is_refused(text):
    with pytest.raises(ValueError, match="at least 32"):
        material.parse(text)


def test_an_action_approved_before_a_rotation_is_sent_after_it_with_its_credential(private_scene):
    scene, stack = private_scene, private_scene.stack
    service = {"name": "vault", "url": scene.destination.url, "headers": {"X-Key": "sesame"}}
    stack.apply(
        {
            "services": [service],
            "tools": [{"name": "pay", "service": "vault", "request": {"method": "POST", "path": "/"}}],
        }
    )
    agent = stack.agent()
    before, after = (agent.propose("pay", {"cents": cents}) for cents in (1, 2))
    scene.reviewer.approve(before)
    agent.until(before, "succeeded")

    if stack.mode == "production":
        stack.command("keys", "new")
        assert "was started without key" in stack.command("keys", "rotate", check=False).stderr
        stack.restart()
    assert "is now current" in eventually(lambda: stack.command("keys", "rotate").stdout)
    scene.reviewer.approve(after)
    agent.until(after, "succeeded")

    assert [effect.headers["x-key"] for effect in scene.destination.effects] == ["sesame", "sesame"]
    file = stack.home / "key"
    assert (stat.S_IMODE(file.stat().st_mode), len(file.read_text().split())) == (0o600, 2)
    file.write_text(file.read_text().split()[0])
    assert "verifies" in stack.command("audit", "verify").stdout
