from tests.actions.conftest import desk, racing_desk
from tests.pages.conftest import quick_passwords

__all__ = ["desk", "quick_passwords", "racing_desk"]
