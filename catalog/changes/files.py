"""Reading a catalog file's entries, each by itself. Whether they work together is for `checking`."""

from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import ValidationError

from catalog.changes.plans import Unsound
from catalog.schemas import Problem
from catalog.spec.cases import SuiteSpec
from catalog.spec.channels import ContractSpec
from catalog.spec.services import ServiceSpec
from catalog.spec.tools import ToolSpec
from catalog.spec.values import Spec, problems_in
from core import exactjson
from core.errors import Invalid

MAX_TOOLS = 5000

S = TypeVar("S", ServiceSpec, ToolSpec, SuiteSpec, ContractSpec)


class _Lists(Spec):
    services: tuple[Any, ...] = ()
    tools: tuple[Any, ...] = ()
    tests: tuple[Any, ...] = ()
    contracts: tuple[Any, ...] = ()


@dataclass(frozen=True)
class CatalogFile:
    """Each by name."""

    services: dict[str, ServiceSpec]
    tools: dict[str, ToolSpec]
    suites: dict[str, SuiteSpec]
    contracts: dict[str, ContractSpec]


def read(document: Any) -> CatalogFile:
    """Raises `Unsound`, with the problems of every entry."""
    given = _read_lists(document)
    problems: list[tuple[str, Problem]] = []
    file = CatalogFile(
        _read_all(ServiceSpec, "service", given.services, problems),
        _read_all(ToolSpec, "tool", given.tools, problems),
        _read_all(SuiteSpec, "tests", given.tests, problems),
        _read_all(ContractSpec, "contract", given.contracts, problems),
    )
    if problems:
        raise Unsound(problems)
    return file


def _read_lists(document: Any) -> _Lists:
    if not isinstance(document, dict):
        raise Invalid("A catalog is a map with the lists `services` and `tools`.")
    try:
        exactjson.ensure_storable(document)
        given = _Lists.model_validate(document)
    except exactjson.BadJSON as error:
        raise Invalid(str(error)) from None
    except ValidationError as error:
        raise Unsound([("", problem) for problem in problems_in(error)]) from None
    if len(given.tools) > MAX_TOOLS:
        raise Invalid(f"A file can hold at most {MAX_TOOLS:,} tools, and this one has {len(given.tools):,}.")
    return given


def _read_all(model: type[S], noun: str, entries: tuple[Any, ...], problems: list[tuple[str, Problem]]) -> dict[str, S]:
    specs: dict[str, S] = {}
    for number, entry in enumerate(entries, 1):
        subject = f"{noun} {entry.get('name', entry.get('tool', number)) if isinstance(entry, dict) else number}"
        try:
            spec = model.read(entry)
        except ValidationError as error:
            problems.extend((subject, problem) for problem in problems_in(error))
            continue
        key = f"{spec.name}@{spec.version}" if isinstance(spec, ContractSpec) else spec.name
        if specs.setdefault(key, spec) is not spec:
            problems.append((subject, Problem("name", f"Another {noun.removesuffix('s')} in the file has this name.")))
    return specs
