"""An action as people may see it, with its secret fields masked. What is stored and sent keeps them."""

from collections.abc import Iterable
from copy import copy
from functools import cached_property
from typing import Any

from approvals.models import Action
from catalog import listings
from catalog.masking import MASK, Marks, Secrets, texts_in
from catalog.models import spec_of
from catalog.spec.tools import ToolSpec
from core import exactjson
from core.errors import Invalid

UNMARKED = Marks({})

_without_secrets: set[str] = set()  # versions, which never change


def _marks(tool: ToolSpec | None) -> tuple[Marks, Marks]:
    given, returned = (tool.input_schema, tool.output_schema) if tool else (None, None)
    return given.marks if given else UNMARKED, returned.marks if returned else UNMARKED


class Masking:
    """It reads the database only for an action that has secrets to mask, or no tool, or that compensates."""

    def __init__(self, action: Action) -> None:
        self._action = action
        # An action that was denied its tool has no version, yet its arguments were meant for that tool.
        name = listings.unpinned(action.tool)[0]
        listing = None if action.version_id else listings.current([name]).get(name)
        self._tool = action.spec if action.version_id else listing.spec if listing else None
        self._given, self._returned = _marks(self._tool)
        self._read = {name: _marks(spec_of(pin["version"]))[1] for name, pin in action.pins.items()}
        before = self._tool and self._tool.before
        self._before = self._read.get(before.tool, UNMARKED) if before else UNMARKED
        self._inherited = Masking(action.compensates)._values if action.compensates else action.handed_secrets or []

    def __bool__(self) -> bool:
        return bool(self._given or self._returned or self._inherited or any(self._read.values()))

    @cached_property
    def _values(self) -> list[Any]:
        if not self:
            return []
        action = self._action
        given = [action.arguments, action.proposed_arguments, self._tool.fixed if self._tool else None]
        results = [action.result]
        if self._returned and action.attempt_count:
            results += map(exactjson.parse_reply, action.attempts.values_list("reply", flat=True))
        return [
            *self._inherited,
            *map(self._given.found_in, given),
            *map(self._returned.found_in, results),
            *self._before.found_in((action.before or {}).get("value")),
        ]

    @cached_property
    def _secrets(self) -> Secrets:
        return Secrets(self._values)

    @cached_property
    def inherited(self) -> Secrets:
        """Those that came from another action, and so may be in fields that this tool doesn't mark."""
        return Secrets(self._inherited)

    def text(self, text: str) -> str:
        """Words that may quote a secret, such as an error."""
        return self._secrets.text(text)

    def reply(self, text: str, tool: str = "") -> str:
        """What the action's destination said, or a `tool` that was read for it."""
        marks = self._read.get(tool, UNMARKED) if tool else self._returned
        if marks and isinstance(value := exactjson.parse_reply(text), dict | list):
            text = exactjson.dumps(marks.masked(value))
        elif marks and text.lstrip().startswith(("{", "[")):
            return "This reply may hold secret fields, and isn't whole, so it isn't shown."
        return self.text(text)

    def arguments(self, arguments: Any) -> Any:
        shown = self._given.masked(arguments)
        return self.inherited.value(shown) if isinstance(shown, dict | None) else dict.fromkeys(arguments, MASK)

    @property
    def before(self) -> Any:
        read = self._action.before
        if not read:
            return read
        return {"value": self._before.masked(read["value"])} if "value" in read else self._secrets.value(read)

    def action(self) -> Action:
        """A copy to show, never to store or to decide on."""
        if not self:
            return self._action
        action, shown = self._action, copy(self._action)
        shown.arguments, shown.before = self.arguments(action.arguments), self.before
        shown.proposed_arguments = self.arguments(action.proposed_arguments)
        shown.result = self._secrets.value(self._returned.masked(action.result))
        shown.content = None  # the same result as free text, in which no field can be picked out
        shown.reason = self.text(action.reason)
        shown.error = action.error and self._secrets.value(action.error) | {"code": action.error["code"]}
        shown.compensation = self._secrets.value(action.compensation)
        return shown

    def restored(self, edited: dict[str, Any]) -> dict[str, Any]:
        """A person's edit of the masked arguments, with the secrets back where the masks were left alone."""
        if not self:
            return edited
        real = self._action.arguments
        whole: dict[str, Any] = _restored(edited, self.arguments(real), real)
        if MASK in exactjson.dumps(whole if self._inherited else self._given.found_in(whole)):
            message = "A secret is masked, in a list or a text that was changed. Give its value, so none is mixed up."
            raise Invalid(message, field="arguments")
        return whole


def masked(action: Action) -> Action:
    if not (masking := Masking(action)) and action.version_id:
        _without_secrets.update(_versions(action))
    return masking.action()


def handed_on(earlier: Iterable[Action], made: Any) -> list[str] | None:
    """The secrets of earlier steps' results that are in what an adapter made of them.

    One that only echoes the step's own arguments doesn't count, or an agent could hide any field by way of it.
    """
    secrets: list[str] = []
    for step in earlier:
        returned = _marks(step.spec if step.version_id else None)[1].found_in(step.result)
        own = set(texts_in(step.arguments)) if returned else ()
        secrets += [*(step.handed_secrets or ()), *(text for text in texts_in(returned) if text not in own)]
    whole = "\n".join(texts_in(made)) if secrets else ""
    return [text for text in dict.fromkeys(secrets) if text and text in whole] or None


def for_search(action: Action) -> Any:
    """The value of `masked_arguments`."""
    masking = Masking(action)
    return masking.arguments(action.arguments) if masking else None


def is_known_to_have_no_secrets(action: Action) -> bool:
    """For callers that can't reach the database. If not, `masked` has to look."""
    return not (action.compensates_id or action.handed_secrets) and _without_secrets.issuperset(_versions(action))


def _versions(action: Action) -> list[str]:
    return [action.version_id or "", *(pin["version"] for pin in action.pins.values())]


def _restored(edited: Any, shown: Any, real: Any) -> Any:
    if isinstance(edited, dict) and isinstance(shown, dict):
        return {name: _restored(one, shown[name], real[name]) if name in shown else one for name, one in edited.items()}
    return real if exactjson.dumps(edited) == exactjson.dumps(shown) else edited
