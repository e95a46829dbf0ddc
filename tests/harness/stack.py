"""A real Lastcall, in either mode, with a home and servers of its own."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
from http.cookiejar import CookieJar, DefaultCookiePolicy
from pathlib import Path

import httpx2
import yaml

from .clients import Agent, Person
from .control import Control
from .environment import clean_environment
from .polling import DEADLINE
from .ports import HOST, free_port
from .processes import Process
from .servers import Postgres, Redis

MODES = ("embedded", "production")
SESSION_COOKIE = "lastcall_session"
CHECKOUT = Path(__file__).resolve().parents[2]


def unique(stem):
    return f"{stem}{secrets.token_hex(4)}"


class Stack:
    """Use it as a context manager.

    `server`, `worker`, `postgres` and `redis` each have start, stop, restart, kill, freeze and thaw. The last three are
    None in embedded mode. `python` names an interpreter that has Lastcall installed, to run instead of this checkout.
    """

    def __init__(self, mode, *, workers=1, env=None, fsync=True, python=None):
        if mode not in MODES:
            raise ValueError(f"mode must be one of {MODES}")
        self.mode = mode
        self.port = free_port()
        self.url = f"http://{HOST}:{self.port}"
        self.server = self.worker = self.postgres = self.redis = self._control = None
        self._workers = workers
        self._fsync = fsync
        self._python = python or sys.executable
        self._extra_env = ({} if python else {"PYTHONPATH": str(CHECKOUT)}) | (env or {})

    def __enter__(self):
        with contextlib.ExitStack() as self._cleanup:
            self._prepare()
            self.start()
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *exception):
        self._cleanup.close()

    # Processes

    @property
    def sender(self):
        """The process that sends actions in this mode."""
        return self.worker or self.server

    def start(self):
        """Start whatever isn't running. The server migrates, so it goes before Lastcall's other processes."""
        for process in filter(None, [self.postgres, self.redis, self.server]):
            if not process.running:
                process.start()
        if not self._control.running:
            self._control.start()
        if self.worker:
            if not self.worker.running:
                self.worker.start(wait=False)
            self.worker.wait_until_ready()

    def stop(self):
        for process in filter(None, [self.worker, self.server]):
            process.stop()

    def kill(self):
        for process in filter(None, [self.worker, self.server]):
            process.kill()

    def restart(self):
        self.stop()
        self.start()

    def spawn(self, *argv, **options):
        """Start another long-running command, such as a second worker. It ends with the stack."""
        process = self._process(unique(f"{argv[0]}-"), *argv, **options)
        process.start()
        return process

    def rq_workers(self):
        """The process ids of the RQ workers under the supervisor."""
        return self.worker.children()

    def signal_rq_worker(self, pid, number=signal.SIGKILL):
        """Signal one RQ worker, leaving its supervisor to notice."""
        if pid not in self.rq_workers():
            raise ValueError(f"{pid} is not one of this stack's workers")
        os.kill(pid, number)

    def logs(self):
        return {process.log.stem: process.output() for process in self._processes}

    # Commands and rows

    def command(self, *argv, check=True):
        """Run a `lastcall` command in the control process. Returns a `CompletedProcess`."""
        argv = [str(part) for part in argv]
        return _checked(subprocess.CompletedProcess(argv, **self._control.ask("command", argv)), check)

    def cli(self, *argv, check=True, input="", env=None):
        """Run a `lastcall` command as an operator does, start-up and all."""
        argv = [self._python, "-m", "lastcall", *map(str, argv)]
        options = {"cwd": self.directory, "env": self.env | (env or {}), "timeout": 120}
        return _checked(subprocess.run(argv, input=input, capture_output=True, text=True, **options), check)

    def evaluate(self, code, **variables):
        """Run Python inside Lastcall, with every model in scope. Returns its last expression, by way of JSON."""
        return self._control.ask("evaluate", textwrap.dedent(code), variables)

    def rows(self, model, **filters):
        return self.evaluate(f"{model}.objects.filter(**filters).order_by('pk').values()", filters=filters)

    def apply(self, catalog, *options, check=True):
        """Run `catalog apply` on a dict, or on YAML text."""
        file = self.directory / f"{unique('catalog-')}.yaml"
        file.write_text(catalog if isinstance(catalog, str) else yaml.dump(catalog, Dumper=_Dumper, sort_keys=False))
        return self.command("catalog", "apply", file, *options, check=check)

    def agent(self, name=None, *, tools="*"):
        name = name or unique("agent-")
        return Agent(self.http, name, self.command("agent", "add", name, "--tools", tools).stdout.strip())

    def person(self, name=None, *, roles=("reviewer",), groups=(), password=None):
        name = name or unique("person-")
        self.command("user", "add", name, *(f"--role={r}" for r in roles), *(f"--group={g}" for g in groups))
        if password:
            code = "user = User.objects.get(username=name); user.set_password(password); user.save()"
            self.evaluate(code, name=name, password=password)
        return Person(self.http, name, self.command("user", "token", name).stdout.strip())

    def session(self, person):
        """A value for `SESSION_COOKIE` that signs them in. Passwords are slow to check, by design."""
        code = """
            from django.test import Client
            client = Client()
            client.force_login(User.objects.get(username=name))
            client.session.session_key
        """
        return self.evaluate(code, name=person.name)

    def _prepare(self):
        self.directory = Path(tempfile.mkdtemp(prefix=f"lastcall-{self.mode}-"))
        self._cleanup.callback(shutil.rmtree, self.directory, ignore_errors=True)
        self.home = self.directory / "home"
        self.env = clean_environment() | {"LASTCALL_HOME": str(self.home), "PYTHONUNBUFFERED": "1"}
        self.env |= {"LASTCALL_AGENT_RATE": "1000000", "LASTCALL_AGENT_PENDING": "100000"}  # load comes from one agent
        self._processes = []
        if self.mode == "production":
            self.postgres = self._cleanup.enter_context(Postgres(fsync=self._fsync))
            self.redis = self._cleanup.enter_context(Redis())
            self._processes += [self.postgres, self.redis]
            self.env |= {"DATABASE_URL": self.postgres.url, "REDIS_URL": self.redis.url}
        self.env |= self._extra_env

        self.http = self._cleanup.enter_context(_http_client(self.url))
        self.server = self._process("server", "serve", "--port", self.port, ready=self._server_answers)
        if self.mode == "production":
            self.worker = self._process("worker", "worker", "--processes", self._workers, ready=self._workers_listen)
        self._control = self._own(
            Control(self._python, log=self.directory / "control.log", cwd=self.directory, env=self.env)
        )

    def _process(self, name, *argv, **options):
        argv = [self._python, "-m", "lastcall", *argv]
        return self._own(Process(argv, log=self.directory / f"{name}.log", cwd=self.directory, env=self.env, **options))

    def _own(self, process):
        self._processes.append(process)
        # The data is about to be deleted, so there is nothing to shut down gracefully for.
        self._cleanup.callback(process.kill)
        return process

    def _server_answers(self):
        try:
            return self.http.get("/healthz", timeout=5).is_success
        except httpx2.TransportError:
            return False

    def _workers_listen(self):
        if not self.redis.running:
            return len(self.rq_workers()) >= self._workers
        with self.redis.connect() as redis:
            registered = {int(redis.hget(key, "pid") or 0) for key in redis.smembers("rq:workers")}
        return len(registered.intersection(self.rq_workers())) >= self._workers


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data):
        # A dict that a test uses twice should not turn into a YAML anchor.
        return True


def _http_client(url):
    return httpx2.Client(
        base_url=url,
        timeout=DEADLINE,
        trust_env=False,
        # Every caller shares this client, so it must not remember who signed in.
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        # Idle connections expire here well before they do in the server, or a request could race the close.
        limits=httpx2.Limits(max_connections=None, keepalive_expiry=2),
    )


def _checked(done, check):
    if check and done.returncode:
        raise AssertionError(f"{' '.join(done.args)} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done
