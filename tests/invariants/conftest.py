from tests.actions.conftest import desk, racing_desk

__all__ = ["desk", "racing_desk"]
