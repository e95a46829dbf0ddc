"""Generated requests get no 500, and no reply departs from the OpenAPI document.

The run is short and seeded. SCHEMATHESIS_EXAMPLES=200 makes a long one, with a new seed each time.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness import binaries
from tests.harness.environment import clean_environment

EXAMPLES = os.environ.get("SCHEMATHESIS_EXAMPLES")
# A request that fits the document can still name no tool, or carry a stale digest.
NOT_PROMISED = "positive_data_acceptance"


def known(scene):
    """Tools, and actions and runs in each state that some call needs."""
    agent = scene.agent
    note = scene.tool("note", undo="reversible", compensation={"tool": scene.named("note"), "arguments": "args"})
    own = scene.tool("own", service=scene.service("local", kind="agent"))
    tools = [scene.pay, note, own, scene.tool("look", undo="read_only")]
    claimed = scene.approved(own, {"n": 1})
    agent.claim(claimed)
    actions = [
        claimed,
        scene.approved(own, {"n": 2}),
        agent.propose(scene.pay, {"cents": 1}),
        agent.propose(scene.pay, {"cents": 2}, outcome="unknown"),
        scene.outcome(note, run="chat"),
    ]
    plans = [{}, {"steps": [{"id": "a", "tool": scene.pay, "arguments": {"cents": 3}}]}]
    runs = [agent.call("POST", "/runs", json=plan, headers={"Idempotency-Key": str(n)}) for n, plan in enumerate(plans)]
    return {"tools": tools, "actions": actions, "runs": [*runs, agent.call("GET", "/runs/chat")]}


@pytest.mark.parametrize(
    "holder",
    # The short run tries each token on one database.
    [
        pytest.param(holder, marks=[] if EXAMPLES else pytest.mark.only(mode))
        for holder, mode in [("agent", "production"), ("reviewer", "embedded")]
    ],
)
def test_generated_requests_find_nothing(scene, holder, tmp_path):
    size = ["--max-examples", EXAMPLES] if EXAMPLES else ["--max-examples", "5", "--seed", "7", "--phases", "fuzzing"]
    program = binaries.find("schemathesis", package="schemathesis", also_in=[Path(sys.executable).parent])
    argv = [
        *(program, "run", f"{scene.stack.url}/api/v1/openapi.json", *size),
        *("--header", f"Authorization: Bearer {getattr(scene, holder).token}", "--header", "Prefer: wait=0"),
        *("--checks", "all", "--exclude-checks", NOT_PROMISED, "--suppress-health-check", "all"),
        *("--generation-database", "none", "--warnings", "off", "--no-color"),
    ]
    hooks = {"SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("schemathesis_hooks.py"))}
    env = clean_environment() | hooks | {"KNOWN": json.dumps(known(scene)), "PYTHONHASHSEED": "0"}

    events = scene.stack.evaluate("Event.objects.count()")

    done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)

    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert re.search(r"[1-9]\d* generated", done.stdout)
    print("Audit events:", caused := scene.stack.evaluate("Event.objects.count()") - events)
    assert caused or not EXAMPLES, "No request got far enough to change anything."
