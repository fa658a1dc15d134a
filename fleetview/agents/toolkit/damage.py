"""What can be saved from a damaged line of JSON.

A writer that is killed, or runs out of disk, leaves a torn row with no newline. The next row that anyone appends is
glued to it. That row is whole, and the beginning of the torn one often shows what kind of row it was.
"""

import json
import re
from collections.abc import Collection, Iterator

from fleetview.agents.toolkit.json_object import JsonObject

REMNANT_BYTES = 4096  # how much of a damaged row is looked at
CUT = "…"  # ends a string of which only the beginning is left

# In reversed text, a quote that is escaped is followed by an odd number of backslashes.
# For `(?!)`, see `guard_possessive_groups` in `core/screen/patterns.py`.
_REVERSED_TOKEN = re.compile(rb'"(?:[^"]++|"\\(?:\\\\)*+(?!\\)|(?!))*+"|[{}]')
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+(?P<closing_quote>")?|[{}\[\],]')
_CLOSERS = {"{": "}", "[": "]"}
_BEFORE_A_NESTED_VALUE = (b":", b"[", b",")
_LONGEST_TORN_TOKEN = len(r"\ud83d\ude00")


def split_glued(line: bytes, row_keys: Collection[str]) -> tuple[bytes, list[tuple[int, JsonObject]]]:
    """The damaged beginning of a line, and the whole rows that follow it, each with its index in the line.

    A row that is torn just after an object inside it also ends in a whole object. So where an object could be an
    inner one, it counts as a row only if it has all of `row_keys`.
    """
    rows: list[tuple[int, JsonObject]] = []
    end = len(line)
    for start in _object_starts_from_the_end(line):
        row = JsonObject.parse(line[start:end])
        may_be_nested = line[max(0, start - 8) : start].rstrip().endswith(_BEFORE_A_NESTED_VALUE)
        if not row or (may_be_nested and not all(key in row for key in row_keys)):
            break
        rows.append((start, row))
        end = start
    return line[:end].strip(), rows[::-1]


def _object_starts_from_the_end(line: bytes) -> Iterator[int]:
    if not line.rstrip().endswith(b"}"):
        return
    depth = 0
    for token in _REVERSED_TOKEN.finditer(line[::-1]):
        if token[0] == b"}":
            depth += 1
        elif token[0] == b"{":
            depth -= 1
            if depth == 0:
                yield len(line) - token.end()


def remnant_of(damaged: bytes) -> JsonObject:
    """The fields at the beginning of a torn row. Empty if the bytes are anything but the beginning of a single row."""
    text = damaged.decode(errors="replace")
    if not _is_only_cut_short(text):
        return JsonObject()
    return _completed(text[:REMNANT_BYTES])


def _is_only_cut_short(text: str) -> bool:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        if error.pos >= len(text) or error.msg.startswith("Unterminated string"):
            return True
        is_in_a_token = error.msg.startswith(("Expecting value", "Invalid \\u"))
        return is_in_a_token and len(text) - error.pos < _LONGEST_TORN_TOKEN
    except (ValueError, RecursionError):
        return False
    return False


def _completed(text: str) -> JsonObject:
    """Close whatever is open. If the last member cannot be closed, leave it out."""
    closers = ""
    without_last_member = ""
    for token in _TOKEN.finditer(text):
        symbol = token[0]
        if symbol in _CLOSERS:
            closers = _CLOSERS[symbol] + closers
            without_last_member = text[: token.end()] + closers
        elif symbol in ("}", "]"):
            closers = closers[1:]
        elif symbol == ",":
            without_last_member = text[: token.start()] + closers
        elif not token["closing_quote"]:
            closers = f'{CUT}"{closers}'
    return JsonObject.parse(text + closers) or JsonObject.parse(without_last_member)
