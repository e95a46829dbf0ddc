"""Two-step sign-in: an authenticator app's codes, and recovery codes for when the phone is lost."""

from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
from cryptography.fernet import InvalidToken

from core import encryption
from core.accounts import locks
from core.accounts.models import Actor, User
from core.audit.trail import record
from core.errors import Conflict, Invalid
from core.writes import writing


def is_on(user: User) -> bool:
    return bool(Authenticator.objects.filter(user=user).exists())


def turn_on(user: User, secret: str, code: str) -> list[str]:
    """Returns the recovery codes, which are shown only now."""
    with writing():
        locks.hold(user)
        if is_on(user):
            raise Conflict("Two-step sign-in is already on.")
        if not TOTP.activate(user, secret).validate_code(code):
            raise Invalid("That isn't the code that the app shows now. Check the phone's clock too.", field="code")
        record("user.totp_on", user.ref, actor=user)
        return list(RecoveryCodes.activate(user).get_unused_codes())


def turn_off(user: User, *, by: Actor) -> None:
    with writing():
        deleted, _ = Authenticator.objects.filter(user=user).delete()
        if not deleted:
            raise Conflict(f"{user.name} doesn't have two-step sign-in on.")
        record("user.totp_off", user.ref, actor=by)


class Adapter(DefaultMFAAdapter):  # type: ignore[misc]
    error_messages = DefaultMFAAdapter.error_messages | {"incorrect_code": "That code is wrong, or has been used."}

    def get_totp_label(self, user: User) -> str:
        return user.name

    def encrypt(self, text: str) -> str:
        return encryption.encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        try:
            return encryption.decrypt(encrypted_text)
        except InvalidToken:
            raise Conflict("This server lacks the key that checks your codes. Tell whoever runs Lastcall.") from None
