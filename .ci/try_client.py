"""Usage: try_client.py PYTHON. Makes a call with the lastcall-client that is installed for that interpreter."""

import subprocess
import sys
from pathlib import Path

from tests.harness import Scene, Stack
from tests.harness.environment import clean_environment

AGENT = """
import importlib.resources, importlib.util, sys
import lastcall_client

assert lastcall_client.__file__.startswith(sys.prefix), lastcall_client.__file__
assert importlib.resources.files(lastcall_client).joinpath("py.typed").is_file()
assert not importlib.util.find_spec("django"), "The client brought Django with it."
assert lastcall_client.Client().call(sys.argv[1]).result == {"ok": True}
"""


def main(python):
    with Stack("embedded", fsync=False) as stack, Scene(stack) as scene:
        env = clean_environment() | {"LASTCALL_URL": stack.url, "LASTCALL_TOKEN": scene.agent.token}
        options = {"cwd": stack.directory, "env": env, "check": True, "timeout": 60}
        subprocess.run([python, "-c", AGENT, scene.tool("look", undo="read_only")], **options)
        subprocess.run([Path(python).with_name("lastcall-hook"), "--help"], stdout=subprocess.DEVNULL, **options)
    print("  made a call, and has its hook")


if __name__ == "__main__":
    main(*sys.argv[1:])
