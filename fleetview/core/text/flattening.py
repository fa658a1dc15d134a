"""Text reduced to the characters that can belong to a key, so that a key is found however it was wrapped or styled.

The flat form keeps printable ASCII. It drops white space, borders, colour sequences and backslashes, and it decodes
JSON's escapes. A secret is flattened in the same way as the text in which it is sought.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

# Each may be written as it is, or inside a JSON string, or inside a JSON string within another.
_COLOUR = r"(?:\x1b|\\{1,8}u001[bB])\[[0-9;:]*m"
_ESCAPED_SPACE = r"\\{1,8}[nrt]"
_ESCAPED_CODE = r"\\{1,8}u(?P<code>[0-9a-fA-F]{4})"

_KEPT_CHARACTER = r"[!-\[\]-{}~]"  # printable ASCII, without the space, the backslash and the bar
_DROPPED_BYTES = bytes(range(0x21)) + b"\\|\x7f"
_DROPPED_WITHIN_A_WORD = _DROPPED_BYTES.replace(b" ", b"").replace(b"\n", b"")

_RAW_COLOUR = re.compile(r"\x1b\[[0-9;:]*m")
_ESCAPE = re.compile(f"{_COLOUR}|(?P<space>{_ESCAPED_SPACE})|{_ESCAPED_CODE}")
_ESCAPE_OR_RUN = re.compile(rf"{_ESCAPE.pattern}|(?P<run>{_KEPT_CHARACTER}+)")


def without_escapes(text: str) -> str:
    """The text without colour sequences, and with JSON's escapes decoded. Any escaped white space is a row break."""
    if "\\" in text:
        return _ESCAPE.sub(_decoded, text)
    if "\x1b" in text:
        return _RAW_COLOUR.sub("", text)
    return text


def flatten(text: str) -> bytes:
    return _ascii(without_escapes(text)).translate(None, _DROPPED_BYTES)


def unbroken_stretches(text: str, shortest: int) -> list[bytes]:
    """The stretches between spaces that are long enough. One runs on over a row break, which stays in it as `\\n`."""
    rows = _ascii(without_escapes(text)).expandtabs(1).split(b"\n")
    joined = b"\n".join([row.strip(b" |\r") for row in rows]).translate(None, _DROPPED_WITHIN_A_WORD)
    return [stretch for stretch in joined.split(b" ") if len(stretch) >= shortest]


def _ascii(text: str) -> bytes:
    return text.encode("ascii", errors="ignore")


def _decoded(escape: re.Match[str]) -> str:
    if escape["code"]:
        return chr(int(escape["code"], 16))
    return "\n" if escape["space"] else ""


class Run(NamedTuple):
    """Characters that stand side by side both in a text and in its flat form."""

    flat_start: int
    flat_end: int
    start: int
    end: int


class FlatMap:
    """Where each character of the flat form stands in the text. It is slow to build, so it is built only to mask."""

    def __init__(self, text: str) -> None:
        self.runs = list(_runs_of(text))
        self._flat_starts = [run.flat_start for run in self.runs]

    def between(self, flat_start: int, flat_end: int) -> list[Run]:
        """The runs that make up a range of the flat form, cut to fit it."""
        first = bisect_right(self._flat_starts, flat_start) - 1
        last = bisect_right(self._flat_starts, flat_end - 1) - 1
        cut_runs = []
        for run in self.runs[first : last + 1]:
            before = max(flat_start - run.flat_start, 0)
            after = max(run.flat_end - flat_end, 0)
            cut_runs.append(Run(run.flat_start + before, run.flat_end - after, run.start + before, run.end - after))
        return cut_runs


def _runs_of(text: str) -> Iterator[Run]:
    position = 0
    for found in _ESCAPE_OR_RUN.finditer(text):
        if found["run"]:
            length = len(found["run"])
        elif found["code"]:
            length = len(_ascii(_decoded(found)).translate(None, _DROPPED_BYTES))
        else:
            length = 0
        if length:
            yield Run(position, position + length, found.start(), found.end())
            position += length
