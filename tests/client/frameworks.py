"""Each framework's agent, with its own scripted model. A turn is a list of (call id, arguments).

Each function runs the turns and gives the tool results that the model was shown. Without `work`, the tool is the
catalog's. The frameworks are imported late, since each takes a second or more.
"""

import asyncio


def scripted_langchain_model(name, turns):
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    calls = [[{"name": name, "id": id, "args": args} for id, args in turn] for turn in turns]
    return Model(messages=iter([*(AIMessage("", tool_calls=turn) for turn in calls), "Done."]))


def scripted_openai_model(name, turns):
    from agents.testing import ScriptedModel, assistant_message, function_call

    calls = [[function_call(name, args, call_id=id) for id, args in turn] for turn in turns]
    return ScriptedModel([*calls, [assistant_message("Done.")]])


def scripted_pydantic_model(name, turns, shown=None):
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
    from pydantic_ai.models.function import FunctionModel

    replies = iter([*([ToolCallPart(name, args, id) for id, args in turn] for turn in turns), [TextPart("Done.")]])

    def model(messages, info):
        if shown is not None:
            shown.extend(part.model_response_str() for part in messages[-1].parts if isinstance(part, ToolReturnPart))
        return ModelResponse(next(replies))

    return FunctionModel(model)


def langchain(client, name, work, turns, *, is_async=False):
    from langchain.agents import create_agent
    from langchain_core.tools import tool

    from lastcall_client.langchain import Gate, catalog_tools

    tools = [tool(name)(work)] if work else catalog_tools(client)
    agent = create_agent(scripted_langchain_model(name, turns), tools, middleware=[Gate(client)])
    asked = {"messages": ["Refund it."]}
    state = _run(client, agent.ainvoke(asked)) if is_async else agent.invoke(asked)
    return [message.text for message in state["messages"] if message.type == "tool"]


def langchain_async(*args):
    return langchain(*args, is_async=True)


def openai_agents(client, name, work, turns):
    from agents import Agent, Runner, function_tool

    from lastcall_client.openai_agents import catalog_tools, gate

    tools = gate([function_tool(work, name_override=name)], client) if work else catalog_tools(client)
    shown = []
    for turn in turns:  # within one run, the SDK itself refuses a call id that it has seen
        model = scripted_openai_model(name, [turn])
        _run(client, Runner.run(Agent("support", model=model, tools=tools), "Refund it."))
        shown += [item["output"] for item in model.last_call.input if item.get("type") == "function_call_output"]
    return shown


def pydantic_ai(client, name, work, turns):
    from pydantic_ai import Agent, Tool

    from lastcall_client.pydantic_ai import Gate, catalog_tools

    tools, shown = [Tool(work, name=name)] if work else catalog_tools(client), []
    agent = Agent(scripted_pydantic_model(name, turns, shown), tools=tools, capabilities=[Gate(client)])
    _run(client, agent.run("Refund it."))
    return shown


def _run(client, coroutine):
    async def run():
        async with client:
            return await coroutine

    return asyncio.run(run())


ALL = [langchain, langchain_async, openai_agents, pydantic_ai]
