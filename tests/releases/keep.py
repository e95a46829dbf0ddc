"""Keeps a database of this release, with work in every state, for later releases to open.

Run `python -m tests.releases.keep` when making a release, and commit what it writes. Never rewrite an earlier one.
"""

import json
from importlib.metadata import version
from pathlib import Path

from tests.harness import Scene, Stack, drop, hang, reply
from tests.sagas import travel

FOLDER = Path(__file__).parent
KEY = "a-key-that-protects-nothing-but-these-test-databases"
CREDENTIAL, PASSWORD = "Bearer kept-through-every-upgrade", "a password that is kept"
EXACT = '{"id": 9007199254740993, "price": 1.10, "text": "Zo\\u00eb"}'
FOR_EVER = {"approval": {"expires_after": "3650d"}}


def actions_in_every_state(scene):
    pay, script = scene.tool("pay", input_schema={"required": ["id"]}, **FOR_EVER), scene.destination.script
    scene.outcome(pay, EXACT)
    scene.agent.propose(pay, {}, expect=422)
    scene.reviewer.reject(scene.agent.propose(pay, {"id": "rejected"}))
    scene.agent.cancel(scene.agent.propose(pay, {"id": "cancelled"}))
    scene.agent.until(scene.agent.propose(pay, {"id": "expired"}, expires_in=0.1), "expired")
    script(reply(402), drop(applied=True), drop(applied=True), hang(applied=True), path="/pay")
    scene.outcome(pay, {"id": "failed"})
    scene.outcome(pay, {"id": "unknown"})
    scene.reviewer.resolve(scene.outcome(pay, {"id": "partial"}), "partial")
    scene.agent.propose(pay, {"id": "pending"})

    held = scene.tool("held", **FOR_EVER)
    scene.stack.command("pause", "on", "tool", held)
    scene.approved(held, {"id": "ready"})
    return lambda: scene.agent.until(scene.approved(pay, {"id": "running"}), "running")


def runs_in_every_state(scene):
    def bookable(name, **fields):
        return travel.bookable(scene, name, **FOR_EVER, **fields)

    def ended(tool, verb):
        return travel.on(scene.agent, travel.booked(scene, tool), verb)

    scene.destination.always(reply(400), path="/cancel_car")
    reviewed = ended(bookable("email", compensation={"review": True}), "abort")
    travel.compensation_in(scene, reviewed, "reviewer")
    return [
        travel.booked(scene, bookable("seat")),
        travel.post(scene, steps=travel.steps(bookable("train"), bookable("ferry"))),
        travel.until(scene, ended(bookable("flight"), "commit"), "committed"),
        travel.until(scene, ended(bookable("hotel"), "abort"), "compensated"),
        travel.until(scene, ended(bookable("car"), "abort"), "stuck"),
        reviewed,
    ]


def main():
    kept = FOLDER / version("lastcall")
    kept.mkdir()
    with Stack("embedded", env={"LASTCALL_KEY": KEY}) as stack, Scene(stack) as scene:
        scene.service(headers={"Authorization": CREDENTIAL})
        stack.set_password(scene.reviewer, PASSWORD)
        start_a_call = actions_in_every_state(scene)
        runs = runs_in_every_state(scene)
        start_a_call()
        stack.command("audit", "verify")
        stack.command("backup", kept / "backup.jsonl.gz")
        fields = ("tool", "state", "effect", "arguments", "result", "digest")
        actions = scene.agent.call("GET", "/actions?limit=200")["actions"]
        record = {
            "token": scene.agent.token,
            "reviewer": scene.reviewer.name,
            "actions": {action["id"]: {name: action[name] for name in fields} for action in actions},
            "runs": {run["id"]: travel.get(scene, run)["state"] for run in runs},
        }
        (kept / "as-it-was.json").write_text(json.dumps(record, indent=1) + "\n")
        stack.kill()


if __name__ == "__main__":
    main()
