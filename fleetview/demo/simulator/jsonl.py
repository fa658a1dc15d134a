"""What both CLIs' records are made of: rows of JSON, times and ids."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

Row = dict[str, Any]

_REPLAYED_BYTES = 256 << 10


def credential_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).absolute()


def line_of(row: Mapping[str, object]) -> bytes:
    return json.dumps(row, ensure_ascii=False, separators=(",", ":")).encode(errors="replace") + b"\n"


def last_rows(path: Path) -> Iterator[Row]:
    """Enough of a conversation to fill a screen."""
    with path.open("rb") as file:
        start = max(0, path.stat().st_size - _REPLAYED_BYTES)
        if start:
            file.seek(start)
            file.readline()  # It is only the end of a row.
        yield from (json.loads(line) for line in file if line.endswith(b"\n"))


def timestamp(at: float) -> str:
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(at))}.{int(at % 1 * 1000):03}Z"


def random_id(prefix: str) -> str:
    return prefix + os.urandom(12).hex()


def new_uuid(at: float | None = None) -> str:
    """Version 4, or with a time version 7."""
    noise = os.urandom(16).hex()
    head = noise[:12] if at is None else f"{int(at * 1000):012x}"
    version = 4 if at is None else 7
    return f"{head[:8]}-{head[8:]}-{version}{noise[13:16]}-a{noise[17:20]}-{noise[20:]}"
