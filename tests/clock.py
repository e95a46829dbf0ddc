"""A clock that keeps the same time however slow the machine is."""

import contextlib
import itertools

import time_machine

STEP_NS = 10_000


@contextlib.contextmanager
def steady_clock(start):
    """It moves when it is shifted, and by a hair at each reading, so that ids and times still come in order."""
    with time_machine.travel(start, tick=False) as clock:
        stopped, steps = clock.time_ns, itertools.count(0, STEP_NS)
        clock.time_ns = lambda: stopped() + next(steps)
        yield clock
