"""How far a reader has got in this host's ledger."""

import re
import secrets
from typing import NamedTuple

_FORM = re.compile(r"(\w{1,16})\.(\w{0,16})\.(\d{1,18})\.(\d{1,18})\.(\d{1,18})", re.ASCII)


class Position(NamedTuple):
    """It differs whenever a ledger has news."""

    ledger: str = ""
    fact: int = 0
    load: int = 0
    own_load: int = 0


class Cursor(NamedTuple):
    """`reader` marks what its holder writes, so that none of that is read back to it."""

    reader: str
    position: Position

    def __str__(self) -> str:
        return ".".join(map(str, (self.reader, *self.position)))


def new_cursor(ledger: str) -> Cursor:
    return Cursor(secrets.token_hex(4), Position(ledger))


def parse_cursor(text: str) -> Cursor | None:
    found = _FORM.fullmatch(text)
    if found is None:
        return None
    reader, ledger, fact, load, own_load = found.groups()
    return Cursor(reader, Position(ledger, int(fact), int(load), int(own_load)))
