"""Explains why words that are on the screen did not decide."""

import re
from collections.abc import Iterator

from fleetview.core.model.enums import Activity
from fleetview.core.model.parsed_screen import NearMiss, ParsedScreen
from fleetview.core.screen.matching import veto
from fleetview.core.screen.notices import FinalNotice
from fleetview.core.screen.patterns import squeeze
from fleetview.core.screen.rules import Region, Rule, Rulebook
from fleetview.core.screen.structure import SPEECH, Block
from fleetview.core.screen.wrapping import without_borders

_PLACES = {
    Region.PROMPT: "a prompt",
    Region.COMMAND: "a command",
    Region.ANSWER: "an answer",
    Region.TOOL: "a tool call",
    Region.OUTPUT: "a tool's output",
    Region.NOTICE: "another notice",
    Region.ERROR: "an error",
    Region.STATUS: "the spinner's line",
    Region.END: "a turn's closing line",
    Region.CHROME: "a hint, a task list or a queued prompt",
    Region.BOX: "the input box",
}
# Shorter matches, such as a status code or a bullet, are on every screen and explain nothing.
_FEWEST_LETTERS = 8


def find_near_misses(parsed: ParsedScreen, notice: FinalNotice, rulebook: Rulebook) -> tuple[NearMiss, ...]:
    structure = notice.structure
    misses = []
    for block in [*structure.blocks, *structure.frame.values()]:
        first_row = structure.canvas.row_at(block.offset)
        for rule, found, rows_down in _matches(block, rulebook):
            has_decided = rule.id == parsed.rule and first_row == parsed.row
            if not has_decided:
                misses.append(NearMiss(rule.id, first_row + rows_down, _why(rule, found, block, parsed, notice)))
    return tuple(sorted(misses, key=lambda miss: miss.row))


def _matches(block: Block, rulebook: Rulebook) -> Iterator[tuple[Rule, re.Match[str], int]]:
    """Each rule whose words are in the block, and how many rows down they start."""
    rows = [squeeze(row) for row in without_borders(block, rulebook.layout).split("\n")]
    squeezed = "".join(rows)
    row_of = [number for number, row in enumerate(rows) for _ in row]
    for rule in rulebook.rules:
        found = rule.match.search(squeezed) if _is_worth_explaining(rule, block) else None
        if found and len(found[0]) >= _FEWEST_LETTERS:
            yield rule, found, row_of[found.start()]


def _is_worth_explaining(rule: Rule, block: Block) -> bool:
    """The shapes that a spinner or a menu is known by mean nothing elsewhere; a limit's words are of interest."""
    return bool(rule.cause) or (block.region in rule.regions and rule.activity is not None)


def _why(rule: Rule, found: re.Match[str], block: Block, parsed: ParsedScreen, notice: FinalNotice) -> str:
    place = f"inside {_PLACES.get(block.region, f'the {block.region}')}"
    if block.offset in notice.miscoloured:
        return f"{place}, by its colour"
    may_be_error = block.tint and Region.ERROR in rule.regions and found.start() == 0
    if block.region not in rule.regions and not may_be_error:
        return place
    words = veto(rule, found.string)
    if words:
        return f"vetoed by “{words.source}”"
    if _is_history(block, notice):
        return "not the last word"
    if rule.cause and not parsed.fault and parsed.activity is Activity.BUSY:
        return "the turn is still running"
    return f"outranked by {parsed.rule}" if parsed.fault or rule.activity else place


def _is_history(block: Block, notice: FinalNotice) -> bool:
    return any(other.region in SPEECH and other.offset > block.offset for other in notice.structure.blocks)
