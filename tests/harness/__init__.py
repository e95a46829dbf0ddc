"""Runs a real Lastcall, and the world around it, on loopback.

The benchmarks use this too, so nothing imported here may need pytest or Django.
"""

from .binaries import MissingBinary
from .clients import Agent, Person, hanging_up
from .destination import Destination
from .ledger import Request
from .polling import eventually, steadily
from .replies import Gate, drop, endless, hang, huge, late, reply
from .scene import Scene
from .servers import Postgres, Redis
from .stack import MODES, Stack

__all__ = [
    "MODES",
    "Agent",
    "Destination",
    "Gate",
    "MissingBinary",
    "Person",
    "Postgres",
    "Redis",
    "Request",
    "Scene",
    "Stack",
    "drop",
    "endless",
    "eventually",
    "hang",
    "hanging_up",
    "huge",
    "late",
    "reply",
    "steadily",
]
