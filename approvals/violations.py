"""Writing down a broken clause, in the transaction that found it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any, NamedTuple

from approvals.masking import Masking
from approvals.models import Action, Violation
from approvals.moves import error
from catalog.models import DataContract
from catalog.schemas import Problem
from core import exactjson, writes
from core.accounts.models import Agent

Kind = Violation.Kind

EXCERPT = 2000
ALLOWED_TOOLS = "allowed tools"


class Breach(NamedTuple):
    kind: str
    clause: str
    message: str
    field: str = "arguments"


def record(action: Action, breaches: Iterable[Breach], *, producer: str = "", is_stored: bool = True) -> None:
    """`producer` names whatever made the arguments, if the agent didn't."""
    masking, tool, agent = Masking(action), f"tool {action.tool}", f"agent {action.agent.name}"
    producer = producer or (f"tool {action.compensates.tool}" if action.compensates else agent)
    excerpt = exactjson.dumps(masking.arguments(action.arguments))[:EXCERPT]
    for breach in breaches:
        is_of_a_result = breach.kind in Violation.OF_A_RESULT
        violation = Violation(
            kind=breach.kind,
            clause=exactjson.storable(masking.text(breach.clause)),
            message=exactjson.storable(masking.text(breach.message)),
            producer=tool if is_of_a_result else producer,
            consumer=agent if is_of_a_result else tool,
            agent_id=action.agent_id,
            tool=action.tool,
            version_id=action.version_id,
            action_id=action.pk if is_stored else None,
            arguments=action.arguments,
            result=action.result if is_of_a_result else None,
            excerpt=excerpt,
        )
        writes.insert(violation)


def record_write(agent: Agent, contract: DataContract, written: dict[str, Any], problems: Iterable[Problem]) -> None:
    """`written` is the name and the value that a run's memory refused."""
    excerpt = exactjson.dumps(_masked_values(contract, written))[:EXCERPT]
    for problem in problems:
        violation = Violation(
            kind=Kind.DATA_CONTRACT,
            clause=exactjson.storable(problem.field),
            message=exactjson.storable(problem.message),
            producer=f"agent {agent.name}",
            consumer=f"the readers of {contract.label}",
            agent=agent,
            contract=contract,
            arguments=written,
            excerpt=excerpt,
        )
        writes.insert(violation)


def _masked_values(contract: DataContract, written: dict[str, Any]) -> dict[str, Any]:
    return {name: contract.spec.value_schema.marks.masked(value) for name, value in written.items()}


def denial(code: str, action: Action, breaches: Sequence[Breach]) -> dict[str, Any]:
    """The error that refuses an action for these breaches."""
    masking = Masking(action)
    listed = [breach._replace(message=masking.text(breach.message))._asdict() for breach in breaches]
    return error(code, " ".join(problem["message"] for problem in listed), field=breaches[0].field, problems=listed)


def record_denial(action: Action, refused: Mapping[str, Any], *, producer: str = "", is_stored: bool = True) -> None:
    if breaches := [Breach(**problem) for problem in refused.get("problems", ()) if "clause" in problem]:
        record(action, breaches, producer=producer, is_stored=is_stored)


@contextmanager
def outlasting_a_refusal() -> Iterator[Callable[[Action, Mapping[str, Any]], None]]:
    """Goes round a transaction that a denial rolls back. The denials given to it are recorded afterwards."""
    denied: list[tuple[Action, Mapping[str, Any]]] = []
    try:
        yield lambda draft, refused: denied.append((draft, refused))
    finally:
        for draft, refused in denied:
            with writes.writing():
                record_denial(draft, refused, is_stored=False)


def shown(violation: Violation) -> Action:
    """The call as it was then, with its secrets masked."""
    if violation.contract:
        return Action(arguments=_masked_values(violation.contract, violation.arguments))
    call = copy(violation.action) if violation.action else Action(tool=violation.tool, version_id=violation.version_id)
    call.arguments, call.result = violation.arguments, violation.result
    return Masking(call).action()
