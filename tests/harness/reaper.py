"""A script that ends the harness's process groups when the harness is killed before it can.

It reads "+ID" as each group starts and "-ID" as it ends. Its input closes however the harness exits.
"""

import contextlib
import os
import signal
import sys


def main():
    groups = set()
    for line in sys.stdin:
        (groups.add if line.startswith("+") else groups.discard)(int(line[1:]))
    for group in groups:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, signal.SIGKILL)


if __name__ == "__main__":
    main()
