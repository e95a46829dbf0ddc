import pytest

from tests.pages.conftest import office  # noqa: F401


@pytest.fixture
def post(office, settings):  # noqa: F811
    from tests.notices.post import Post  # this file can load before Django is set up

    with Post(office, settings) as post:
        yield post
