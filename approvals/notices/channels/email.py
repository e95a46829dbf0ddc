"""Email, as plain text. Its only link opens a page, so a scanner that follows it decides nothing."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from email.utils import parseaddr
from smtplib import SMTPRecipientsRefused, SMTPResponseException

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.message import sanitize_address

from approvals.models import Channel, Notice
from approvals.notices.channels.posting import Undelivered
from approvals.notices.letters import Letter
from catalog.connectors.http import Http
from core.accounts.models import User
from core.wording import sentence, shortened

UNSET = "Set LASTCALL_EMAIL_URL and LASTCALL_EMAIL_FROM, for the server and the workers, then restart them."
# The time-out applies to each exchange with the mail server, and one message takes up to a dozen.
LONGEST = 12 * timedelta(seconds=settings.EMAIL_TIMEOUT or 0)

# Not the loop's own pool, in which a slow mail server would hold up the name look-ups of actions.
_threads = ThreadPoolExecutor(8, thread_name_prefix="email")


def is_known(address: str) -> bool:
    """A notice can wait for days, by when its reader may have left the team or given up this address."""
    return User.objects.filter(is_active=True, email=address).exists()


async def send(channel: Channel, notice: Notice, letter: Letter, http: Http) -> None:
    if not settings.EMAIL_HOST:
        raise Undelivered(UNSET)
    if not f"{settings.EMAIL_HOST_USER}{settings.EMAIL_HOST_PASSWORD}".isascii():  # smtplib can send no other
        raise Undelivered("The user and password in LASTCALL_EMAIL_URL can hold only ASCII characters.")
    message = _message(notice, letter)
    try:
        await asyncio.get_running_loop().run_in_executor(_threads, message.send)
    except SMTPRecipientsRefused as refusal:
        code = max(code for code, _ in refusal.recipients.values())
        raise Undelivered(f"The mail server refused this address ({code}).", is_final=code >= 500) from None
    except SMTPResponseException as refusal:
        said = (
            refusal.smtp_error if isinstance(refusal.smtp_error, str) else refusal.smtp_error.decode(errors="replace")
        )
        raise Undelivered(sentence(f"The mail server answered {refusal.smtp_code}: {said}")) from None
    except OSError as error:
        raise Undelivered(sentence(f"The mail server couldn't be used: {error}")) from None


def _message(notice: Notice, letter: Letter) -> EmailMessage:
    parts = [
        "\n".join([f"{part.heading}:", *(f"  {line}" for line in part.lines)] if part.heading else part.lines)
        for part in letter.parts
    ]
    link = f"{'Decide' if letter.is_question else 'Open it'} in Lastcall: {letter.url}"
    return EmailMessage(
        # A mail reader would decode =?utf-8?…?= into any characters at all.
        f"[Lastcall] {shortened(letter.title, 150)}".replace("=?", "= ?"),
        "\n\n".join([letter.title, link, *parts]) + "\n",
        to=[notice.recipient],
        headers={"Message-ID": f"<{notice.pk}@{_senders_domain()}>", "Auto-Submitted": "auto-generated"},
    )


def _senders_domain() -> str:
    try:
        _, address = parseaddr(sanitize_address(settings.DEFAULT_FROM_EMAIL, "utf-8"))
    except ValueError:
        example = '"Acme, Inc." <lastcall@example.com>'
        raise Undelivered(f"LASTCALL_EMAIL_FROM must be one address, such as {example}.") from None
    return address.rpartition("@")[2]
