"""What people, agents and groups may be called."""

import re

from core.errors import Invalid

NAME = re.compile(r"\w[\w.@+-]{0,149}")


def ensure_valid(name: str, *, field: str = "name") -> None:
    if not NAME.fullmatch(name):
        raise Invalid(f"{name!r} can't be a name: use up to 150 letters, digits and . @ + - _", field=field)
