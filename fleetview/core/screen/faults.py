"""Decides, from the notices that were found, how the newest turn ended."""

from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import replace

from fleetview.core.model.enums import Cause
from fleetview.core.model.records import Ending
from fleetview.core.model.values import Fault
from fleetview.core.screen.matching import Hit, first_hit
from fleetview.core.screen.notices import FinalNotice
from fleetview.core.screen.rules import Region, Rulebook
from fleetview.core.screen.structure import Structure
from fleetview.core.screen.wrapping import wording


class ScreenEnding(NamedTuple):
    """How the newest turn ended, as far as the screen says."""

    hit: Hit | None = None
    ending: Ending | None = None
    fault: Fault | None = None
    resumes: bool = False


def ending_at_rest(notice: FinalNotice, rulebook: Rulebook) -> ScreenEnding:
    """The newest notice wins, and any of them outranks the line that says only that the turn is over."""
    structure = notice.structure
    notices = list(takewhile(lambda hit: not hit.rule.recovers, notice.hits))
    regions = (Region.DIALOG,) if _footer_is_outdated(notice, notices) else (Region.DIALOG, Region.FOOTER)
    hits = [*_frame_hits(structure, rulebook, regions), *notices, *_endings_above(structure, rulebook)]
    telling = [hit for hit in hits if hit.rule.ending is not Ending.FINISHED]
    return _ending_from(telling or hits)


def ending_while_running(notice: FinalNotice, rulebook: Rulebook, activity: Hit) -> ScreenEnding:
    """Work in progress has no fault, unless its dialog reports one or it is retrying against a spent allowance."""
    hits = _frame_hits(notice.structure, rulebook, (Region.DIALOG,))
    if hits:
        return _ending_from(hits)
    if not activity.rule.retrying:
        return ScreenEnding()
    retried = activity.group("error")
    if retried:
        hit = first_hit(rulebook.notice_rules[Region.ERROR], retried, activity.offset)
    else:
        notice.find()
        hit = next(iter(notice.hits), None)
    if hit and hit.rule.cause is Cause.SPENT:
        return ScreenEnding(hit, None, hit.fault())
    return ScreenEnding()


def _footer_is_outdated(notice: FinalNotice, since_recovery: list[Hit]) -> bool:
    """A footer can outlive its limit, so a later recovery or a clean answer overrules it."""
    if len(since_recovery) < len(notice.hits):
        return True
    speech = notice.speech
    if not speech or speech.region is not Region.ANSWER or any(hit.rule.cause for hit in since_recovery):
        return False
    # The first block may have lost its marker off the top of the screen, and is then not certain to be an answer.
    marker = notice.structure.canvas.text[speech.offset - speech.marker_length : speech.offset]
    return bool(marker.strip()) or speech != notice.structure.blocks[0]


def _frame_hits(structure: Structure, rulebook: Rulebook, regions: tuple[Region, ...]) -> list[Hit]:
    hits = []
    for region in regions:
        block = structure.frame.get(region)
        if block is None:
            continue
        hit = first_hit(rulebook.notice_rules[region], wording(block, rulebook.layout), block.offset)
        if hit:
            hits.append(hit)
    return hits


def _endings_above(structure: Structure, rulebook: Rulebook) -> list[Hit]:
    """The endings that a CLI draws above the last words of their turn."""
    hits = []
    for block in reversed(structure.since({Region.PROMPT, Region.BANNER})):
        rules = [rule for rule in rulebook.notice_rules[block.region] if rule.anywhere_in_turn]
        if not rules:
            continue
        hit = first_hit(rules, wording(block, rulebook.layout), block.offset, at_start=True)
        if hit:
            hits.append(hit)
    return hits


def _ending_from(hits: list[Hit]) -> ScreenEnding:
    """`hits` are newest first. A trailer is read together with the notices that it repeats."""
    if not hits:
        return ScreenEnding()
    newest, *older_hits = hits
    if older_hits and newest.rule.trailer and newest.rule.cause is Cause.OTHER:
        return _ending_from(older_hits)  # A trailer without a cause of its own adds nothing.
    group = [newest]  # oldest first
    for older in older_hits:
        if group[0].rule.trailer and older.rule.cause is group[0].rule.cause:
            group.insert(0, older)
    faults = [fault for fault in map(Hit.fault, group) if fault]
    if not faults:
        return ScreenEnding(group[0], group[0].rule.ending)
    whole = replace(faults[0], text="\n".join(fault.text for fault in faults))
    return ScreenEnding(group[0], Ending.FAILED, whole, newest.rule.resumes)
