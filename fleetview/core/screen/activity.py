"""What a screen says about this moment: busy, asking, ready, or nothing that a rule knows."""

import re
from typing import NamedTuple

from fleetview.core.model.enums import Activity
from fleetview.core.screen.matching import Hit, first_hit
from fleetview.core.screen.rules import Region, Rulebook
from fleetview.core.screen.structure import SPEECH, Block, Structure
from fleetview.core.screen.wrapping import wording

_LONGEST_REASON = 200
_NEW_SENTENCE = re.compile(r"\n(?![a-z])")
_QUESTION = re.compile(r".{2,}?\S\?(?= |$)")
_SHELL_PROMPT = re.compile(r"(?:\S.{0,200})?(?:[$#❯]|(?<![\d?])%)|➜ .*")


class Moment(NamedTuple):
    """The rule that says what is happening now, and where it matched."""

    hit: Hit
    region: Region

    @property
    def is_running(self) -> bool:
        """Work that a closing line reports is in the background: the model itself may have stopped on an error."""
        return self.hit.rule.in_turn or (self.hit.rule.activity is Activity.BUSY and self.region is not Region.END)

    def reason(self, speech: Block | None) -> str:
        """The rule's own choice of words, else a dialog's question, else the running tool."""
        reason = self.hit.group("reason") or self.hit.group("error") or ""
        if not reason and self.region is Region.DIALOG:
            reason = _question(self.hit.text)
        elif not reason and self.is_running and speech and speech.region is Region.TOOL:
            reason = speech.text.partition("\n")[0].strip(" │")
        return reason[:_LONGEST_REASON]


def find_moment(structure: Structure, title: str, rulebook: Rulebook, *, turn_open: bool) -> Moment | None:
    if _ends_in_shell_prompt(structure):
        return None
    regions = _present_regions(structure, title)
    for rule in rulebook.activity_rules:
        if rule.while_open and not turn_open:
            continue
        for block in filter(None, map(regions.get, rule.regions)):
            offset = None if block.region is Region.TITLE else block.offset
            hit = first_hit((rule,), wording(block, rulebook.layout), offset)
            if hit and (not rule.given or rule.given.regex.search(structure.canvas.text)):
                return Moment(hit, block.region)
    return None


def _ends_in_shell_prompt(structure: Structure) -> bool:
    """Behind ssh, nothing else shows that the agent has gone and left its frame behind."""
    text = structure.canvas.text
    bottom = text.rfind("\n") + 1
    box = structure.frame.get(Region.BOX)
    return not (box and box.offset + len(box.text) > bottom) and bool(_SHELL_PROMPT.fullmatch(text, bottom))


def _present_regions(structure: Structure, title: str) -> dict[Region, Block]:
    """The parts of a screen that speak of now. A spinner with anything but chrome below it was left behind."""
    regions = {block.region: block for block in structure.since(SPEECH)} | structure.frame
    if any(block.region is not Region.CHROME for block in structure.since({Region.STATUS})):
        regions.pop(Region.STATUS, None)
    regions[Region.TITLE] = Block(Region.TITLE, title, 0, "")
    return regions


def _question(dialog: str) -> str:
    """The first sentence that asks something, or else the first of all. A row in lower case continues the last."""
    rows = "\n".join(row.strip(" ─╌▔╭╮╰╯┌┐│") for row in dialog.split("\n"))
    sentences = [" ".join(part.split()) for part in _NEW_SENTENCE.split(rows) if part.strip()]
    asked = (found[0] for sentence in sentences if (found := _QUESTION.match(sentence)))
    return next(asked, sentences[0] if sentences else "")
