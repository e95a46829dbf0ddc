"""A travel agency's tools, and the calls that these tests make on runs."""

import uuid

from tests.harness import eventually
from tests.unknowns.tools import QUICK


def bookable(scene, name, *, cancel=None, **fields):
    """A tool `POST /<name>` that `POST /cancel_<name>` compensates for."""
    undo = scene.tool(f"cancel_{name}", **{"retry": QUICK} | (cancel or {}))
    compensation = {"tool": undo, "arguments": '{"booking": result.id}'} | fields.pop("compensation", {})
    return scene.tool(name, **{"undo": "compensable", "compensation": compensation, "retry": QUICK} | fields)


def paths(scene):
    return [effect.path.removeprefix("/") for effect in scene.destination.effects]


def steps(*tools):
    return [{"id": tool.partition("_")[2], "tool": tool} for tool in tools]


def post(scene, *, key=None, expect=None, **body):
    headers = {"Idempotency-Key": key or uuid.uuid4().hex}
    return scene.agent.call("POST", "/runs", json=body, headers=headers, expect=expect)


def on(caller, run, verb, *, expect=None, **body):
    return caller.call("POST", f"/runs/{run['id']}/{verb}", json=body or None, expect=expect)


def get(scene, run):
    return scene.agent.call("GET", f"/runs/{run['id']}")


def until(scene, run, state):
    def arrived():
        current = get(scene, run)
        assert current["state"] == state, current
        return current

    return eventually(arrived, what=state)


def started(scene, plan):
    """Post a plan and approve all that it asks in advance."""
    run = post(scene, steps=plan)
    return on(scene.reviewer, run, "decision", verdict="approve", digest=run["digest"]) if run["digest"] else run


def booked(scene, *tools):
    """An open saga in which each of these has succeeded."""
    run = post(scene)
    for tool in tools:
        assert scene.outcome(tool, run=run["id"])["state"] == "succeeded"
    return run


def answered(scene, run, answer):
    until(scene, run, "stuck")
    return on(scene.reviewer, run, "resolution", answer=answer, note="I looked.")


def undone(scene, path, person=None):
    person = person or scene.reviewer
    preview = person.call("GET", f"{path}/undo")
    return person.call("POST", f"{path}/undo", json={"digest": preview["digest"]})


def compensation_in(scene, run, waiting_for):
    def found():
        actions = get(scene, run)["actions"]
        return next((a for a in actions if a["compensates"] and a["waiting_for"] == waiting_for), None)

    return eventually(found, what=f"a compensation that waits for {waiting_for}")
