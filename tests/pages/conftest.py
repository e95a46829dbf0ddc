import pytest


@pytest.fixture
def agency(office):
    from tests.pages.agency import Agency

    return Agency(office)


@pytest.fixture
def site(agency, destination):
    from tests.pages.site import Site

    return Site(agency, destination)


@pytest.fixture
def open_inbox(scene, browser):
    """Opens the reviewer's inbox, narrowed to the scene's agent."""

    def open_inbox():
        page = browser.page(scene.stack, scene.reviewer)
        page.goto(f"/inbox/?agent={scene.agent.name}")
        return page

    return open_inbox
