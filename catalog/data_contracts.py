"""Data contracts: what a named value in a run's memory must be. A published version's schema never changes."""

from collections.abc import Iterable

from catalog.listings import unpinned
from catalog.models import DataContract
from catalog.schemas import Problem
from catalog.spec.channels import ContractSpec
from core import exactjson
from core.errors import Invalid
from core.wording import shortened, suggestion


def changes(specs: Iterable[ContractSpec], problems: list[tuple[str, Problem]]) -> list[DataContract]:
    found, specs = [], list(specs)
    stored = {row.label: row for row in DataContract.objects.filter(name__in={spec.name for spec in specs})}
    for spec in specs:
        row = DataContract(name=spec.name, version=spec.version, source=spec.written())
        if earlier := stored.get(row.label):
            row.pk, was = earlier.pk, exactjson.plain(earlier.source)
            if exactjson.fingerprint(was["value_schema"]) != exactjson.fingerprint(row.source["value_schema"]):
                message = f"Values were promised to meet {row.label} as it is. Raise `version` to change its schema."
                problems.append((f"contract {spec.name}", Problem("value_schema", message)))
            if was == row.source:
                continue
        found.append(row)
    return found


def named(label: str, field: str) -> DataContract:
    """`address@2`, or `address` for the newest."""
    name, version = unpinned(label)
    rows = DataContract.objects.filter(name=exactjson.storable(name)).order_by("version")
    if found := (rows if version is None else rows.filter(version=version)).last():
        return found
    hint = suggestion(label, [row.label for row in DataContract.objects.defer("source")])
    raise Invalid(f"The catalog has no data contract named {shortened(label)}.{hint}", field=field)
