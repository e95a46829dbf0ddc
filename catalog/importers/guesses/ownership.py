"""Which of a source's arguments say who is calling, and so are the service's to give.

A name alone doesn't tell: a `token` may turn a page, and `revoke_api_key` takes some other key than the caller's. So
only what is fairly sure is taken from the agent, the rest is offered, and the maintainer can overrule either.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from catalog.connectors import supplies
from catalog.importers.guesses import verbs, withheld
from catalog.importers.guesses.withheld import bare_name
from catalog.importers.sources import Operation, Place, as_text
from catalog.spec.positions import Position
from catalog.spec.services import Kind, ServiceSpec
from core import exactjson

MAYBE_TENANT = re.compile(
    r"\w*tenant(id)?|(account|org|organi[sz]ation|workspace|company|realm|merchant)(id)?|clientid"
)
MAYBE_CREDENTIAL = re.compile(r"token|key|secret|password|(client|app|secret|access|auth|license)(key|secret)")
THE_CALLERS = re.compile(r"\bauthenticat|\bauthori[sz]ation\b|\byour\b", re.I)


@dataclass(frozen=True, eq=False)
class Use:
    operation: Operation
    position: Position
    field: dict[str, Any]  # its schema

    @property
    def description(self) -> str:
        return as_text(self.field.get("description"))


@dataclass(frozen=True)
class Candidate:
    """One name, over all the tools that have it."""

    name: str
    is_tenant: bool
    uses: list[Use]  # those that the service gives, or would
    is_supplied: bool
    is_overruled: bool

    @cached_property
    def tools(self) -> list[str]:
        return list(dict.fromkeys(use.operation.id for use in self.uses))

    @property
    def description(self) -> str:
        return next(filter(None, (use.description for use in self.uses)), "")

    def places(self, ids: Collection[str]) -> dict[Place, str]:
        """Where a service keeps its values for the operations with these ids, each with a label."""
        found: dict[Place, str] = {}
        for use in (use for use in self.uses if use.operation.id in ids):
            path = use.operation.document.get("request", {}).get("path", "")
            part, key = ("tenant", self.name) if self.is_tenant else supplies.credential_place(use.position, path)
            found[part, key] = f"{'Tenant' if self.is_tenant else 'Credential'} {key}"
        return found

    def value_of(self, typed: str) -> str | int:
        is_number = any(use.field.get("type") in ("integer", "number") for use in self.uses)
        return int(typed) if is_number and re.fullmatch(r"[0-9]{1,30}", typed) else typed


def is_worth_asking(name: str) -> bool:
    return _names_a_tenant(name) or withheld.is_credential(name) or bool(MAYBE_CREDENTIAL.fullmatch(bare_name(name)))


def _names_a_tenant(name: str) -> bool:
    return withheld.is_tenant(name) or bool(MAYBE_TENANT.fullmatch(bare_name(name)))


def settle(operations: list[Operation], service: ServiceSpec, chosen: Mapping[str, bool]) -> list[Candidate]:
    """Gives each operation its `from_service`. `chosen` is the maintainer's word on which names are the service's."""
    by_name = defaultdict(list)
    for use in (use for operation in operations for use in _uses(operation, service)):
        if is_worth_asking(name := use.position[-1]) or name in service.tenant:
            by_name[name].append(use)
    candidates = []
    for name, uses in by_name.items():
        sure = _sure(name, uses, service, is_widespread=len(uses) * 2 > len(operations))
        is_supplied, is_tenant = chosen.get(name, bool(sure)), _names_a_tenant(name) or name in service.tenant
        candidate = Candidate(name, is_tenant, sure or uses, is_supplied, is_overruled=is_supplied != bool(sure))
        candidates.append(candidate)
        taken = set(candidate.uses if is_supplied else ())
        for use in uses:
            if use in taken and service.kind.is_called:
                use.operation.supplied.append(use.position)
                # Sorted, or a source that only reorders its fields would seem to have changed the call.
                use.operation.document["from_service"] = sorted(map(".".join, use.operation.supplied))
            elif use in taken:
                _leave_with_the_agent(use, is_tenant)
            elif withheld.is_credential(name) and use.field.get("type") == "string":
                use.field["secret"] = True
                use.operation.notes.append(f"{name} is left to the agent. It is marked secret, and isn't shown.")
            elif is_supplied:
                use.operation.notes.append(f"Here {name} seems to mean something else, so it is left to the agent.")
    for operation in operations if service.kind.is_called else ():
        operation.notes += [
            f"{place} may be a credential or a tenant, but a service can't give a nested value, so the agent does."
            for place in _nested(operation)
        ]
    return candidates if service.kind.is_called else []


def _uses(operation: Operation, service: ServiceSpec) -> Iterator[Use]:
    request = operation.document.get("request", {}) if service.kind == Kind.HTTP else {}
    renamed = {argument for sent_as, argument in request.get("query", {}).items() if sent_as != argument}
    for name, field in _properties(operation.schema).items():
        if name == request.get("body"):
            yield from (Use(operation, (name, key), member) for key, member in _properties(field).items())
        elif name not in renamed and name not in request.get("headers", {}).values():
            yield Use(operation, (name,), field)


def _nested(operation: Operation) -> Iterator[str]:
    """What would be a use, were it not inside an argument or a part of the schema."""
    whole = operation.document.get("input_schema", {})
    body = operation.document.get("request", {}).get("body")
    holders = [(f"{name}.", field) for name, field in _properties(whole).items() if name != body]
    holders += [("", part) for key in ("allOf", "anyOf", "oneOf") for part in whole.get(key, ())]
    for prefix, holder in holders:
        if isinstance(holder, dict) and "$ref" in holder:
            holder = exactjson.pointed_at(whole, holder["$ref"].removeprefix("#"))
        for name in _properties(holder) if isinstance(holder, dict) else ():
            if withheld.is_credential(name) or withheld.is_tenant(name):
                yield prefix + name


def _properties(schema: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {name: field for name, field in schema.get("properties", {}).items() if isinstance(field, dict)}


def _sure(name: str, uses: list[Use], service: ServiceSpec, *, is_widespread: bool) -> list[Use]:
    """The uses in which it can hardly be anything but the caller's own."""
    bare = bare_name(name)
    uses = [use for use in uses if use.field.get("type") not in ("object", "array", "boolean")]
    uses = [use for use in uses if not withheld.is_the_subject(name, use.operation)]
    if withheld.is_tenant(name) or name in service.tenant:
        return uses if name in service.tenant else [use for use in uses if not _is_a_new_name(use)]
    if bare in ("token", "key"):
        return [use for use in uses if withheld.ABOUT_SIGNING_IN.search(use.description)]
    if withheld.is_credential(name) and is_widespread:
        return uses
    is_credential = withheld.is_credential(name) or bare in ("clientsecret", "appsecret", "secretkey")
    return [use for use in uses if is_credential and THE_CALLERS.search(use.description)]


def _is_a_new_name(use: Use) -> bool:
    """As in `update_tenant(tenant_id, tenant_name)`, where the id already says whose."""
    if not bare_name(use.position[-1]).endswith("name") or verbs.verb(verbs.of(use.operation)) not in verbs.CHANGES:
        return False
    others = _properties(use.operation.document["input_schema"])
    return any(withheld.is_tenant(name) and bare_name(name).endswith("id") for name in others)


def _leave_with_the_agent(use: Use, is_tenant: bool) -> None:
    """The agent makes the call itself, and Lastcall never hands out a secret."""
    name = use.position[-1]
    if is_tenant:
        note = f"The agent makes this call, so it chooses {name}. To allow only one, set it in `fixed`."
    else:
        use.field["secret"] = True
        note = f"The agent makes this call, so the credential {name} is its own. It is marked secret, and isn't shown."
    use.operation.notes.append(note)
