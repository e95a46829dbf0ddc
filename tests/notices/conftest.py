import pytest


@pytest.fixture
def post(office, settings):
    from tests.notices.post import Post  # this file can load before Django is set up

    with Post(office, settings) as post:
        yield post
