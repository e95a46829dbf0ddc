"""Every adapter, in its real framework."""

import asyncio

import pytest

import lastcall_client as lc
from tests.client import frameworks

pytestmark = pytest.mark.only("embedded")


@pytest.fixture(params=frameworks.ALL)
def framework(request):
    return request.param


@pytest.fixture
def paid():
    return []


@pytest.fixture
def refund(paid):
    def refund(cents: int) -> dict:
        """Return money."""
        if cents == 404:
            raise lc.NothingHappened("No such order.")
        paid.append(cents)
        if cents == 13:
            raise TimeoutError("The bank hung up.")
        return {"receipt": f"r-{cents}"}

    return refund


@pytest.fixture
def converse(scene, client, framework, refund):
    """Each turn is a list of amounts. As some providers do, every turn uses the same call ids."""
    tool = scene.local_tool()

    def converse(*turns):
        script = [[(f"call_{n}", {"cents": cents}) for n, cents in enumerate(turn)] for turn in turns]
        return framework(client, tool, refund, script)

    return converse


def test_an_approved_call_runs_and_gives_its_result(scene, converse, reviewer, paid):
    reviewer.approves()

    [shown] = converse([900])

    assert "r-900" in shown
    assert (paid, [action["result"] for action in scene.actions()]) == ([900], [{"receipt": "r-900"}])


def test_the_model_reads_the_rejection_note(converse, reviewer, paid):
    reviewer.rejects("wrong customer")

    [shown] = converse([900])

    assert ("wrong customer" in shown, "did not run" in shown, paid) == (True, True, [])


def test_an_edit_is_what_runs_and_the_model_is_told(converse, reviewer, paid):
    reviewer.approves(arguments={"cents": 90})

    [shown] = converse([900])

    assert ("edited" in shown, '"cents": 90}' in shown, "r-90" in shown, paid) == (True, True, True, [90])


def test_an_exception_is_unknown_and_not_to_be_retried_unless_nothing_happened(scene, converse, reviewer, paid):
    reviewer.approves()

    doubt, refusal = converse([13], [404])

    assert ("Do not retry" in doubt, "No such order" in refusal, paid) == (True, True, [13])
    assert [action["state"] for action in scene.actions()] == ["unknown", "failed"]


def test_an_edit_that_the_tool_cannot_take_has_no_effect(scene, converse, reviewer, paid):
    reviewer.approves(arguments={"cents": "many"})

    [shown] = converse([900])

    assert ("had no effect" in shown, paid) == (True, [])


def approve_only_100(scene):
    return lambda action: scene.reviewer.decide(action, "approve" if action["arguments"]["cents"] == 100 else "reject")


def test_parallel_calls_wait_together_and_each_gets_its_own_answer(scene, converse, reviewer, paid):
    reviewer.answers(approve_only_100(scene), once_waiting=2)

    first, second = converse([200, 100])

    assert ("rejected" in first, "r-100" in second, paid) == (True, True, [100])


def test_a_reused_call_id_inherits_neither_approval_nor_result(scene, converse, reviewer, paid):
    reviewer.answers(approve_only_100(scene))

    first, second, third = converse([100], [200], [100])

    assert ("r-100" in first, "rejected" in second, "r-100" in third) == (True, True, True)
    assert (len(reviewer.asked), paid) == (3, [100, 100])


def test_the_catalogs_own_tools_are_sent_by_lastcall(scene, client, framework, reviewer):
    tool = scene.tool(input_schema={"type": "object", "properties": {"cents": {"type": "integer"}}})
    reviewer.approves()

    broken, sent = framework(client, tool, None, [[("a", {"cents": "many"})], [("b", {"cents": 9007199254740993})]])

    assert ("arguments.cents" in broken, "effect-1" in sent) == (True, True)
    assert [effect.json for effect in scene.destination.effects] == [{"cents": 9007199254740993}]


def test_a_tool_that_the_catalog_lacks_stops_the_run_with_a_link(scene, client, framework, refund, paid):
    with pytest.raises(Exception, match="Publish its draft: http"):
        framework(client, scene.named("refund"), refund, [[("a", {"cents": 1})]])

    [draft] = scene.stack.rows("Draft", tool__name=scene.named("refund"))
    assert (list(draft["source"]["input_schema"]["properties"]), paid) == (["cents"], [])


def test_a_skipped_tool_runs_without_lastcall(scene, client, refund, paid):
    from langchain.agents import create_agent
    from pydantic_ai import Agent

    from lastcall_client import langchain, pydantic_ai

    turns = [[("a", {"cents": 1})]]
    model = frameworks.scripted_langchain_model("refund", turns)
    create_agent(model, [refund], middleware=[langchain.Gate(client, skip=["refund"])]).invoke({"messages": ["Go."]})
    model = frameworks.scripted_pydantic_model("refund", turns)
    asyncio.run(Agent(model, tools=[refund], capabilities=[pydantic_ai.Gate(client, skip=["refund"])]).run("Go."))

    assert (paid, scene.actions()) == ([1, 1], [])


def test_an_openai_tool_that_overruns_its_own_limit_is_in_doubt(scene, client, reviewer):
    from agents import Agent, Runner, function_tool

    from lastcall_client.openai_agents import gate

    @function_tool(name_override=scene.local_tool(), timeout=0.001)
    async def refund():
        await asyncio.Event().wait()

    reviewer.approves()
    model = frameworks.scripted_openai_model(refund.name, [[("a", {})]])
    asyncio.run(Runner.run(Agent("support", model=model, tools=gate([refund], client)), "Go."))

    assert "Do not retry" in model.last_call.input[-1]["output"]
    assert [action["state"] for action in scene.actions()] == ["unknown"]


def test_an_edit_reaches_the_model_through_a_langchain_command(scene, client, reviewer):
    from langchain_core.messages import ToolMessage
    from langgraph.types import Command

    def refund(cents: int):
        """Return money."""
        return Command(update={"messages": [ToolMessage(f"r-{cents}", tool_call_id="a")]})

    reviewer.approves(arguments={"cents": 90})

    [shown] = frameworks.langchain(client, scene.local_tool(), refund, [[("a", {"cents": 900})]])

    assert ("edited" in shown, shown.endswith("r-90")) == (True, True)
