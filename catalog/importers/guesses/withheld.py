"""The parameters that become no argument: idempotency keys, and the credentials and tenants that go on every call."""

import re
from collections.abc import Iterator

from catalog.importers.formats.references import References
from catalog.importers.guesses import verbs
from catalog.importers.sources import Document, Operation, Place, as_map, as_text
from catalog.spec.positions import without
from catalog.spec.services import ServiceSpec

KEY = re.compile(r".*idempoten(cy|ce|t)(key|token|id)?|paypalrequestid")
CREDENTIAL = re.compile(r"x?(\w*api(key|token|secret)|(access|auth|oauth|bearer|private)token|subscriptionkey)")
TENANT = re.compile(r"\w*tenant(id|key|name|code|slug)?|accountsid")
ANOTHERS = re.compile(r"(target|source|destination|new|old|other|to|from|parent|child|sub|is|multi)tenant\w*")
# In a header these say who is calling. In a query they as often name the thing that is asked about.
IN_A_HEADER = re.compile(
    r"\w*(authorization|token|secret|signature|password|(subscription|access|auth|app|application|client)key)"
    r"|\w*(account|org|organi[sz]ation|workspace|company|realm|merchant|client|app|application)(id|sid)?"
)
CURSOR = re.compile(r"page|next|continuation|sync|lock|cursor")
ABOUT_SIGNING_IN = re.compile(r"\b(auth(entication|orization)?|access|api|oauth|bearer) (token|key)", re.I)

PARTS = {"header": "headers", "query": "query"}
BEARER: Place = ("auth", "bearer")


def bare_name(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def is_key(name: str) -> bool:
    return bool(KEY.fullmatch(bare_name(name))) and bare_name(name) != "idempotent"


def is_credential(name: str) -> bool:
    return bool(CREDENTIAL.fullmatch(bare_name(name)))


def is_tenant(name: str) -> bool:
    return bool(TENANT.fullmatch(bare_name(name))) and not ANOTHERS.fullmatch(bare_name(name))


def is_the_subject(name: str, operation: Operation) -> bool:
    """Whether it names what the operation is about, as in `revoke_api_key` or `create_tenant`, and not the caller."""
    if is_tenant(name) and verbs.verb(verbs.of(operation)) not in verbs.MAKES:
        return False  # `delete_tenant` must not reach a stranger's
    subject = verbs.subject(verbs.of(operation))
    return bool(subject) and set(subject) <= set(map(verbs.singular, verbs.words(name)))


def without_key_argument(schema: Document, operation: Operation) -> Document:
    """Lastcall makes the key, so that it stays the same when the agent forgets it."""
    name = next(filter(is_key, schema.get("properties", {})), None)
    if not name or "key" in operation.document:
        return schema
    field = schema["properties"][name]
    operation.document["key"] = {"argument": name}
    operation.key_terms = field.get("description", "") if isinstance(field, dict) else ""
    return without(schema, name)


class Credentials:
    """What an API wants from the service, gathered from its security schemes and then from its parameters."""

    def __init__(self, schemes: Document, references: References, service: ServiceSpec | None) -> None:
        self.wanted: dict[Place, str] = {}
        for name, scheme in schemes.items():
            self.wanted |= _of_scheme(references.followed(scheme, f"The security scheme {name}"))
        self._guessed: dict[str, tuple[str, list[Operation]]] = {}  # headers, each with the operations that take it
        self._known = {(part, name.lower()) for part, name, *_ in self.wanted}
        if service:
            self._known |= {(part, name.lower()) for part in PARTS.values() for name in getattr(service, part)}

    def covers_field(self, name: str, description: str) -> bool:
        """Whether a form's field is only another place for something that every call carries."""
        return ("query", name.lower()) in self._known or self._is_the_bearer(name, description)

    def _is_the_bearer(self, name: str, description: str) -> bool:
        bare = bare_name(name)
        is_token = bare == "accesstoken" or (bare == "token" and bool(ABOUT_SIGNING_IN.search(description)))
        return is_token and BEARER in self.wanted

    def claims(self, where: str, name: str, description: str, operation: Operation) -> bool:
        """Whether a header or a query parameter is the service's to send on every call."""
        part, bare = PARTS[where], bare_name(name)
        is_declared = (part, name.lower()) in self._known
        is_token = bare in ("token", "key") and bool(ABOUT_SIGNING_IN.search(description))
        if where == "header":
            is_caller = bool(IN_A_HEADER.fullmatch(bare)) and not CURSOR.search(bare)
            is_guessed = is_token or is_caller or is_credential(name) or is_tenant(name)
        else:  # any other guess about a query is left to `ownership`, where the maintainer can overrule it
            is_guessed = self._is_the_bearer(name, description) and not is_the_subject(name, operation)
        if not (is_declared or is_guessed):
            return False
        if name.lower() == "authorization" or (bare in ("token", "accesstoken") and BEARER in self.wanted):
            if not any(place[0] == "auth" for place in self.wanted):
                self.wanted["headers", "Authorization"] = "Header Authorization"
        elif not is_declared:
            spelt, takers = self._guessed.setdefault(name.lower(), (name, []))
            takers.append(operation)
            self.wanted |= [_parameter(part, spelt)]
        return True

    def note_doubts(self, operations: int) -> None:
        """A header that few of the operations take may be an argument after all."""
        for name, takers in self._guessed.values():
            for operation in takers if len(takers) * 2 <= operations else ():
                operation.notes.append(
                    f"The header {name} seems to say who is calling, so it is left to the service, which would send it "
                    "on every call. If the agent should set it, add it to this tool's arguments and headers."
                )


def _parameter(part: str, name: str) -> tuple[Place, str]:
    return (part, name), f"{'Header' if part == 'headers' else 'Query parameter'} {name}"


def _of_scheme(scheme: Document) -> Iterator[tuple[Place, str]]:
    kind, name = as_text(scheme.get("type")).lower(), as_text(scheme.get("name"))
    if kind == "apikey" and name:
        where = as_text(scheme.get("in")).lower()
        yield _parameter(PARTS[where], name) if where in PARTS else (("headers", "Cookie"), f"Cookie, as {name}=…")
    elif "basic" in (kind, as_text(scheme.get("scheme")).lower()):
        yield ("auth", "basic", "username"), "User name, for basic auth"
        yield ("auth", "basic", "password"), "Password, for basic auth"
    elif kind in ("http", "oauth2", "openidconnect"):
        flows = as_map(scheme.get("flows"), "`flows`")
        has_grant = "clientCredentials" in flows or scheme.get("flow") == "application"
        yield BEARER, "Bearer token" + (" (or OAuth client credentials, on the service's page)" if has_grant else "")
