"""Finding the programs that pip can't install."""

import os
import re
import shutil
from pathlib import Path

NODE_MODULES = Path(__file__).resolve().parents[1] / "node/node_modules"


class MissingBinary(Exception):
    """A program isn't installed. Tests skip on this, except in CI."""


def find(*names, package, also_in=()):
    search_path = os.pathsep.join([os.environ.get("PATH", os.defpath), *map(str, also_in)])
    for name in names:
        if found := shutil.which(name, path=search_path):
            return Path(found)
    raise MissingBinary(f"{names[0]} was not found. Install it; on Debian: apt-get install {package}")


def postgres_directory():
    # Debian keeps the server off PATH, in one directory for each major version.
    versions = Path("/usr/lib/postgresql").glob("*/bin")
    newest_first = sorted(versions, key=lambda path: [int(n) for n in re.findall(r"\d+", str(path))], reverse=True)
    return find("initdb", package="postgresql", also_in=newest_first).resolve().parent


def redis_server():
    return find("redis-server", package="redis-server")


def node():
    return find("node", package="nodejs npm")


def node_file(path):
    if not (NODE_MODULES / path).exists():
        raise MissingBinary(f"{path} was not found. Install it: make node-packages")
    return NODE_MODULES / path


def node_program(name):
    """A program from tests/node/package.json, as the words that run it."""
    return [str(node()), str(node_file(f".bin/{name}").resolve())]


def chromium():
    # The headless shell is the same engine without the browser's own pages, and starts in a fraction of the time.
    return find("chromium-headless-shell", "chromium", "chromium-browser", package="chromium-headless-shell")
