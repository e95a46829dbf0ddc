"""The kinds of tool that these tests declare."""

from tests.harness import eventually

QUICK = {"first_delay": "20ms", "max_delay": "100ms"}
MINE = "has(c.reference) && c.reference == action.key"
# For a test that has killed a worker. A lease short enough to wait out would also lapse on a busy machine.
TEN_MINUTES_PASS = """
    from datetime import timedelta
    from django.db.models import F
    passed = timedelta(minutes=10)
    Attempt.objects.filter(action__tool=tool).update(started_at=F("started_at") - passed)
    Action.objects.filter(tool=tool).update(sent_at=F("sent_at") - passed, due_at=F("due_at") - passed)
    Trial.objects.filter(tool=tool).update(due_at=F("due_at") - passed)
"""


def keyed(scene, **fields):
    scene.destination.honour_keys()
    key = {"header": "Idempotency-Key", "kept_for": "1h"}
    return scene.tool(**{"repeat": "with_key", "key": key, "retry": QUICK} | fields)


def probed(scene, *, match=MINE, reconcile=None, **fields):
    answers = {
        "probe": {"tool": scene.lookup_tool()},
        "applied_when": f"probe.items.exists(c, {match})",
        "absent_when": f"!probe.has_more && !probe.items.exists(c, {match})",
        "result": f"probe.items.filter(c, {match})[0]",
        "settles_within": "100ms",
    }
    request = {"method": "POST", "path": "/charge", "add": '{"reference": action.key}'}
    return scene.tool(**{"request": request, "reconcile": answers | (reconcile or {}), "retry": QUICK} | fields)


def tasks_of(scene, action, **filters):
    return scene.stack.rows("Task", action_id=action["id"], **filters)


def open_task(scene, action):
    [task] = eventually(lambda: tasks_of(scene, action, closed_at=None), what="a task")
    return task


def probes_of(scene, action):
    return scene.stack.rows("Lookup", action_id=action["id"], purpose="probe")
