from concurrent.futures import ThreadPoolExecutor

from tests.sagas.travel import bookable, booked, on, paths, undone, until


def test_undo_previews_the_exact_calls_and_what_will_remain_then_does_just_that(scene):
    tools = [bookable(scene, "charge"), scene.tool("ship"), bookable(scene, "seat", undo="reversible")]
    charge, ship, _ = [scene.outcome(tool, run="chat") for tool in tools]
    waiting = scene.agent.propose(scene.tool("email"), run="chat")
    path = f"/runs/{charge['run']}"

    preview = scene.reviewer.call("GET", f"{path}/undo")

    assert [(call["tool"], call["arguments"]) for call in preview["calls"]] == [
        (scene.named("cancel_seat"), {"booking": "effect-3"}),
        (scene.named("cancel_charge"), {"booking": "effect-1"}),
    ]
    left = [(ship["id"], "remains"), (charge["id"], "trace")]
    assert [(entry["action"], entry["kind"]) for entry in preview["remains"]] == left
    assert preview["cancels"] == [waiting["id"]]

    run = until(scene, undone(scene, path), "compensated")
    assert paths(scene)[3:] == ["cancel_seat", "cancel_charge"]
    assert [(entry["action"], entry["kind"]) for entry in run["residue"]] == left[::-1]
    assert scene.agent.get(waiting)["state"] == "cancelled"
    scene.agent.propose(tools[0], run="chat", expect=409)


def test_one_action_can_be_undone_while_its_run_goes_on(scene):
    tool = bookable(scene, "charge")
    action = scene.outcome(tool, run="chat")

    until(scene, undone(scene, f"/actions/{action['id']}"), "compensated")

    after = scene.agent.get(action)
    assert (after["state"], after["effect"]) == ("succeeded", "compensated")
    assert "seen both" in after["residue"]
    assert scene.outcome(tool, run="chat")["state"] == "succeeded"
    assert paths(scene) == ["charge", "cancel_charge", "charge"]


def test_a_committed_saga_can_be_undone_but_not_one_step_of_one_under_way(scene):
    run = booked(scene, bookable(scene, "flight"))
    step = f"/actions/{scene.agent.call('GET', '/actions')['actions'][0]['id']}/undo"
    scene.reviewer.call("POST", step, json={"digest": scene.reviewer.call("GET", step)["digest"]}, expect=409)
    until(scene, on(scene.agent, run, "commit"), "committed")

    until(scene, undone(scene, f"/runs/{run['id']}"), "compensated")

    assert paths(scene) == ["flight", "cancel_flight"]


def test_undo_is_refused_to_agents_on_a_stale_preview_and_for_what_cannot_be_undone(scene):
    tool = bookable(scene, "charge")
    path = f"/runs/{scene.outcome(tool, {'n': 1}, run='chat')['run']}/undo"
    seen = {"digest": scene.reviewer.call("GET", path)["digest"]}
    scene.agent.call("GET", path, expect=403)
    scene.agent.call("POST", path, json=seen, expect=403)
    scene.outcome(tool, {"n": 2}, run="chat")
    scene.reviewer.call("POST", path, json=seen, expect=409)

    ship = f"/actions/{scene.outcome(scene.tool('ship'))['id']}/undo"
    problem = scene.reviewer.call("POST", ship, json={"digest": scene.reviewer.call("GET", ship)["digest"]}, expect=409)

    assert "can't be undone" in problem["detail"]
    assert paths(scene) == ["charge", "charge", "ship"]


def test_undos_that_race_compensate_once(scene):
    action = scene.outcome(bookable(scene, "charge"), run="chat")
    targets = [f"/actions/{action['id']}/undo", f"/runs/{action['run']}/undo"] * 3
    digests = {path: scene.reviewer.call("GET", path)["digest"] for path in targets}

    with ThreadPoolExecutor(6) as pool:
        replies = list(
            pool.map(lambda path: scene.reviewer.request("POST", path, json={"digest": digests[path]}), targets)
        )

    [won] = [reply.json() for reply in replies if reply.status_code != 409]
    until(scene, won, "compensated")
    assert paths(scene) == ["charge", "cancel_charge"]
