"""A destination's own record of what reached it and what took effect. Tests grade Lastcall against this."""

import json
import time
from dataclasses import dataclass, field
from email.message import Message
from urllib.parse import parse_qsl


@dataclass(eq=False)
class Request:
    method: str
    path: str  # as sent, still percent-encoded
    query: str
    headers: Message = field(repr=False)  # case-insensitive
    body: bytes
    key: str | None = None
    applied: bool = False
    effect_id: str | None = None  # also set on a keyed repeat, to the effect that it repeats
    received_at: float = field(default_factory=time.monotonic, repr=False)
    applied_at: float | None = field(default=None, repr=False)

    @property
    def is_write(self):
        return self.method not in {"GET", "HEAD", "OPTIONS"}

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def params(self):
        return dict(parse_qsl(self.query, keep_blank_values=True))

    @property
    def fields(self):
        """The query's parameters, and the body's if it is a JSON object."""
        try:
            body = self.json
        except ValueError:
            body = None
        return self.params | (body if isinstance(body, dict) else {})


def look_up(effects, params, *, lag, page_size):
    """One page of the effects that have shown up, oldest first. `offset` pages; any other parameter filters."""
    filters = dict(params)
    offset = int(filters.pop("offset", 0))
    shown_until = time.monotonic() - lag
    items = [
        effect.fields | {"id": effect.effect_id, "key": effect.key, "path": effect.path}
        for effect in effects
        if effect.applied_at <= shown_until
    ]
    items = [item for item in items if all(str(item.get(name)) == value for name, value in filters.items())]
    end = len(items) if page_size is None else offset + page_size
    return {"items": items[offset:end], "has_more": end < len(items)}
