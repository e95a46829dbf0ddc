"""Django isn't set up yet when this file is loaded, so the fixtures import what they need."""

import pytest


@pytest.fixture
def desk(db, destination, monkeypatch):
    from tests.actions.desk import Desk

    monkeypatch.setattr("catalog.connectors.oauth._kept", {})
    return Desk(destination)


@pytest.fixture
def line(db, monkeypatch):
    from tests.connectors.line import Line

    monkeypatch.setattr("catalog.connectors.oauth._kept", {})
    with Line() as line:
        yield line
