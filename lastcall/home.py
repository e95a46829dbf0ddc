"""The folder that holds an installation's key and, in embedded mode, its database."""

import os
import secrets
from pathlib import Path

from filelock import FileLock

DEFAULT_ADDRESS = "http://127.0.0.1:8000"


def locate() -> Path:
    home = Path(os.environ.get("LASTCALL_HOME") or "~/.lastcall").expanduser().resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def lock(home: Path) -> FileLock:
    """Held while the home is being prepared, as several commands may start at once."""
    return FileLock(home / ".lock")


def private_file(path: Path) -> Path:
    # Opening and closing a database that this process has open would drop SQLite's locks on it.
    if not path.exists():
        path.touch(mode=0o600)
    return path


def key(home: Path) -> str:
    """The key that signs sessions and encrypts credentials, made on first use."""
    with lock(home):
        path = private_file(home / "key")
        if not path.read_text().strip():
            with path.open("w") as file:
                file.write(secrets.token_urlsafe(48))
                file.flush()
                os.fsync(file.fileno())
        return path.read_text().strip()


def address(home: Path) -> str:
    """Where the server last listened, so that other commands print links that work."""
    path = home / "address"
    return path.read_text().strip() if path.exists() else DEFAULT_ADDRESS


def remember_address(home: Path, url: str) -> None:
    (home / "address").write_text(url)
