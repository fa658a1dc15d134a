"""Where Claude Code's turns begin.

While it creates a transcript, a quick first reply can reach the file ahead of the prompt that it answers.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby

from fleetview.agents.claude.prompts import UserRowKind, batch_of, kind_of
from fleetview.agents.claude.rows import is_inline_subagent_row
from fleetview.agents.toolkit.decoder import rows_with
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.host.tail import Line, open_tail

_NEAR_THE_TOP = 256 << 10
_ANSWERED_COMMANDS = {
    (UserRowKind.SHELL_INPUT, UserRowKind.SHELL_PROMPT),
    (UserRowKind.COMMAND, UserRowKind.COMMAND_PROMPT),
}


def turn_openings(backwards: Iterable[Line]) -> Iterator[int]:
    """The first turn opens at the top of the file, so as to take in any such reply."""
    maybe_first = None
    for offset in _first_of_each_batch(_prompts(backwards)):
        if maybe_first is not None:
            yield maybe_first
        if offset < _NEAR_THE_TOP:
            maybe_first = offset
        else:
            yield offset
    if maybe_first is not None:
        yield 0


def _first_of_each_batch(backwards: Iterable[tuple[int, JsonObject]]) -> Iterator[int]:
    for batch, prompts in groupby(backwards, key=lambda prompt: batch_of(prompt[1])):
        offsets = (offset for offset, _ in prompts)
        if batch is None:
            yield from offsets
        else:
            yield min(offsets)


def _prompts(backwards: Iterable[Line]) -> Iterator[tuple[int, JsonObject]]:
    """Each prompt with its offset. For a command that the model answers, it is the row with the command."""
    kind_below = UserRowKind.SILENT
    without_results = (line for line in backwards if line.data and b'"tool_result"' not in line.data)
    for offset, row in rows_with(without_results, b'"user"'):
        if row.text("type") != "user" or is_inline_subagent_row(row):
            continue
        kind = kind_of(row, row.prose("message", "content"))
        if kind is UserRowKind.PROMPT or (kind, kind_below) in _ANSWERED_COMMANDS:
            yield offset, row
        kind_below = kind


def early_replies(path: str, start: int, end: int, prompted_at: float | None) -> list[JsonObject]:
    """The replies between two offsets that were made after a prompt, although they stand before it."""
    if prompted_at is None or end - start > _NEAR_THE_TOP:
        return []
    replies = []
    with open_tail(path) as tail:
        for line in tail.lines_from(start):
            if line.start >= end:
                break
            row = JsonObject.parse(line.data)
            if row.text("type") == "assistant" and (row.time("timestamp") or 0) >= prompted_at:
                replies.append(row)
    return replies
