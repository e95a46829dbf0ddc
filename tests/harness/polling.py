"""Waiting on a condition, so that no test has to guess how long to sleep."""

import time

# Only a failing test waits this long, so it is sized for a busy machine.
DEADLINE = 30


def eventually(condition, *, within=DEADLINE, what=None):
    """Return the first truthy value of `condition()`. A failed assertion inside it means "not yet"."""
    deadline = time.monotonic() + within
    pause = 0.01
    while True:
        try:
            if last := condition():
                return last
        except AssertionError as failure:
            last = failure
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {within} s for {what or 'a condition'}; last saw: {last!r}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)


def steadily(condition, *, seconds=1):
    """Fail as soon as `condition()` stops holding. For showing that something does not happen."""
    deadline = time.monotonic() + seconds
    while True:
        if not condition():
            raise AssertionError(f"The condition did not hold for {seconds} s")
        if time.monotonic() > deadline:
            return
        time.sleep(0.05)
