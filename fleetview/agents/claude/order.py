"""Where Claude Code's turns begin.

While it creates a transcript, a quick first reply can reach the file ahead of the prompt that it answers.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby, takewhile

from fleetview.agents.claude.prompts import Voice, batch_of, voice_of
from fleetview.agents.toolkit.decoder import rows_with
from fleetview.agents.toolkit.fields import Fields
from fleetview.host.tail import Line, open_tail

_NEAR_THE_TOP = 256 << 10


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


def _first_of_each_batch(backwards: Iterable[tuple[int, Fields]]) -> Iterator[int]:
    for batch, prompts in groupby(backwards, lambda prompt: batch_of(prompt[1])):
        offsets = (offset for offset, _ in prompts)
        yield from offsets if batch is None else [min(offsets)]


def _prompts(backwards: Iterable[Line]) -> Iterator[tuple[int, Fields]]:
    wanted = Voice.PROMPT
    without_results = (line for line in backwards if line.data and b'"tool_result"' not in line.data)
    for offset, row in rows_with(without_results, b'"user"'):
        if row.text("type") != "user" or (row.flag("isSidechain") and "agentId" not in row):
            continue
        voice = voice_of(row, row.prose("message", "content"))
        if voice in (Voice.PROMPT, wanted):
            yield offset, row
        wanted = Voice.SHELL_INPUT if voice is Voice.SHELL_PROMPT else Voice.PROMPT


def early_replies(path: str, start: int, end: int, prompted_at: float | None) -> list[Fields]:
    """The replies between two offsets that were made after a prompt, although they stand before it."""
    if prompted_at is None or end - start > _NEAR_THE_TOP:
        return []
    with open_tail(path) as tail:
        rows = [Fields.parse(line.data) for line in takewhile(lambda line: line.start < end, tail.lines_from(start))]
    return [row for row in rows if row.text("type") == "assistant" and (row.time("timestamp") or 0) >= prompted_at]
