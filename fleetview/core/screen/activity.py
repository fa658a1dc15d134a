"""What a screen says about this moment: busy, asking, ready, or nothing that a rule knows."""

import re
from typing import NamedTuple

from fleetview.core.model.enums import Activity
from fleetview.core.screen.matching import Hit, first_hit
from fleetview.core.screen.rules import Region, Rulebook
from fleetview.core.screen.structure import SPEECH, Block, Structure
from fleetview.core.screen.wrapping import wording

_LONGEST_REASON = 200
_LONGEST_DIALOG_TEXT = 1000
_FIRST_CHOICE = re.compile(r"\n[ │]*(?:[❯›>●→▶] |1[.)] )")
_NEW_SENTENCE = re.compile(r"\n(?![a-z])")
_QUESTION = re.compile(r".{2,}?\S\?(?= |$)")
_SHELL_PROMPT = re.compile(r"(?:\S.{0,200})?(?:[$#❯]|(?<![\d?])%)|➜ .*")


class ActivityMatch(NamedTuple):
    """The rule that says what is happening now, and where it matched."""

    hit: Hit
    region: Region

    @property
    def is_running(self) -> bool:
        """Work that a closing line reports is in the background: the model itself may have stopped on an error."""
        rule = self.hit.rule
        return rule.in_turn or (rule.activity is Activity.BUSY and self.region is not Region.END)

    def reason(self, speech: Block | None) -> str:
        """The rule's own choice of words, else a dialog's question, else the running tool."""
        reason = self.hit.group("reason") or self.hit.group("error") or ""
        if not reason and self.region is Region.DIALOG:
            reason = _question(self.hit.text)
        elif not reason and self.is_running and speech and speech.region is Region.TOOL:
            reason = speech.text.partition("\n")[0].strip(" │")
        return reason[:_LONGEST_REASON]

    def dialog_text(self) -> str:
        """The choices are left out, because they change as the operator moves among them."""
        if self.region is not Region.DIALOG:
            return ""
        above_choices = _FIRST_CHOICE.split(self.hit.text, maxsplit=1)[0]
        return " ".join(above_choices.split())[:_LONGEST_DIALOG_TEXT]


def find_activity(structure: Structure, title: str, rulebook: Rulebook, *, turn_open: bool) -> ActivityMatch | None:
    """The first activity rule that matches. `turn_open` says that the newest turn shows no end."""
    if _ends_in_shell_prompt(structure):
        return None
    regions = _present_regions(structure, title)
    for rule in rulebook.activity_rules:
        if rule.while_open and not turn_open:
            continue
        for region in rule.regions:
            block = regions.get(region)
            if block is None:
                continue
            offset = None if block.region is Region.TITLE else block.offset
            hit = first_hit((rule,), wording(block, rulebook.layout), offset)
            if hit and (not rule.given or rule.given.search(structure.canvas.text)):
                return ActivityMatch(hit, block.region)
    return None


def _ends_in_shell_prompt(structure: Structure) -> bool:
    """Behind ssh, nothing else shows that the agent has gone and left its frame behind."""
    text = structure.canvas.text
    bottom = text.rfind("\n") + 1
    box = structure.frame.get(Region.BOX)
    if box and box.offset + len(box.text) > bottom:
        return False  # The last row is the agent's own input box.
    return bool(_SHELL_PROMPT.fullmatch(text, bottom))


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
    for sentence in sentences:
        question = _QUESTION.match(sentence)
        if question:
            return question[0]
    return sentences[0] if sentences else ""
