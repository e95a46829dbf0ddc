"""Sealing, verifying and exporting an audit trail of 1,000,000 events.

Each figure is the processor time and peak memory of the real command, start-up included. PostgreSQL's own time is not.
"""

import argparse
import asyncio
import os
import subprocess
import sys
import time
from contextlib import suppress

from benchmarks.scale.gauges import peak_megabytes, show
from tests.harness import MODES, Stack

EVENTS = 1_000_000
FILL = """
    from django.db import connection
    with connection.cursor() as cursor:
        cursor.execute(f'''
            WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})
            INSERT INTO audit_event (at, actor, actor_name, kind, subject, data)
            SELECT '2030-01-02 03:04:05.678901', 'user:7', 'dana', 'action.voted', 'act_0647c1f3a9b2e4d5f6a7' || n,
                '{{"digest":"{'5e' * 32}"}}'
            FROM numbers
        ''')
    None
"""
COMMANDS = {
    "seal": ["audit", "verify"],  # nothing is sealed yet, so this does only that
    "verify": ["audit", "verify"],
    "export JSON Lines": ["audit", "export"],
    "export CSV": ["audit", "export", "--format", "csv"],
}


async def run(options: argparse.Namespace) -> None:
    for mode in MODES:
        await asyncio.to_thread(_measure, mode, round(EVENTS * options.size))


def _measure(mode: str, count: int) -> None:
    with Stack(mode, fsync=False) as stack:
        stack.stop()
        stack.evaluate(FILL, count=count)
        for name, argv in COMMANDS.items():
            seconds, megabytes = _cost(stack, argv)
            show(f"{mode}: {name}, {count:,} events in {megabytes:.0f} MB", seconds, "s")


def _cost(stack: Stack, argv: list[str]) -> tuple[float, float]:
    command = subprocess.Popen([sys.executable, "-m", "lastcall", *argv], env=stack.env, stdout=subprocess.DEVNULL)
    megabytes = 0.0
    # The peak that `wait4` gives would count this process's memory too, which the command had until it began.
    while not (ended := os.wait4(command.pid, os.WNOHANG))[0]:
        with suppress(IndexError):  # it has just exited
            megabytes = peak_megabytes(command.pid)
        time.sleep(0.02)
    _, status, used = ended
    command.returncode = os.waitstatus_to_exitcode(status)
    if command.returncode:
        sys.exit(f"lastcall {' '.join(argv)} failed.")
    return used.ru_utime + used.ru_stime, megabytes
