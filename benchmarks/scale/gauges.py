"""Reading what a process uses, and printing a figure."""

import os
import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from tests.harness import Stack


def show(what: str, figure: float, unit: str = "", *, at_most: float | None = None) -> None:
    target = "" if at_most is None else f"at most {at_most:,g}" + ("" if figure <= at_most else "   MISSED")
    digits = 0 if figure >= 100 or isinstance(figure, int) else 1 if figure >= 10 else 2
    print(f"  {what:68}{figure:9,.{digits}f} {unit:4}{target}".rstrip(), flush=True)


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def processes(stack: Stack) -> dict[str, int]:
    """Lastcall's own, by name."""
    found = {"server": stack.server.pid}
    if stack.worker and stack.worker.running:
        found |= {"supervisor": stack.worker.pid} | {f"worker {n}": pid for n, pid in enumerate(stack.rq_workers(), 1)}
    return found


def processor_seconds(pids: Iterable[int]) -> float:
    stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
    return sum(int(ticks) for stat in stats for ticks in stat[11:13]) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int) -> float:
    return _status(pid, "VmRSS") / 1024


def peak_megabytes(pid: int) -> float:
    return _status(pid, "VmHWM") / 1024


def threads(pid: int) -> int:
    return _status(pid, "Threads")


def _status(pid: int, name: str) -> int:
    return int(re.findall(rf"{name}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0])
