import pytest


@pytest.fixture
def desk(db, destination):
    from tests.actions.desk import Desk  # this file can be loaded before Django is

    return Desk(destination)


@pytest.fixture
def racing_desk(transactional_db, desk):
    """Its changes are committed, so other threads see them."""
    return desk
