"""A long-lived Lastcall process that runs commands and snippets, sparing each the second that start-up costs."""

import json
import select
import subprocess
import threading
from pathlib import Path

from .processes import Process

SCRIPT = Path(__file__).with_name("control_script.py")


class Control(Process):
    def __init__(self, python, **options):
        # -P keeps this directory's modules from shadowing Lastcall's imports.
        super().__init__([python, "-P", SCRIPT], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options)
        self._lock = threading.Lock()

    def ask(self, verb, *arguments, within=120):
        with self._lock:
            if not self.running:
                self.start()
            print(json.dumps([verb, arguments]), file=self.popen.stdin, flush=True)
            answered, _, _ = select.select([self.popen.stdout], [], [], within)
            line = self.popen.stdout.readline() if answered else ""
            if not line:
                self.kill()
                raise RuntimeError(f"No answer to {verb} {arguments}:\n{self.output()[-8000:]}")
        answer = json.loads(line)
        if "error" in answer:
            raise RuntimeError(answer["error"])
        return answer["value"]

    def kill(self):
        if popen := self.popen:
            super().kill()
            popen.communicate()
