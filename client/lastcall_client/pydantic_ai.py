"""For Pydantic AI."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from pydantic import ValidationError
from pydantic_ai import RunContext, Tool, ToolDefinition, ToolReturn
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ToolCallPart

from lastcall_client import exact
from lastcall_client.answers import answer, sent_by_lastcall
from lastcall_client.client import Client
from lastcall_client.errors import LastcallError, NothingHappened
from lastcall_client.permits import Local


@dataclass
class Gate(AbstractCapability[Any]):
    """Gates every tool but those in `skip`."""

    client: Client = field(default_factory=Client)
    _: KW_ONLY
    skip: Collection[str] = ()

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        if tool_def.name in frozenset(self.skip):
            return await handler(args)
        assert ctx.tool_manager
        assert ctx.tool_manager.tools
        validator = ctx.tool_manager.tools[call.tool_name].args_validator

        async def run(approved: dict[str, Any]) -> Any:
            try:
                validated = validator.validate_json(exact.dumps(approved), context=ctx.validation_context)
            except ValidationError as error:
                raise NothingHappened(str(error)) from error
            return await handler(validated)

        local = Local(run, True, lambda: (tool_def.description or "", tool_def.parameters_json_schema), _result_of)
        told = await self.client.driver.arun(answer(self.client, tool_def.name, call.args_as_json_str(), local))
        if told.is_error:
            raise ToolFailed(told.text)  # ModelRetry would tell the model to try again
        return told.output


def catalog_tools(client: Client | None = None) -> list[Tool[Any]]:
    """The tools that Lastcall sends itself. They need a `Gate`, as the agent's own do."""

    def ungated(**arguments: Any) -> None:
        raise LastcallError("A tool from the catalog can be called only through a Gate.")

    offered = sent_by_lastcall(client or Client())
    return [Tool.from_schema(ungated, tool.name, tool.description, tool.input_schema) for tool in offered]


def _result_of(output: Any) -> Any:
    return exact.understood(output.return_value if isinstance(output, ToolReturn) else output)
