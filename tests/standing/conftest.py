from tests.pages.conftest import office, quick_passwords

__all__ = ["office", "quick_passwords"]
