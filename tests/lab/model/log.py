"""The stand-in model's record of its requests, which says what a CLI really did."""

from pathlib import Path
from typing import Literal

import msgspec

LOG_NAME = "requests.jsonl"


class Usage(msgspec.Struct, frozen=True):
    """The tokens that one request is billed. No count includes another."""

    input: int
    output: int
    cache_read: int
    cache_write: int = 0  # kept for five minutes
    cache_write_1h: int = 0


class Entry(msgspec.Struct, frozen=True):
    """A request is logged as `asked` when it arrives, and again when it is `answered` or the CLI has `abandoned` it."""

    event: Literal["asked", "answered", "abandoned"]
    at: float
    credential: str
    prompt: str = ""  # empty for the CLI's housekeeping, such as naming the conversation
    step: int = 0
    failure: str = ""
    usage: Usage | None = None


def append_entry(folder: Path, entry: Entry) -> None:
    with (folder / LOG_NAME).open("ab") as log:
        log.write(msgspec.json.encode(entry) + b"\n")


def read_entries(folder: Path, credential: str) -> list[Entry]:
    """The entries of one credential, without housekeeping."""
    return [entry for entry in _read_all(folder, credential) if entry.prompt]


def read_housekeeping(folder: Path, credential: str) -> list[Entry]:
    return [entry for entry in _read_all(folder, credential) if not entry.prompt]


def _read_all(folder: Path, credential: str) -> list[Entry]:
    whole_lines = (folder / LOG_NAME).read_bytes().rpartition(b"\n")[0]
    entries = msgspec.json.Decoder(Entry).decode_lines(whole_lines)
    return [entry for entry in entries if entry.credential == credential]
