import pytest
from standardwebhooks import Webhook

from tests.harness import drop, eventually, hang, reply
from tests.sagas.travel import bookable, get, started, steps


@pytest.fixture
def heard(scene, destination):
    """Waits for a callback of this type, and gives its data once the signature has been checked."""
    secret = scene.stack.command("agent", "callback", scene.agent.name, "--url", destination.url).stdout.strip()

    def of_type(kind):
        events = [Webhook(secret).verify(request.body, dict(request.headers)) for request in destination.effects]
        return [event["data"] for event in events if event["type"] == kind]

    yield lambda kind: eventually(lambda: of_type(kind), what=kind)[0]
    scene.stack.command("agent", "callback", scene.agent.name, "--off")


def test_an_agent_hears_what_the_api_would_tell_it_although_the_first_try_fails(scene, destination, heard):
    destination.script(reply(503))
    tool, other = scene.tool(), scene.stack.agent()
    scene.reviewer.reject(other.propose(tool, {"cents": 1}))
    action = scene.outcome(tool, {"cents": 500})
    assert heard("action.succeeded") == action
    assert [request.json["data"]["id"] for request in destination.ledger] == [action["id"]] * 2


def test_an_agent_hears_when_it_is_needed_and_when_an_outcome_is_unknown(scene, heard):
    scene.destination.script(drop(applied=True))
    lost = scene.approved(scene.tool())
    own = scene.approved(scene.tool("rm", service=scene.service("laptop", kind="agent")))
    assert heard("action.unknown")["id"] == lost["id"]
    assert heard("action.ready") == scene.agent.get(own)


def test_an_agent_hears_when_its_saga_commits(scene, heard):
    run = started(scene, steps(bookable(scene, "flight")))
    assert heard("run.committed") == get(scene, run)


def test_a_receiver_that_hangs_holds_up_no_action(scene, destination, heard):
    destination.always(hang(applied=False))
    tool = scene.tool(undo="read_only")
    scene.outcome(tool)
    destination.wait_for_writes()
    assert {scene.outcome(tool)["state"] for _ in range(12)} == {"succeeded"}
