"""The hashes that seals are made of. Changing anything here makes every stored trail fail to verify."""

import hashlib
import hmac
import struct
from collections.abc import Iterable

from core import exactjson
from core.audit.models import Seal
from core.audit.reading import Row
from core.keys import material

ENTRY = struct.Struct(">q16s")


def tags(rows: Iterable[Row], key: str) -> dict[int, bytes]:
    """A tag leaves out the id, so that an event that was moved can be told from one that was changed."""
    secret = material.derive(key, "events")
    return {row[0]: hashlib.blake2b(exactjson.encode(row[1:]), key=secret, digest_size=16).digest() for row in rows}


def packed(by_id: dict[int, bytes]) -> bytes:
    return b"".join(map(ENTRY.pack, by_id, by_id.values()))


def unpacked(seal: Seal) -> dict[int, bytes]:
    return dict(ENTRY.iter_unpack(seal.tags))


def mac(seal: Seal, previous: Seal | None, key: str) -> str:
    covered = [previous and previous.mac, seal.number, seal.at, seal.after, seal.through, seal.key_id, seal.tags]
    return hmac.new(material.derive(key, "seals"), exactjson.encode(covered), "sha256").hexdigest()
