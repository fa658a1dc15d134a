"""What a screen says about this moment: busy, asking, ready, or nothing that a rule knows."""

import re
from typing import NamedTuple

from fleetview.core.model.enums import Activity
from fleetview.core.screen.dialogs import find_dialog, question_of
from fleetview.core.screen.frames import ANY_DIALOG
from fleetview.core.screen.matching import Hit, first_hit
from fleetview.core.screen.patterns import Words
from fleetview.core.screen.rules import Region, Rule, Rulebook
from fleetview.core.screen.structure import SPEECH, Block, Structure
from fleetview.core.screen.wrapping import wording

_LONGEST_REASON = 200
_SHELL_PROMPT = re.compile(r"(?:\S.{0,200})?(?:[$#❯]|(?<![\d?])%)|➜ .*")
_SHELL_COMMAND = re.compile(r"^(?:\(\S+\) )?\[?[\w.-]+@[\w.-]+[: ]\S*[$#](?: |$)", re.MULTILINE)
# A spinner that stands above one of these was left behind.
_AFTER_WORK = SPEECH | {Region.COMMAND, Region.ERROR, Region.END}

_ANY_DIALOG = Rule(ANY_DIALOG, Words(""), (Region.DIALOG,), activity=Activity.DIALOG)
_ANY_SPINNER = Rule("any-spinner", Words(""), (Region.STATUS,), activity=Activity.BUSY)
_STOP_HINT = r"(?i:(?:esc|ctrl[+-]c) (?:again )?(?:to )?(?:interrupt|stop))"
# A sign, a few words, and in brackets a timer after an ellipsis or the key that stops the work.
_SPINNER_ROW = re.compile(
    rf"\n ?[^\w\s│┃>❯›]{{1,3}} +\w.{{0,80}}?(?:(?:…|\.\.\.) \(\d+[hms]\b|\(.*(?:{_STOP_HINT}|(?i:esc to cancel)))"
)
_STOP_HINT_NEARBY = re.compile(rf"{_STOP_HINT}|(?i:\(esc to cancel)")
_ROWS_ABOVE_FRAME = 10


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
            reason = question_of(self.hit.text)
        elif not reason and self.is_running and speech and speech.region is Region.TOOL:
            reason = speech.text.partition("\n")[0].strip(" │")
        return reason[:_LONGEST_REASON]


def find_activity(structure: Structure, title: str, rulebook: Rulebook, *, turn_open: bool) -> ActivityMatch | None:
    """What the rules say, unless it is short of what any CLI's dialog or spinner shows.

    `turn_open` says that the newest turn shows no end.
    """
    if _has_shell_below_frame(structure):
        return None
    match = _first_rule(structure, title, rulebook, turn_open)
    dialog = structure.frame.get(Region.DIALOG)
    if match is None and dialog and (structure.is_guessed or find_dialog(structure.canvas.text) is not None):
        return _guess(_ANY_DIALOG, wording(dialog, rulebook.layout), dialog.offset)
    if match is None or match.hit.rule.activity in (Activity.READY, Activity.UNKNOWN):
        return _unknown_spinner(structure) or match
    return match


def _first_rule(structure: Structure, title: str, rulebook: Rulebook, turn_open: bool) -> ActivityMatch | None:
    regions = _present_regions(structure, title, rulebook)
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


def _guess(rule: Rule, text: str, offset: int) -> ActivityMatch | None:
    hit = first_hit((rule,), text, offset)
    return ActivityMatch(hit, rule.regions[0]) if hit else None


def _unknown_spinner(structure: Structure) -> ActivityMatch | None:
    """It stands just above the frame, in no one's speech, and below whatever has ended a turn."""
    frame = structure.whole_frame
    if frame is None or structure.is_guessed:
        # Marks may not fit such a screen either, so the spinner may have been taken for any block.
        text = structure.canvas.text
        conversation = text[: frame.offset] if frame else text
        above = conversation.rstrip().rsplit("\n", _ROWS_ABOVE_FRAME)[0]
        ends = [block.offset for block in structure.blocks if block.region in (Region.END, Region.ERROR)]
        found = _STOP_HINT_NEARBY.search(text, max([len(above), *ends]))
        if found:
            return _guess(_ANY_SPINNER, "", found.start())
    for block in structure.since(_AFTER_WORK):
        found = _SPINNER_ROW.search(structure.rows_of(block)) if block.region is Region.CHROME else None
        if found:
            return _guess(_ANY_SPINNER, "", block.offset)
    return None


def _has_shell_below_frame(structure: Structure) -> bool:
    """Behind ssh, nothing else shows that the agent has gone and left its frame behind."""
    text = structure.canvas.text
    footer = structure.frame.get(Region.FOOTER)
    if footer and _SHELL_COMMAND.search(footer.text):
        return True
    bottom = text.rfind("\n") + 1
    box = structure.frame.get(Region.BOX)
    if box and box.offset + len(box.text) > bottom:
        return False  # The last row is the agent's own input box.
    return bool(_SHELL_PROMPT.fullmatch(text, bottom))


def _present_regions(structure: Structure, title: str, rulebook: Rulebook) -> dict[Region, Block]:
    """The parts of a screen that speak of now."""
    regions = {block.region: block for block in structure.since(SPEECH)} | structure.frame
    if Region.STATUS in regions and any(_ends_work(block, rulebook) for block in structure.since({Region.STATUS})):
        del regions[Region.STATUS]
    regions[Region.TITLE] = Block(Region.TITLE, title, 0, "")
    return regions


def _ends_work(block: Block, rulebook: Rulebook) -> bool:
    """Whether a spinner above it was left behind. A remark that no rule knows may be a tip or a banner."""
    if block.region in _AFTER_WORK:
        return True
    rules = rulebook.notice_rules[block.region]
    if block.tint:
        rules += rulebook.notice_rules[Region.ERROR]
    return first_hit(rules, wording(block, rulebook.layout), at_start=True) is not None
