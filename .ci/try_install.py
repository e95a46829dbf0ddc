"""Usage: try_install.py PYTHON MODE... Runs an action through the Lastcall that is installed for that interpreter."""

import re
import subprocess
import sys
from pathlib import Path

from tests.harness import Scene, Stack


def check_it_is_not_the_checkout(stack, python):
    environment = Path(python).parents[1]
    source = stack.evaluate("import lastcall; lastcall.__file__")
    assert Path(source).resolve().is_relative_to(environment.resolve()), f"Lastcall was imported from {source}"
    subprocess.run([environment / "bin/lastcall", "check"], cwd=stack.directory, env=stack.env, check=True, timeout=60)


def check_an_action_runs_once(stack):
    with Scene(stack) as scene:
        action = scene.outcome(scene.tool("refund"), {"cents": 500})
        assert action["state"] == "succeeded", action
        assert [request.json for request in scene.destination.ledger] == [{"cents": 500}], scene.destination.ledger


def check_a_page_has_its_files(stack):
    page = stack.http.get("/", follow_redirects=True).raise_for_status()
    files = re.findall(r'(?:href|src)="(/static/[^"]+)"', page.text)
    types = [stack.http.get(file).raise_for_status().headers["Content-Type"] for file in files]
    assert any(content_type.startswith("text/css") for content_type in types), f"No stylesheet in:\n{page.text}"


def main(python, *modes):
    for mode in modes:
        with Stack(mode, python=python, fsync=False) as stack:
            try:
                check_it_is_not_the_checkout(stack, python)
                check_an_action_runs_once(stack)
                check_a_page_has_its_files(stack)
            except Exception:
                for name, log in stack.logs().items():
                    print(f"--- {name}\n{log}", file=sys.stderr)
                raise
        print(f"  {mode}: ran an action, and served a page with its stylesheet")


if __name__ == "__main__":
    main(*sys.argv[1:])
