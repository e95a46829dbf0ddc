"""The folder that holds an installation's key and, in embedded mode, its database."""

import os
import tempfile
from pathlib import Path

from filelock import FileLock

from core.keys import material

DATABASE = "lastcall.sqlite3"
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


def key_file(home: Path) -> Path:
    """Where the keys are, one to a line and newest first. The first is made on first use."""
    path = home / "key"
    with lock(home):
        if not path.exists():
            _write_keys(path, [material.new()])
    return path


def add_key(home: Path) -> None:
    """Earlier keys stay, because a backup from before the rotation needs them."""
    path = key_file(home)
    with lock(home):
        _write_keys(path.resolve(), [material.new(), *material.parse(path.read_text())])


def _write_keys(path: Path, keys: list[str]) -> None:
    """Whole or not at all, for the owner alone, and on the disk before anything is encrypted with it."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=".key-", delete=False) as file:
        file.writelines(f"{key}\n" for key in keys)
        file.flush()
        os.fsync(file.fileno())
    os.replace(file.name, path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def address(home: Path) -> str:
    """Where the server last listened, so that other commands print links that work."""
    path = home / "address"
    return path.read_text().strip() if path.exists() else DEFAULT_ADDRESS


def remember_address(home: Path, url: str) -> None:
    (home / "address").write_text(url)
