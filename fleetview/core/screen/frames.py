"""Chooses the frame at the bottom of a screen: one that the rules describe, or else a guess from what frames share."""

import re

from msgspec import Struct

from fleetview.core.screen.boxes import find_input_box
from fleetview.core.screen.dialogs import find_dialog
from fleetview.core.screen.rules import Frame, Rulebook

ANY_DIALOG = "any-dialog"
ANY_INPUT_BOX = "any-input-box"


class FoundFrame(Struct, frozen=True):
    """Where a frame and its parts are on the canvas."""

    id: str
    start: int  # of the line break before its first row
    end: int
    parts: dict[str, tuple[int, int]]  # the start and end of each, by the name of its group
    rule: Frame | None = None  # None for a guess


def find_frame(text: str, rulebook: Rulebook) -> FoundFrame | None:
    described = _described_frame(text, rulebook)
    if described is None:
        return _guessed_frame(text)
    if "dialog" in described.parts:
        return _box_taken_for_dialog(text, described) or described
    if described.rule and described.rule.ambiguous:
        return _dialog(text, find_dialog(text, hints_from=described.start)) or described
    return described


def _described_frame(text: str, rulebook: Rulebook) -> FoundFrame | None:
    for frame in rulebook.frames:
        found = frame.shape.search(text)
        if found:
            return _from_match(found, frame.id, frame)
    return None


def _guessed_frame(text: str) -> FoundFrame | None:
    """Hints above a box's bottom edge may be a draft's words. Those below it tell that the box has been left behind."""
    box = _input_box(text)
    if box is None:
        return _dialog(text, find_dialog(text))
    _, bottom = box.parts["box"]
    start = find_dialog(text)
    is_below_box = start is not None and start >= text.rfind("\n", 0, bottom)
    return _dialog(text, start) if is_below_box else box


def _box_taken_for_dialog(text: str, described: FoundFrame) -> FoundFrame | None:
    """Where an unknown row has defeated the frame of an input box, its bottom edge looks like the top of a dialog."""
    guess = _guessed_frame(text)
    if guess and guess.id == ANY_INPUT_BOX and guess.start <= described.start:
        return guess
    return None


def _input_box(text: str) -> FoundFrame | None:
    found = find_input_box(text)
    return _from_match(found, ANY_INPUT_BOX, None) if found else None


def _dialog(text: str, start: int | None) -> FoundFrame | None:
    if start is None:
        return None
    return FoundFrame(ANY_DIALOG, start, len(text), {"dialog": (start, len(text))})


def _from_match(found: re.Match[str], frame_id: str, rule: Frame | None) -> FoundFrame:
    parts = {name: found.span(name) for name, part in found.groupdict().items() if part is not None}
    return FoundFrame(frame_id, found.start(), found.end(), parts, rule)
