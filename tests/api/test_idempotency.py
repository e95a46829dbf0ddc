"""One key is one action."""

from concurrent.futures import ThreadPoolExecutor


def test_a_proposal_sent_again_and_at_once_is_one_action(scene):
    def post(_):
        body = {"tool": scene.pay, "arguments": {"cents": 1}}
        return agent.request("POST", "/actions", json=body, headers={"Idempotency-Key": "lost"})

    agent = scene.agent
    with ThreadPoolExecutor(6) as pool:
        responses = list(pool.map(post, range(6)))
    [action_id] = {response.json()["id"] for response in responses}
    scene.reviewer.approve(action_id)
    done = agent.wait(action_id)

    assert sorted(response.status_code for response in responses) == [200] * 5 + [201]
    assert post(0).json() == done
    assert [write.json for write in scene.destination.writes] == [{"cents": 1}]


def test_a_replay_may_be_spelled_differently(scene):
    first = scene.agent.propose(scene.pay, {"cents": 2, "to": "a"}, key="spelled")

    again = scene.agent.propose(scene.pay, '{"to": "a", "cents": 2.0}', key='"spelled"', reason="Again.", expect=200)

    assert again == first


def test_a_key_cannot_be_used_for_another_request(scene):
    arguments = '{"cents": 3, "rate": 0.123456789012345678901234567891}'
    first = scene.agent.propose(scene.pay, arguments, key="used")

    for tool, other, fields in [
        (scene.pay, arguments.replace("891", "892"), {}),
        (scene.look, arguments, {}),
        (scene.pay, arguments, {"run": "another"}),
    ]:
        refusal = scene.agent.propose(tool, other, key="used", expect=422, **fields)
        assert (refusal["field"], refusal["id"]) == ("Idempotency-Key", first["id"])
