"""A child process in a group of its own, so that a signal reaches it and its children, and nothing else."""

import atexit
import contextlib
import functools
import os
import signal
import subprocess
import sys
from pathlib import Path

from .polling import eventually


@functools.cache
def _reaper():
    script = Path(__file__).with_name("reaper.py")
    reaper = subprocess.Popen([sys.executable, "-I", script], stdin=subprocess.PIPE, bufsize=0, start_new_session=True)
    atexit.register(reaper.communicate)
    return reaper


class Process:
    """Can be started again after it has been stopped or killed; its log carries on."""

    def __init__(self, argv, *, log, ready=None, stop_signal=signal.SIGTERM, **popen_options):
        self.argv = [str(part) for part in argv]
        self.log = Path(log)
        self.popen = None
        self._ready = ready
        self._stop_signal = stop_signal
        self._popen_options = popen_options

    @property
    def pid(self):
        return self.popen.pid

    @property
    def running(self):
        return self.popen is not None and self.popen.poll() is None

    def start(self, *, wait=True):
        if self.running:
            raise RuntimeError(f"{self.log.stem} is already running")
        self.kill()
        with self.log.open("ab") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} | self._popen_options
            self.popen = subprocess.Popen(self.argv, start_new_session=True, **options)
        _reaper().stdin.write(b"+%d\n" % self.pid)
        if wait:
            self.wait_until_ready()

    def wait_until_ready(self):
        if self._ready is None:
            return
        with contextlib.suppress(AssertionError):
            eventually(lambda: not self.running or self._ready(), within=90)
            if self.running:
                return
        self.kill()
        raise RuntimeError(f"{self.log.stem} did not start:\n{self.output()[-8000:]}")

    def stop(self, *, within=15):
        """Ask the process to exit, and kill it if it doesn't. Returns its exit code: -9 if it had to be killed."""
        popen = self.popen
        if popen is None:
            return None
        if self.running:
            self.thaw()
            popen.send_signal(self._stop_signal)
            with contextlib.suppress(subprocess.TimeoutExpired):
                popen.wait(within)
        self.kill()
        return popen.returncode

    def restart(self):
        self.stop()
        self.start()

    def kill(self):
        """SIGKILL the process and its children."""
        if self.popen is None:
            return
        self._signal_all(signal.SIGKILL)
        self.popen.wait()
        _reaper().stdin.write(b"-%d\n" % self.pid)
        self.popen = None

    def freeze(self):
        self._signal_all(signal.SIGSTOP)

    def thaw(self):
        self._signal_all(signal.SIGCONT)

    def children(self):
        """The ids of its live children."""
        if not self.running:
            return []
        table = subprocess.check_output(["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "stat="], text=True)
        rows = (line.split() for line in table.splitlines())
        return sorted(int(pid) for pid, parent, state in rows if int(parent) == self.pid and state[0] != "Z")

    def output(self):
        return self.log.read_text(errors="replace") if self.log.exists() else ""

    def _signal_all(self, number):
        # Some children, such as PostgreSQL's, leave the group.
        children = self.children()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, number)
        for child in children:
            with contextlib.suppress(ProcessLookupError):
                os.kill(child, number)
