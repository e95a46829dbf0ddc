"""What a release stored opens whole in every later one, on both databases."""

import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.conftest import installed
from tests.harness import Postgres
from tests.harness.environment import clean_environment
from tests.harness.stack import CHECKOUT
from tests.releases.keep import FOLDER, KEY

RELEASES = sorted(path.parent.name for path in FOLDER.glob("*/as-it-was.json"))
assert RELEASES


@pytest.mark.parametrize("store", ["sqlite", "postgresql"])
@pytest.mark.parametrize("release", RELEASES)
def test_a_database_with_work_in_every_state_opens_whole_and_goes_on(release, store, tmp_path):
    env = {"DJANGO_SETTINGS_MODULE": "lastcall.settings", "LASTCALL_HOME": str(tmp_path), "LASTCALL_KEY": KEY}
    with ExitStack() as cleanup:
        if store == "postgresql":
            with installed():
                env["DATABASE_URL"] = cleanup.enter_context(Postgres(fsync=False)).url
        argv = [sys.executable, "-m", "tests.releases.opening", FOLDER / release]
        done = subprocess.run(argv, cwd=CHECKOUT, env=clean_environment() | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
