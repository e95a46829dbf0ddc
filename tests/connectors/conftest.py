import pytest


@pytest.fixture(autouse=True)
def no_kept_tokens(monkeypatch):
    monkeypatch.setattr("catalog.connectors.oauth._kept", {})


@pytest.fixture
def line(db):
    from tests.connectors.line import Line  # this file can load before Django is set up

    with Line() as line:
        yield line
