from tests.sagas.conftest import office

__all__ = ["office"]
