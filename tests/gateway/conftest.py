import pytest

from tests.gateway.wire import Wire


@pytest.fixture
def wire(scene):
    return Wire(scene.stack.url, scene.agent.token, scene.stack.http)
