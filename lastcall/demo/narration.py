"""What the demo says in the terminal."""

import textwrap
from typing import Any

from django.core.management.color import supports_color
from django.utils.termcolors import colorize

WIDTH = 100


def heading(text: str) -> None:
    print(f"\n{_styled(text, opts=('bold',))}", flush=True)


def line(speaker: str, text: str, colour: str = "cyan") -> None:
    # A reviewer's note passes through here, and must not be able to steer the terminal.
    text = "".join(character if character.isprintable() else " " for character in text)
    rows = textwrap.wrap(text, WIDTH - 12, break_long_words=False, break_on_hyphens=False)
    print(f"  {_styled(f'{speaker:9}', fg=colour)}", f"\n{'':12}".join(rows), flush=True)


def your_turn(text: str) -> None:
    line("You", text, "yellow")


def _styled(text: str, **style: Any) -> str:
    return colorize(text, **style) if supports_color() else text
