"""Private PostgreSQL and Redis servers, started from the installed binaries."""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from . import binaries
from .environment import clean_environment
from .ports import HOST, free_port
from .processes import Process


def _unprivileged():
    """Popen's options for giving up root, as which PostgreSQL refuses to run."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class Server(Process):
    """Keeps its port and its files across `stop`, `kill` and `restart`. `close` removes them."""

    def __init__(self, name, argv, **options):
        # Not under the caller's directory, which the unprivileged user may be unable to enter.
        self.directory = Path(tempfile.mkdtemp(prefix=f"lastcall-{name}-"))
        if owner := _unprivileged():
            os.chown(self.directory, owner["user"], owner["group"])
        options |= {"cwd": self.directory, "env": clean_environment(), **owner}
        super().__init__(argv, log=self.directory / f"{name}.log", ready=self.answers, **options)

    def answers(self):
        raise NotImplementedError

    def close(self):
        self.stop()
        shutil.rmtree(self.directory, ignore_errors=True)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *exception):
        self.close()


class Postgres(Server):
    def __init__(self, *, fsync=True):
        self._binaries = binaries.postgres_directory()
        self._password = secrets.token_hex(16)
        self.port = free_port()
        self.url = f"postgresql://lastcall:{self._password}@{HOST}:{self.port}/postgres"
        settings = {
            "listen_addresses": HOST,
            "port": self.port,
            "unix_socket_directories": "",
            "fsync": "on" if fsync else "off",
            # The default leaves files in /dev/shm after a kill.
            "dynamic_shared_memory_type": "mmap",
        }
        argv = [self._binaries / "postgres", "-D", "data", *(f"--{name}={value}" for name, value in settings.items())]
        # SIGINT is the fast shutdown; SIGTERM would wait for every client to leave.
        super().__init__("postgres", argv, stop_signal=signal.SIGINT)

    def start(self, *, wait=True):
        if not (self.directory / "data").exists():
            self._create_cluster()
        super().start(wait=wait)

    def connect(self):
        return psycopg.connect(self.url, autocommit=True, connect_timeout=5)

    def answers(self):
        try:
            self.connect().close()
        except psycopg.OperationalError:
            return False
        return True

    def _create_cluster(self):
        password_file = self.directory / "password"
        password_file.write_text(self._password)
        password_file.chmod(0o644)
        argv = [self._binaries / "initdb", "--pgdata=data", "--encoding=UTF8", "--locale=C", "--no-sync"]
        argv += ["--username=lastcall", "--auth=scram-sha-256", "--pwfile=password"]
        done = subprocess.run(argv, capture_output=True, text=True, timeout=120, **self._popen_options)
        if done.returncode:
            raise RuntimeError(f"initdb failed:\n{done.stdout}{done.stderr}")


class Redis(Server):
    """Keeps nothing on disk, so a restart empties it."""

    def __init__(self):
        self.port = free_port()
        self.url = f"redis://{HOST}:{self.port}/0"
        argv = [binaries.redis_server(), "--bind", HOST, "--port", self.port, "--save", "", "--appendonly", "no"]
        super().__init__("redis", argv)

    def connect(self):
        return redis.Redis(HOST, self.port, socket_timeout=5, retry=Retry(NoBackoff(), 0))

    def answers(self):
        try:
            with self.connect() as connection:
                return connection.ping()
        except redis.RedisError:
            return False

    def flush(self):
        with self.connect() as connection:
            connection.flushall()
