import pytest

from tests.harness import Gate, eventually, reply, steadily
from tests.sagas.travel import bookable, get, on, paths, post, started, steps, until


def test_a_plan_runs_step_by_step_and_hands_results_on(scene):
    plan = steps(bookable(scene, "flight"), bookable(scene, "hotel", undo="reversible"))
    plan[1] |= {"arguments": {"nights": 2}, "adapter": '{"flight": steps.flight.result.id}'}

    run = until(scene, started(scene, plan), "committed")

    assert [effect.json for effect in scene.destination.effects] == [{}, {"nights": 2, "flight": "effect-1"}]
    assert [(action["step"], action["state"]) for action in run["actions"]] == [
        ("flight", "succeeded"),
        ("hotel", "succeeded"),
    ]
    assert run["residue"] == []


def test_nothing_starts_until_every_step_that_is_known_has_been_approved(scene):
    run = post(scene, steps=steps(bookable(scene, "hold", undo="reversible"), bookable(scene, "a"), scene.tool("b")))
    _, first, second = run["actions"]

    scene.reviewer.approve(first)

    steadily(lambda: scene.destination.ledger == [], seconds=0.3)
    on(scene.reviewer, run, "decision", verdict="approve", digest=run["digest"], expect=409)
    scene.reviewer.reject(second)
    assert [action["effect"] for action in until(scene, run, "compensated")["actions"]] == ["none"] * 3
    assert scene.destination.ledger == []


def test_a_step_that_needs_a_result_is_asked_about_once_its_arguments_are_real(scene):
    plan = steps(bookable(scene, "flight"), scene.tool("email"))
    plan[1]["adapter"] = '{"booking": steps["flight"].result.id}'
    run = started(scene, plan)

    asked = eventually(lambda: get(scene, run)["actions"][1:])[0]

    assert (asked["state"], asked["arguments"]) == ("pending", {"booking": "effect-1"})
    scene.reviewer.reject(asked)
    until(scene, run, "compensated")
    assert paths(scene) == ["flight", "cancel_flight"]


def test_an_adapter_that_fails_unwinds_the_saga(scene):
    plan = steps(bookable(scene, "flight"), scene.tool("email"))
    plan[1]["adapter"] = '{"booking": steps.flight.result.missing}'

    run = until(scene, started(scene, plan), "compensated")

    assert "adapter" in run["message"]
    assert paths(scene) == ["flight", "cancel_flight"]


def test_a_dry_run_says_where_the_point_of_no_return_is_and_does_nothing(scene):
    timed = bookable(scene, "charge", point_of_no_return={"after": "90d"})
    plan = steps(timed, scene.tool("ship"), bookable(scene, "email"))

    outlook = scene.agent.call("POST", "/runs", json={"steps": plan, "dry_run": True}, expect=200)

    assert (outlook["point_of_no_return"], outlook["can_fail_after"]) == ("ship", ["email"])
    assert outlook["compensable_for_a_while"] == ["charge"]
    assert scene.agent.call("POST", "/runs?dry_run=true", json={"steps": plan}, expect=200) == outlook
    assert scene.agent.call("GET", "/actions")["actions"] == []
    assert post(scene, steps=plan)["point_of_no_return"] == "ship"


@pytest.mark.only("embedded")
def test_a_faulty_plan_is_refused_with_the_steps_name_and_nothing_is_stored(scene):
    schema = {"required": ["cents", "id"], "properties": {"cents": {"type": "integer"}, "id": {"type": "string"}}}
    tool = scene.tool(input_schema=schema, preconditions=[{"rule": "args.cents > 0"}, {"rule": "args.id != ''"}])
    good = {"id": "good", "tool": tool, "arguments": {"cents": 1, "id": "x"}}
    adapted = {"adapter": '{"id": steps.good.result.id}'}
    faults = [
        ({"adapter": '{"id": steps.last.result.id}'}, "won't have run"),
        ({"adapter": '{"id": steps.bad.result.id}'}, "won't have run"),
        ({"adapter": '{"id": steps.god.result.id}'}, "Did you mean good?"),
        ({"adapter": '{"id": steps.good.output}'}, "no `output`"),
        ({"adapter": '{"id": steps["go" + "od"].result.id}'}, "Name each step"),
        ({"adapter": "{"}, "Syntax error"),
        ({"adapter": "1 + 1"}, "map"),
        ({"arguments": {"cents": 1}}, "arguments.id is required"),
        ({"arguments": {"cents": "1"}} | adapted, "integer"),
        ({"arguments": {"cents": 0}} | adapted, "args.cents > 0"),
    ]
    for fault, cause in faults:
        problem = post(scene, steps=[good, good | {"id": "bad"} | fault, good | {"id": "last"}], expect=422)
        assert problem["step"] == "bad"
        assert cause in problem["detail"]
    assert "same id" in post(scene, steps=[good, good], expect=422)["detail"]
    assert post(scene, steps=[good | {"id": f"s{n}"} for n in range(201)], expect=422)["step"] == "s200"
    assert post(scene, steps=[good, {"id": "bad", "tool": "not_mine"}], expect=403)["step"] == "bad"
    assert scene.stack.rows("Run", agent__name=scene.agent.name) == []

    placeholder = good | {"id": "next", "arguments": {"cents": 1, "id": None}} | adapted
    assert post(scene, steps=[good, placeholder])["state"] == "running"


def test_the_same_key_gives_the_same_saga(scene):
    plan = steps(bookable(scene, "flight"))

    run = post(scene, key="k", steps=plan, expect=201)

    assert post(scene, key="k", steps=plan, expect=200)["id"] == run["id"]
    post(scene, key="k", expect=422)
    scene.stack.agent().call("GET", f"/runs/{run['id']}", expect=404)


def test_an_open_saga_commits_only_once_every_action_has_settled(scene):
    tool, run = bookable(scene, "flight"), post(scene)
    scene.destination.script(reply(after=(gate := Gate())))
    scene.approved(tool, run=run["id"])
    gate.wait_until_reached()

    assert on(scene.agent, run, "commit")["state"] == "running"

    scene.agent.propose(tool, {"late": True}, run=run["id"], expect=409)
    gate.release()
    waited = scene.agent.call("GET", f"/runs/{run['id']}", headers={"Prefer": "wait=30"})
    assert waited["state"] == "committed"
    on(scene.agent, run, "abort", expect=409)


@pytest.mark.parametrize(("answer", "state"), [("commit", "committed"), ("unwind", "compensated")])
def test_a_saga_left_idle_goes_to_a_person(scene, answer, state):
    tool, run = bookable(scene, "flight"), post(scene, idle_after="200ms")
    scene.outcome(tool, run=run["id"])

    eventually(lambda: (get(scene, run)["task"] or {}).get("kind") == "idle")
    eventually(
        lambda: (
            scene.reviewer.request(
                "POST", f"/runs/{run['id']}/resolution", json={"answer": answer, "note": "Gone."}
            ).is_success
        )
    )

    until(scene, run, state)
