"""Files, and a run's shared memory."""

import re
from typing import Any
from urllib.parse import quote

from lastcall_client.errors import LastcallError
from lastcall_client.steps import Api, Send, Steps


def upload(api: Api, content: bytes, media_type: str) -> Steps[str]:
    if not re.fullmatch(r"[!-~]+/[ -~]*[!-~]", media_type):
        raise LastcallError(f"Give the file's media type, such as text/csv, and not {media_type!r}.")
    stored = yield from api.send(Send("POST", "/artifacts", content, {"Content-Type": media_type}, hold=0))
    return str(stored["reference"])


def read_memory(api: Api, run: str) -> Steps[dict[str, Any]]:
    found = yield from api.ask("GET", _memory_of(run))
    return {name: held["value"] for name, held in found["memory"].items()}


def write_memory(api: Api, run: str, name: str, value: Any, contract: str) -> Steps[None]:
    yield from api.ask("POST", _memory_of(run), {"memory": {name: {"contract": contract, "value": value}}})


def _memory_of(run: str) -> str:
    return f"/runs/{quote(run, safe='')}/memory"
