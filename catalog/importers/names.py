"""Which tool in the catalog an operation is: the one it became last time, or a new one under a free name."""

import re
import unicodedata
from collections import Counter

from catalog.importers.sources import Operation
from catalog.models import Draft, Tool, Version
from core import exactjson

LONGEST = 128


def latest(tool: Tool) -> Draft | Version | None:
    return getattr(tool, "draft", None) or tool.current


class Names:
    def __init__(self, service: str, operations: list[Operation]) -> None:
        self._service = service
        mine = Tool.objects.filter(draft__service__name=service) | Tool.objects.filter(
            draft=None, current__service__name=service
        )
        self.tools = {tool.name: tool for tool in mine.select_related("current", "draft").order_by("name")}
        self._taken = set(Tool.objects.exclude(current=None, draft=None).values_list("name", flat=True))
        self._given: set[str] = set()
        self._ids = Counter(operation.id for operation in operations)
        self._earlier: dict[tuple[str, str, str], str] = {}
        self._split: set[str] = set()
        for name, tool in self.tools.items():
            if was := tool.upstream:
                self._earlier[was["id"], was["route"], was["part"]] = self._earlier[was["id"], "", was["part"]] = name
                if was["route"] and was["id"] not in self._ids:  # its operationId has changed
                    self._earlier["", was["route"], was["part"]] = name
                if was["part"] and not tool.is_retired:
                    self._split.add(was["id"])

    def was_split(self, operation: Operation) -> bool:
        return operation.id in self._split

    def assign(self, operation: Operation) -> str:
        """Each name is given once."""
        keys = [(operation.id, operation.route), ("", operation.route)]
        keys += [(operation.id, "")] if self._ids[operation.id] == 1 else []
        earlier = (self._earlier.get((*key, operation.part), "") for key in keys)
        name = next((name for name in earlier if name and name not in self._given), "") or self._new(operation)
        self._given.add(name)
        return name

    def _new(self, operation: Operation) -> str:
        plain = tidy(operation)
        mark = exactjson.fingerprint(self._service, operation.id, operation.route, operation.part)[:8]
        is_anothers = plain in self._taken and plain not in self.tools
        for name in (plain, *([f"{self._service}_{plain}"[:LONGEST]] if is_anothers else [])):
            is_handwritten = name in self.tools and not self.tools[name].upstream
            if name not in self._given and (name not in self._taken or is_handwritten):
                return name
        return f"{plain[: LONGEST - 9]}_{mark}"


def tidy(operation: Operation) -> str:
    stem = operation.method.lower() + operation.path if operation.id == operation.route else operation.id
    letters = unicodedata.normalize("NFKD", f"{stem}_{operation.part}" if operation.part else stem)
    pieces = re.findall(r"[A-Za-z0-9_.-]+", "".join(c for c in letters if not unicodedata.combining(c)))
    return "_".join(pieces).lstrip(".-")[:LONGEST] or "tool"
