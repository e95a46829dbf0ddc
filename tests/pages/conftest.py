import pytest


@pytest.fixture
def agency(office):
    from tests.pages.agency import Agency

    return Agency(office)


@pytest.fixture
def site(agency, destination):
    from tests.pages.site import Site

    return Site(agency, destination)
