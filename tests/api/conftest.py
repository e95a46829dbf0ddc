import pytest

from tests.harness import Scene


@pytest.fixture(scope="module")
def scene(stack):
    """One for each file, with the tools `pay`, which needs a person, and `look`, which doesn't."""
    with Scene(stack) as scene:
        schema = {"type": "object", "required": ["cents"], "properties": {"cents": {"type": "integer"}}}
        scene.pay = scene.tool("pay", input_schema=schema, preconditions=[{"rule": "args.cents > 0"}])
        scene.look = scene.tool("look", undo="read_only")
        yield scene
