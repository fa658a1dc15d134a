"""Decides, from the notices that were found, how the newest turn ended."""

from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from fleetview.core.model.enums import Cause
from fleetview.core.model.records import Ending
from fleetview.core.model.values import Fault
from fleetview.core.screen.matching import Hit, first_hit
from fleetview.core.screen.notices import LastWord
from fleetview.core.screen.rules import Region, Rulebook
from fleetview.core.screen.structure import Structure
from fleetview.core.screen.wrapping import wording


class Close(NamedTuple):
    """How the newest turn ended, as far as the screen says."""

    hit: Hit | None = None
    ending: Ending | None = None
    fault: Fault | None = None
    resumes: bool = False


def close_at_rest(last_word: LastWord, rulebook: Rulebook) -> Close:
    """The newest notice wins, and any of them outranks the line that says only that the turn is over."""
    structure = last_word.structure
    notices = list(takewhile(lambda hit: not hit.rule.recovers, last_word.hits))
    # A footer can outlive its limit, so a later answer or recovery overrules it.
    answered = last_word.speech and last_word.speech.region is Region.ANSWER and not _has_fault(notices)
    outlived = len(notices) < len(last_word.hits) or (answered and last_word.speech != structure.blocks[0])
    regions = (Region.DIALOG,) if outlived else (Region.DIALOG, Region.FOOTER)
    hits = [*_frame_hits(structure, rulebook, regions), *notices, *_endings_above(structure, rulebook)]
    telling = [hit for hit in hits if hit.rule.ending is not Ending.FINISHED]
    return _close(telling or hits)


def close_while_running(last_word: LastWord, rulebook: Rulebook, activity: Hit) -> Close:
    """Work in progress has no fault, unless its dialog reports one or it is retrying against a spent allowance."""
    if hits := _frame_hits(last_word.structure, rulebook, (Region.DIALOG,)):
        return _close(hits)
    if not activity.rule.retrying:
        return Close()
    if retried := activity.group("error"):
        hit = first_hit(rulebook.notice_rules[Region.ERROR], retried, activity.offset)
    else:
        last_word.find()
        hit = next(iter(last_word.hits), None)
    return Close(hit, None, hit.fault()) if hit and hit.rule.cause is Cause.SPENT else Close()


def _has_fault(hits: list[Hit]) -> bool:
    return any(hit.rule.cause for hit in hits)


def _frame_hits(structure: Structure, rulebook: Rulebook, regions: tuple[Region, ...]) -> list[Hit]:
    blocks = [structure.frame[region] for region in regions if region in structure.frame]
    hits = (
        first_hit(rulebook.notice_rules[block.region], wording(block, rulebook.layout), block.offset)
        for block in blocks
    )
    return [hit for hit in hits if hit]


def _endings_above(structure: Structure, rulebook: Rulebook) -> list[Hit]:
    hits = []
    for block in reversed(structure.since({Region.PROMPT, Region.BANNER})):
        rules = [rule for rule in rulebook.notice_rules[block.region] if rule.anywhere_in_turn]
        if rules and (hit := first_hit(rules, wording(block, rulebook.layout), block.offset, at_start=True)):
            hits.append(hit)
    return hits


def _close(hits: list[Hit]) -> Close:
    """`hits` are newest first. A trailer is read together with the notices that it repeats."""
    if not hits:
        return Close()
    if hits[1:] and hits[0].rule.trailer and hits[0].rule.cause is Cause.OTHER:
        return _close(hits[1:])  # it adds nothing
    group = hits[:1]
    for older in hits[1:]:
        if group[0].rule.trailer and older.rule.cause is group[0].rule.cause:
            group.insert(0, older)
    faults = [fault for hit in group if (fault := hit.fault())]
    if not faults:
        return Close(group[0], group[0].rule.ending)
    whole = replace(faults[0], text="\n".join(fault.text for fault in faults))
    return Close(group[0], Ending.FAILED, whole, group[-1].rule.resumes)
