"""Checking the events against their seals, and the seals against each other. Nothing here writes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain as flattened

from core.audit import chain, reading
from core.audit.models import Event, Seal
from core.keys import ring
from core.keys.models import Key

MOST_KEPT = 10_000
SEALS_A_PAGE = 200


@dataclass(frozen=True)
class Difference:
    """An id under which the table and the seal disagree. A tag is None where there is no event."""

    event_id: int
    sealed: bytes | None
    found: bytes | None


@dataclass
class Report:
    intact: int = 0
    unsealed: int = 0
    last: Seal | None = None
    problem_count: int = 0
    _kept: list[Difference | str] = field(default_factory=list)

    def add(self, problem: Difference | str) -> None:
        self.problem_count += 1
        if self.problem_count <= MOST_KEPT:
            self._kept.append(problem)

    def problems(self) -> list[str]:
        """In the order of the trail."""
        differences = [problem for problem in self._kept if isinstance(problem, Difference)]
        now_at = {difference.found: difference.event_id for difference in differences if difference.found}
        return [problem if isinstance(problem, str) else _described(problem, now_at) for problem in self._kept]


def verify(*, head: str | None = None) -> Report:
    """`head` was printed by an earlier check, and must still be part of the chain."""
    report, has_head, has_current_key = Report(), head is None, False
    # Read before the seals, so that a rotation in between leaves a seal by this key in place.
    current = Key.objects.filter(is_current=True).values_list("pk", flat=True).first()
    if current:
        ring.current()  # without it every seal would look forged
    keys = ring.known()
    for event_id in Event.objects.filter(pk__lte=0).order_by("pk").values_list("pk", flat=True).iterator():
        report.add(Difference(event_id, None, b""))
    for seals in _seals():
        _check(seals, keys, report)
        has_head = has_head or any(seal.head == head for seal in seals)
        has_current_key = has_current_key or any(seal.key_id == current for seal in seals)
    if not has_current_key and (report.last or Key.objects.filter(is_current=False).exists()):
        report.add("No seal was made with the current key: the end of the trail was cut off, or it was rewritten.")
    if not has_head:
        report.add(f"The head {head} is not in the chain: the trail was cut off or rewritten before that point.")
    report.unsealed = Event.objects.filter(pk__gt=report.last.through if report.last else 0).count()
    return report


def _seals() -> Iterator[list[Seal]]:
    page = list(Seal.objects.order_by("number")[:SEALS_A_PAGE])
    while page:
        yield page
        page = list(Seal.objects.filter(number__gt=page[-1].number).order_by("number")[:SEALS_A_PAGE])


def _check(seals: list[Seal], keys: dict[str, str], report: Report) -> None:
    # A quiet server makes a seal for every event or two, so one read of the events serves many seals.
    after, through = min(seal.after for seal in seals), max(seal.through for seal in seals)
    rows = flattened.from_iterable(reading.pages(after=after, through=through))
    row = next(rows, None)
    for seal in seals:
        previous, report.last = report.last, seal
        if fault := _fault(seal, previous, keys):
            report.add(fault)
            continue
        covered = []
        while row and row[0] <= seal.through:
            if row[0] > seal.after:
                covered.append(row)
            row = next(rows, None)
        _compare(chain.unpacked(seal), chain.tags(covered, keys[seal.key_id]), report)


def _fault(seal: Seal, previous: Seal | None, keys: dict[str, str]) -> str | None:
    number, after = (previous.number, previous.through) if previous else (0, 0)
    span = f"Events {after + 1} to {seal.through} can't be checked" if seal.through > after else "The chain is broken"
    if seal.number != number + 1:
        return f"{span}: seal {number + 1} was removed."
    if seal.key_id not in keys:
        return f"{span}: seal {seal.number} names a key that isn't known here."
    if seal.mac != chain.mac(seal, previous, keys[seal.key_id]):
        return f"{span}: seal {seal.number}, or the one before it, was changed."
    return None


def _compare(sealed: dict[int, bytes], found: dict[int, bytes], report: Report) -> None:
    if sealed == found:
        report.intact += len(sealed)
        return
    for event_id in sorted(sealed.keys() | found.keys()):
        if sealed.get(event_id) == found.get(event_id):
            report.intact += 1
        else:
            report.add(Difference(event_id, sealed.get(event_id), found.get(event_id)))


def _described(difference: Difference, now_at: dict[bytes, int]) -> str:
    event = f"Event {difference.event_id}"
    if difference.sealed is None:
        return f"{event} was inserted: it wasn't there when the events around it were sealed."
    if difference.sealed in now_at:
        return f"{event} was reordered: it now stands as event {now_at[difference.sealed]}."
    return f"{event} was {'removed' if difference.found is None else 'changed'}."
