"""What the channels share: how a delivery fails, and a POST through the guarded door."""

from datetime import timedelta
from string import punctuation
from urllib.parse import quote

from yarl import URL

from approvals.execution.outcomes import asked_wait
from catalog.connectors.http import Http
from catalog.connectors.progress import Deadline
from catalog.connectors.replies import Reply
from catalog.connectors.requests import Outbound

TIMEOUT = timedelta(seconds=10)


class Undelivered(Exception):
    """Its message is shown to admins, so it never holds a secret."""

    def __init__(self, problem: str, *, is_final: bool = False, retry_after: timedelta = timedelta()) -> None:
        super().__init__(problem)
        self.is_final, self.retry_after = is_final, retry_after


async def post(http: Http, url: str, headers: dict[str, str], body: bytes) -> Reply:
    # Escapes stay as they were typed, since an address may be signed.
    target = quote(URL(url, encoded=True).raw_path_qs, safe=punctuation)
    headers = {"Content-Type": "application/json; charset=utf-8", **headers}
    request = Outbound({}, method="POST", target=target, headers=headers, body=body)
    reply = await http.send(str(URL(url).origin()), request, Deadline.after(TIMEOUT), repeatable=False)
    if reply.status is None:
        raise Undelivered(reply.problem)
    if reply.is_error:
        wait = asked_wait(reply) or timedelta()
        raise Undelivered(f"It answered {reply.status}.", is_final=reply.status == 410, retry_after=wait)
    return reply
