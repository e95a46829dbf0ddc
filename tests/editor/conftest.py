import pytest


@pytest.fixture
def studio(db):
    from tests.editor.studio import Studio  # this file can load before Django is set up

    return Studio()
