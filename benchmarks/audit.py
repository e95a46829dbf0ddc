"""Time sealing, verifying and exporting a long audit trail: python -m benchmarks.audit [--events N] [--mode MODE]

Each figure is the CPU time and peak memory of the real command, start-up included. PostgreSQL's own time is not.
"""

import argparse
import os
import subprocess
import sys

from tests.harness import MODES, Stack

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


def measure(stack: Stack, argv: list[str]) -> tuple[float, float]:
    command = subprocess.Popen([sys.executable, "-m", "lastcall", *argv], env=stack.env, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(command.pid, 0)
    command.returncode = os.waitstatus_to_exitcode(status)
    if command.returncode:
        sys.exit(f"lastcall {' '.join(argv)} failed.")
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--mode", choices=MODES, default="embedded")
    options = parser.parse_args()
    with Stack(options.mode, fsync=False) as stack:
        stack.stop()
        stack.evaluate(FILL, count=options.events)
        for name, argv in COMMANDS.items():
            seconds, megabytes = measure(stack, argv)
            print(f"{name:18} {seconds:6.1f} s of CPU {megabytes:5.0f} MB", flush=True)


if __name__ == "__main__":
    main()
