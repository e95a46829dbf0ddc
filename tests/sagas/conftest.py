import pytest
import time_machine
from django.utils import timezone


@pytest.fixture
def office(db, destination):
    from tests.sagas.office import Office  # this file can be loaded before Django is

    with time_machine.travel(timezone.now()) as clock:
        yield Office(destination, clock)
