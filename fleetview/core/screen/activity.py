"""What a screen says about this moment: busy, asking, ready, or nothing that a rule knows."""

import re

from fleetview.core.screen.matching import Hit, first_hit
from fleetview.core.screen.rules import Region, Rulebook
from fleetview.core.screen.structure import SPEECH, Block, Structure
from fleetview.core.screen.wrapping import join_rows, wording

_LONGEST_REASON = 200
_SHELL_PROMPT = re.compile(r"(?:\S.{0,200})?(?:[$#❯]|(?<![\d?])%)|➜ .*")


def _ends_in_shell_prompt(structure: Structure) -> bool:
    """Behind ssh, nothing else shows that the agent has gone and left its frame behind."""
    text = structure.canvas.text
    bottom = text.rfind("\n") + 1
    box = structure.frame.get(Region.BOX)
    return not (box and box.offset + len(box.text) > bottom) and bool(_SHELL_PROMPT.fullmatch(text, bottom))


def present_regions(structure: Structure, title: str) -> dict[Region, Block]:
    """The parts of a screen that speak of now. A spinner with anything but chrome below it was left behind."""
    if _ends_in_shell_prompt(structure):
        return {}
    regions = {block.region: block for block in structure.since(SPEECH)} | structure.frame
    if any(block.region is not Region.CHROME for block in structure.since({Region.STATUS})):
        regions.pop(Region.STATUS, None)
    regions[Region.TITLE] = Block(Region.TITLE, title, 0, "")
    return regions


def find_activity(regions: dict[Region, Block], rulebook: Rulebook, *, turn_open: bool) -> tuple[Hit, Region] | None:
    for rule in rulebook.activity_rules:
        if rule.while_open and not turn_open:
            continue
        for region in rule.regions:
            if block := regions.get(region):
                offset = None if region is Region.TITLE else block.offset
                if hit := first_hit((rule,), wording(block, rulebook.layout), offset):
                    return hit, region
    return None


def reason_for(hit: Hit, region: Region, speech: Block | None) -> str:
    """The rule's own choice of words, else a dialog's question, else the running tool."""
    if chosen := hit.group("reason") or hit.group("error"):
        return chosen[:_LONGEST_REASON]
    if region is Region.DIALOG:
        return _question(hit.text)[:_LONGEST_REASON]
    if speech and speech.region is Region.TOOL and region in (Region.STATUS, Region.FOOTER, Region.TITLE):
        return speech.text.partition("\n")[0].strip(" │")[:_LONGEST_REASON]
    return ""


def _question(dialog: str) -> str:
    """The first row that asks something, with the rows that it was wrapped from."""
    rows = [row.strip(" ─╌▔╭╮╰╯┌┐│") for row in dialog.split("\n")]
    end = next((number for number, row in enumerate(rows) if row.endswith("?") or "? " in row[1:]), None)
    if end is None:
        return next(filter(None, rows), "")
    start = end
    while start and rows[start - 1] and rows[start][:1].islower():
        start -= 1
    return join_rows("\n".join(rows[start : end + 1])).rpartition("?")[0] + "?"
