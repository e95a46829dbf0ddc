import pytest


@pytest.fixture
def lab(db, tmp_path):
    from tests.trials.lab import Lab  # this file can load before Django is set up

    with Lab(tmp_path) as lab:
        yield lab
