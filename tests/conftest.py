"""Fixtures. Most tests need only `scene`, and run once in each mode:

def test_an_approved_charge_is_sent(scene):
    action = scene.agent.propose(scene.tool("charge"), {"cents": 500})
    scene.reviewer.approve(action)
    assert scene.agent.wait(action)["state"] == "succeeded"
    assert [effect.json for effect in scene.destination.effects] == [{"cents": 500}]

Tests marked `django_db` run in this process, on SQLite, and again on PostgreSQL under `--database=postgresql`.
"""

import contextlib
import gc
import os
import subprocess
import sys
import tempfile

import django
import hypothesis
import pytest
from django.conf import settings
from django.db import connection
from django.test import override_settings
from django.utils import timezone
from hypothesis.internal.conjecture import providers

from lastcall import schema
from tests.clock import steady_clock
from tests.harness import MODES, Destination, MissingBinary, Postgres, Scene, Stack
from tests.harness.environment import clean_environment, is_ambient
from tests.harness.stack import CHECKOUT
from tests.harness.trail import unguarded

STACK_ENV = {"LASTCALL_SECRET_TEST": "secret-from-the-environment"}
IN_PROCESS_POSTGRES = pytest.StashKey[Postgres | MissingBinary]()

# The same examples in every run, and no limit that a busy machine could miss.
hypothesis.settings.register_profile(
    "steady", derandomize=True, database=None, deadline=None, suppress_health_check=list(hypothesis.HealthCheck)
)
hypothesis.settings.load_profile("steady")


@contextlib.contextmanager
def installed():
    """Skip when a program is missing, except in CI, where that would hide the tests that need it."""
    try:
        yield
    except MissingBinary as missing:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(str(missing))


# Django in this process


def pytest_addoption(parser):
    parser.addoption(
        "--database",
        choices=["sqlite", "postgresql"],
        default="sqlite",
        help="The in-process database. With postgresql, only the tests that use it are run.",
    )


def pytest_configure(config):
    # The settings read the environment on import. They are loaded here, and not by pytest-django, so that it is clean.
    if settings.configured:
        raise pytest.UsageError("Unset DJANGO_SETTINGS_MODULE: the tests load settings that can't reach your data.")
    for name in list(filter(is_ambient, os.environ)):
        del os.environ[name]
    home = tempfile.TemporaryDirectory(prefix="lastcall-home-")
    config.add_cleanup(home.cleanup)
    os.environ["LASTCALL_HOME"] = home.name

    if config.getoption("database") == "postgresql":
        try:
            postgres = config.stash[IN_PROCESS_POSTGRES] = Postgres(fsync=False)
        except MissingBinary as missing:
            config.stash[IN_PROCESS_POSTGRES] = missing
        else:
            config.add_cleanup(postgres.close)
            os.environ["DATABASE_URL"] = postgres.url

    # Left set, it would make pytest-django load the settings too early in xdist's workers.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DJANGO_SETTINGS_MODULE", "lastcall.settings")
        django.setup()


@pytest.fixture(scope="session")
def django_db_setup(pytestconfig, django_db_blocker):
    """The home and the server are this process's own, so the tests use the database that Lastcall itself would make."""
    if postgres := pytestconfig.stash.get(IN_PROCESS_POSTGRES, None):
        with installed():
            if isinstance(postgres, MissingBinary):
                raise postgres
            postgres.start()
    with django_db_blocker.unblock():
        schema.update()


@pytest.fixture(scope="session", autouse=True)
def flushable_audit_trail():
    """Django empties the tables after a test that commits, which the audit trail's triggers would refuse."""
    operations = type(connection.ops)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(operations, "execute_sql_flush", unguarded()(operations.execute_sql_flush))
        yield


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    def wanted(item):
        if config.getoption("database") == "postgresql":
            uses_it = item.get_closest_marker("django_db") or {"db", "transactional_db"} & set(item.fixturenames)
            return uses_it and "browser" not in item.fixturenames
        only = item.get_closest_marker("only")
        return only is None or "mode" not in item.fixturenames or item.callspec.params["mode"] in only.args

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = sorted(filter(wanted, items), key=lambda item: not item.get_closest_marker("slow"))


def pytest_collection_finish():
    # Or each full collection of garbage walks everything that the tests have imported.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def quick_passwords():
    with override_settings(PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"]):
        yield


@pytest.fixture(scope="session", autouse=True)
def the_same_examples_every_time():
    """Hypothesis also draws on constants in the loaded modules, and those depend on the tests that ran before."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(providers, "_get_local_constants", lambda: providers._local_constants)
        yield


@pytest.fixture
def desk(db, destination):
    """The engine, a step at a time, with real calls to `destination`."""
    from tests.desk import Desk  # this file loads before Django is set up

    with steady_clock(timezone.now()) as clock:
        yield Desk(destination, clock)


@pytest.fixture
def racing_desk(transactional_db, desk):
    """Its changes are committed, so other threads see them."""
    return desk


@pytest.fixture
def office(db):
    """The pages, with a small catalog and a reviewer who is signed in. Nothing is sent."""
    from tests.pages.office import Office

    return Office()


@pytest.fixture
def channels_read_once(monkeypatch):
    """For counting queries: Lastcall otherwise asks again, every so often, whether there is a notice channel."""
    from approvals.notices import outbox

    monkeypatch.setattr(outbox, "known", outbox.Listeners())
    monkeypatch.setattr(outbox, "FRESH_FOR", 3600)


# A running Lastcall


@pytest.fixture(scope="session", params=MODES)
def mode(request):
    return request.param


@pytest.fixture(scope="session")
def shared_stacks():
    """Outlives `mode`, which pytest tears down whenever the next test is in the other one."""
    stacks = {}
    with contextlib.ExitStack() as cleanup:

        def shared(name, mode, **options):
            if (name, mode) not in stacks:
                with installed():
                    stacks[name, mode] = cleanup.enter_context(Stack(mode, fsync=False, **options))
            return stacks[name, mode]

        yield shared


@pytest.fixture(scope="session")
def stack(shared_stacks, mode):
    """Shared with other tests: don't stop it, and expect to see their rows."""
    return shared_stacks("steady", mode, workers=2, env=STACK_ENV)


@pytest.fixture
def breakable_stack(shared_stacks, mode):
    """Shared by the tests that stop or kill its processes. Each test finds it running."""
    stack = shared_stacks("breakable", mode, env=STACK_ENV)
    stack.start()
    return stack


@pytest.fixture
def private_stack(request, mode):
    """This test's own. It takes seconds to start. `@pytest.mark.stack(...)` sets its options."""
    marker = request.node.get_closest_marker("stack")
    options = {"fsync": False, **(marker.kwargs if marker else {})}
    options["env"] = STACK_ENV | options.get("env", {})
    with installed(), Stack(mode, **options) as stack:
        yield stack


@pytest.fixture
def scene(stack):
    with Scene(stack) as scene:
        yield scene


@pytest.fixture
def breakable_scene(breakable_stack):
    with Scene(breakable_stack) as scene:
        yield scene


@pytest.fixture
def private_scene(private_stack):
    with Scene(private_stack) as scene:
        yield scene


@pytest.fixture
def lastcall(tmp_path):
    """Runs the command, start-up and all, with `tmp_path / "home"` for a home."""

    def run(*argv, input="", **env):
        env = clean_environment() | {"LASTCALL_HOME": str(tmp_path / "home"), "PYTHONPATH": str(CHECKOUT)} | env
        argv = [sys.executable, "-m", "lastcall", *argv]
        return subprocess.run(
            argv, input=input, env=env, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=120
        )

    return run


@pytest.fixture
def destination():
    """One that no service points at yet."""
    with Destination() as destination:
        yield destination


@pytest.fixture
def browser():
    # One for each test: while Playwright is open, the ORM and asyncio.run() refuse to work in this thread.
    from tests.harness.browser import Browser

    with installed(), Browser() as browser:
        yield browser


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Fail on the browser's errors, and show what Lastcall logged during a test that failed."""
    fixtures = getattr(item, "funcargs", {})
    stacks = [value for value in fixtures.values() if isinstance(value, Stack)]
    logged_before = [stack.logs() for stack in stacks]
    browser = fixtures.get("browser")
    try:
        result = yield
        if browser and browser.errors():
            pytest.fail("The browser reported errors.", pytrace=False)
    except BaseException:
        if browser and (errors := browser.errors()):
            item.add_report_section("call", "browser", "\n".join(errors))
        for stack, before in zip(stacks, logged_before, strict=True):
            for name, log in stack.logs().items():
                item.add_report_section("call", name, log.removeprefix(before.get(name, ""))[-20_000:])
        raise
    return result
