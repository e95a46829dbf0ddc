"""What a call carries to say who is calling."""

from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, quote, urlencode

from catalog import credentials
from catalog.connectors import oauth, scrubbing, supplies
from catalog.connectors.progress import Deadline
from catalog.connectors.replies import Reply
from catalog.connectors.requests import CONTENT_TYPES, Outbound, with_query
from catalog.models import Service
from catalog.spec.tools import ToolSpec


@dataclass(frozen=True, slots=True, repr=False)
class Badge:
    headers: dict[str, str]
    query: dict[str, str]
    env: dict[str, str]
    for_tools: dict[supplies.Place, str]
    secrets: frozenset[str]
    client: oauth.Client | None = None
    token: str = ""
    is_token_kept: bool = False

    def on(self, request: Outbound) -> Outbound:
        if not (self.headers or self.query):
            return request
        replaced = {name.lower() for name in self.headers}
        headers = {name: text for name, text in request.headers.items() if name.lower() not in replaced}
        target = with_query(request.target, urlencode(self.query, quote_via=quote))
        return replace(request, headers=headers | self.headers, target=target)

    def rival_in(self, request: Outbound, tool: ToolSpec) -> str | None:
        """One of the service's own parameters that an argument sets too, and so might override."""
        if not self.query:
            return None
        is_form = request.headers.get("Content-Type") == CONTENT_TYPES["form"]
        fields = f"{request.target.partition('?')[2]}&{(request.body or b'').decode() if is_form else ''}"
        sent = {name.lower() for name, _ in parse_qsl(fields, keep_blank_values=True)}
        sent |= {name.partition("[")[0] for name in sent}
        sent -= {position[-1].lower() for position in tool.supplied}
        return next((name for name in self.query if name.lower() in sent), None)

    def received(self, reply: Reply) -> Reply:
        """The reply as it may be stored."""
        if self.client and reply.status == 401:
            oauth.forget(self.client, self.token)
            reply = replace(reply, is_token_stale=self.is_token_kept)
        return scrubbing.scrubbed_reply(reply, self.secrets)


async def badge_for(service: Service, tokens: oauth.Tokens, deadline: Deadline) -> Badge:
    """Raises `credentials.Unavailable`."""
    headers, query, env, given = (credentials.reveal(service, part) for part in ("headers", "query", "env", "auth"))
    secrets = {secret for values in (headers, query, env) for secret in scrubbing.secrets_among(values)}
    for_tools = {
        (part, key): value for part in ("arguments", "path") for key, value in credentials.reveal(service, part).items()
    }
    secrets |= set(for_tools.values())
    auth, client, token, is_kept = service.spec.auth, None, "", False
    if auth and auth.basic:
        password = given.get("password", "")
        token = oauth.basic(given["username"], password)
        # With no password to speak of, the name is the key.
        secrets.add(password if len(password) >= scrubbing.SHORTEST else given["username"])
    elif auth and auth.oauth:
        client = oauth.Client(auth.oauth, given["client_id"], given["client_secret"])
        token, is_kept = await tokens.get(client, deadline.to_prepare)
        secrets.add(client.secret)
    elif auth:
        token = given["bearer"]
    if auth:
        headers["Authorization"] = f"{'Basic' if auth.basic else 'Bearer'} {token}"
        secrets.add(token)
    return Badge(headers, query, env, for_tools, frozenset(filter(None, secrets)), client, token, is_kept)
