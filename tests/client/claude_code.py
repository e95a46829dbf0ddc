"""Runs a hook's command as Claude Code does: in a shell, with the event on standard input."""

import json
import os
import shlex
import subprocess
import sys

from tests.harness.stack import CHECKOUT


class Hooks:
    def __init__(self, scene, directory):
        program = directory / "lastcall-hook"
        program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m lastcall_client.hook "$@"\n')
        program.chmod(0o755)
        self.command = f"lastcall-hook --prefix {scene.named('')}"
        self.env = os.environ | {
            "PATH": f"{directory}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(CHECKOUT / "client"),
            "XDG_STATE_HOME": str(directory / "state"),
            "LASTCALL_URL": scene.stack.url,
            "LASTCALL_TOKEN": scene.agent.token,
        }

    def run(self, name, **fields):
        event = {"hook_event_name": name, "session_id": "s", "tool_use_id": "toolu_1", "tool_name": "Bash"}
        given = json.dumps(event | {"tool_input": {"command": "rm -r café"}} | fields)
        return subprocess.run(
            self.command, shell=True, input=given, env=self.env, capture_output=True, text=True, timeout=60
        )

    def said(self, name, **fields):
        done = self.run(name, **fields)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["hookSpecificOutput"] if done.stdout else None
