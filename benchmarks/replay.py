"""Play recorded tool calls through a running Lastcall, and grade it against the destination's ledger.

Reads must run unattended. Writes must wait for approval. Every call must arrive exactly once, with its arguments
intact. Each task is a run, and all the tasks go forward together: each until its next write, and only when all are
waiting does the reviewer approve. A write that didn't wait has had that long to show.
"""

import argparse
import itertools
import json
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.harness import MODES, Agent, Destination, MissingBinary, Person, Request, Stack, reply

Json = dict[str, Any]
WRITES = ["cancel_", "exchange_", "modify_", "return_"]
SHOWN = 20


@dataclass
class Call:
    run: str
    tool: str
    arguments: Json
    is_write: bool
    action: Json | None = None
    refusal: str = ""
    approved_at: float | None = None

    @property
    def state(self) -> str:
        return self.action["state"] if self.action else "refused"


# The input


def read_functions(path: Path) -> list[Json]:
    try:
        functions = [entry.get("function", entry) for entry in json.loads(path.read_bytes())]
        return [
            {"description": "", **each, "name": each["name"], "parameters": each["parameters"]} for each in functions
        ]
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        sys.exit(f"{path} must be a JSON list of functions, each with a name and parameters: {error!r}")


def read_tasks(path: Path, writes: tuple[str, ...]) -> list[list[Call]]:
    def task(number: int, line: bytes) -> list[Call]:
        try:
            calls = [(call["name"], call["arguments"]) for call in json.loads(line)]
            return [Call(f"task-{number}", tool, arguments, tool.startswith(writes)) for tool, arguments in calls]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            sys.exit(f"{path}, line {number}, must be a JSON list of calls, each with a name and arguments: {error!r}")

    try:
        return [task(number, line) for number, line in enumerate(path.read_bytes().splitlines(), 1) if line.strip()]
    except OSError as error:
        sys.exit(f"{path} can't be read: {error.strerror}.")


def tools_for(functions: list[Json], writes: tuple[str, ...]) -> Iterator[Json]:
    """Every other tool that needs an id has it in the path, so that ids such as #W123 travel both ways."""
    in_path = itertools.cycle([True, False])
    for function in functions:
        name, schema = function["name"], function["parameters"]
        properties = schema.get("properties", {})
        texts = {field for field, rules in properties.items() if rules.get("type") == "string"}
        ids = [field for field in schema.get("required", ()) if field in texts and field.endswith("_id")]
        is_write = name.startswith(writes)
        yield {
            "name": name,
            "service": "destination",
            "description": function["description"],
            "input_schema": schema,
            "undo": "irreversible" if is_write else "read_only",
            "request": {
                # A query can't show whether a value that isn't text kept its type.
                "method": "GET" if texts == set(properties) and not is_write else "POST",
                "path": f"/{name}/{ids[0]}/{{{ids[0]}}}" if ids and next(in_path) else f"/{name}",
            },
        }


# Playing


def play(tasks: list[list[Call]], agent: Agent, reviewer: Person) -> None:
    def until_asked(calls: Iterator[Call]) -> Call | None:
        for call in calls:
            try:
                call.action = agent.propose(call.tool, call.arguments, run=call.run)
            except AssertionError as refusal:
                call.refusal = str(refusal)
                continue
            if call.state == "pending":
                return call
            call.action = agent.wait(call.action)
        return None

    remaining = [iter(task) for task in tasks]
    while waiting := list(filter(None, map(until_asked, remaining))):
        for call in waiting:
            call.approved_at = time.monotonic()
            reviewer.approve(call.action)
        for call in waiting:
            call.action = agent.wait(call.action)


# Grading


def as_call(request: Request) -> list[Any]:
    """The tool and the arguments, from nothing but what the destination received."""
    _, tool, *in_path = map(unquote, request.path.split("/"))
    return [tool, request.fields | dict([in_path] if in_path else [])]


def exactly(value: Any) -> str:
    """Python holds that 1, 1.0 and True are equal."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def fault_in(call: Call, ledger: list[Request]) -> str:
    if call.action is None:
        return f"was refused: {call.refusal}"
    if call.is_write != (call.approved_at is not None):
        return "didn't wait for approval" if call.is_write else "only reads, but waited for approval"
    if call.state != "succeeded":
        return f"is {call.state}. {call.action['message']}"
    request = ledger[call.action["result"]["entry"]]
    if call.approved_at is not None and request.received_at < call.approved_at:
        return "arrived before it was approved"
    if (arrived := exactly(as_call(request))) != exactly([call.tool, call.arguments]):
        return f"arrived as {arrived}"
    return ""


def faults(calls: list[Call], ledger: list[Request]) -> Iterator[str]:
    for call in calls:
        if fault := fault_in(call, ledger):
            yield f"{call.run}: {call.tool} {fault}"
    owners = Counter(call.action["result"]["entry"] for call in calls if call.action and call.state == "succeeded")
    for entry, request in enumerate(ledger):
        if owners[entry] != 1:
            yield f"Entry {entry} of the ledger belongs to {owners[entry]} calls: {exactly(as_call(request))}"
    runs = {(call.run, call.action["run"]) for call in calls if call.action}
    if not len(runs) == len({task for task, _ in runs}) == len({run for _, run in runs if run}):
        yield "The tasks didn't get one run each."


def replay(stack: Stack, tools: list[Json], tasks: list[list[Call]]) -> list[Request]:
    """Returns the destination's ledger. Each reply names its own entry there."""
    with Destination() as destination:
        destination.always(reply(body=lambda request: {"entry": destination.ledger.index(request)}))
        stack.apply({"services": [{"name": "destination", "url": destination.url}], "tools": tools})
        play(tasks, stack.agent(), stack.person())
        # Whatever was still on its way must be on the ledger before it is read.
        stack.stop()
        return destination.ledger


def summary(calls: list[Call], ledger: list[Request]) -> Iterator[str]:
    sound = Counter(call.is_write for call in calls if not fault_in(call, ledger))
    writes = [exactly([call.tool, call.arguments]) for call in calls if call.is_write]
    in_path = sum(request.path.count("/") > 1 for request in ledger)
    yield f"{sound[False]} of {len(calls) - len(writes)} reads ran unattended and arrived intact"
    yield f"{sound[True]} of {len(writes)} writes waited for approval, then arrived intact"
    yield f"{len(writes) - len(set(writes))} of those writes repeat an earlier one"
    yield f"{len(ledger)} requests reached the destination for {len(calls)} calls, {in_path} with an id in the path"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path, metavar="TOOLS", help="a JSON list of function definitions")
    parser.add_argument("calls", type=Path, metavar="CALLS", help="a line for each task: a list of {name, arguments}")
    parser.add_argument("--mode", nargs="+", choices=MODES, default=MODES, help="how Lastcall is run (default: both)")
    writes_help = f"how the names of the tools that write begin (default: {' '.join(WRITES)})"
    parser.add_argument("--writes", nargs="+", default=WRITES, metavar="PREFIX", help=writes_help)
    options = parser.parse_args()
    writes = tuple(options.writes)
    tools = list(tools_for(read_functions(options.tools), writes))

    failed = False
    for mode in options.mode:
        tasks = read_tasks(options.calls, writes)
        if not (calls := [call for task in tasks for call in task]):
            sys.exit(f"{options.calls} holds no calls.")
        with Stack(mode) as stack:
            ledger = replay(stack, tools, tasks)
        found = list(faults(calls, ledger))
        failed |= bool(found)
        verdict = f"FAILED, with {len(found)} faults:" if found else "Each call arrived exactly once."
        heading = f"{mode}: {len(tools)} tools, {len(calls)} calls, {sum(map(bool, tasks))} runs"
        print(heading, *summary(calls, ledger), verdict, *found[:SHOWN], sep="\n  ", flush=True)
    sys.exit(int(failed))


if __name__ == "__main__":
    try:
        main()
    except MissingBinary as missing:
        sys.exit(f"{missing} Or use --mode embedded.")
