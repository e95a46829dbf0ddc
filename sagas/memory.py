"""A run's shared memory: named values, each held to a data contract whenever it is written."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from approvals import access, violations
from approvals.artifacts import keeping
from approvals.intake import limits
from approvals.models import Run
from approvals.models.runs import FINISHED
from catalog import data_contracts
from catalog.models import DataContract
from catalog.schemas import Problem
from core import writes
from core.accounts.models import Actor, Agent
from core.audit.trail import record
from core.errors import Conflict, Invalid
from sagas.models import Memo

MAX_VALUES = 100
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")


@dataclass(frozen=True, slots=True)
class Entry:
    contract: str
    value: Any


class _Broken(Invalid):
    def __init__(self, contract: DataContract, name: str, value: Any, problems: list[Problem]) -> None:
        said = " ".join(problem.message for problem in problems)
        message = f"This breaks the contract {contract.label}, so nothing was written. {said}"
        super().__init__(message, field=f"memory.{name}")
        self.contract, self.written, self.problems = contract, {name: value}, problems


@contextmanager
def recording_violations(agent: Agent) -> Iterator[None]:
    """Goes round the transaction of a write, which a broken contract rolls back."""
    try:
        yield
    except _Broken as broken:
        with writes.writing():
            violations.record_write(agent, broken.contract, broken.written, broken.problems)
        raise


def checked(entries: Mapping[str, Entry], held: Mapping[str, Memo]) -> list[Memo]:
    """Unsaved rows for these entries, given what the run already holds."""
    if len(entries.keys() | held.keys()) > MAX_VALUES:
        raise Invalid(f"A run's memory holds at most {MAX_VALUES} values.", field="memory")
    memos = []
    for name, entry in entries.items():
        if not NAME.fullmatch(name):
            raise Invalid("A name in memory is a letter or _, then up to 63 letters, digits and _.", field="memory")
        earlier, field = held[name].contract if name in held else None, f"memory.{name}"
        contract = (
            earlier if earlier and entry.contract == earlier.name else data_contracts.named(entry.contract, field)
        )
        if earlier and contract != earlier:
            raise Conflict(f"Readers rely on {field} being {earlier.label}. Use another name.", field=field)
        if problems := contract.spec.value_schema.problems(entry.value, name):
            raise _Broken(contract, name, entry.value, problems)
        memos.append(Memo(name=name, contract=contract, value=entry.value))
    return memos


def store(run: Run, memos: list[Memo], held: Mapping[str, Memo]) -> None:
    keeping.renew(run.agent_id, [memo.value for memo in memos])
    for memo in memos:
        if memo.name in held:
            writes.update(held[memo.name], value=memo.value, written_at=timezone.now())
        else:
            memo.run = run
            writes.insert(memo)
        record("run.memory_written", run.pk, actor=run.agent, contract=memo.contract_id)


def write(actor: Actor, reference: str, entries: Mapping[str, Entry]) -> None:
    """All of them or none. An action's arguments are a copy, so nothing that has been proposed changes."""
    agent = access.agent(actor)
    limits.ensure_within_rate(agent, len(entries))
    with recording_violations(agent), writes.writing():
        run = access.run(agent, reference, lock=True)
        if run.state in FINISHED:
            raise Conflict(f"This run is {run.state}, so its memory is closed.", state=run.state)
        held = of(run)
        store(run, checked(entries, held), held)


def of(run: Run) -> dict[str, Memo]:
    return {memo.name: memo for memo in run.memos.select_related("contract").order_by("name")}


def read(actor: Actor, reference: str) -> dict[str, Entry]:
    """A person sees it with its secrets masked."""

    def seen(memo: Memo) -> Any:
        return memo.value if isinstance(actor, Agent) else memo.contract.spec.value_schema.marks.masked(memo.value)

    return {name: Entry(memo.contract.label, seen(memo)) for name, memo in of(access.run(actor, reference)).items()}
