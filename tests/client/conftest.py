import os

import pytest

from lastcall_client import Client
from tests.client.reviewer import Reviewer

# Whatever the developer has set, no framework may send traces anywhere. They read these when they are imported.
os.environ |= {"OPENAI_AGENTS_DISABLE_TRACING": "true", "OTEL_SDK_DISABLED": "true", "PYDANTIC_AI_NO_BANNER": "1"}
os.environ |= {f"{prefix}_TRACING{suffix}": "false" for prefix in ("LANGSMITH", "LANGCHAIN") for suffix in ("", "_V2")}


@pytest.fixture
def client(scene):
    with Client(scene.stack.url, scene.agent.token) as client:
        yield client


@pytest.fixture
def reviewer(scene):
    with Reviewer(scene) as reviewer:
        yield reviewer
