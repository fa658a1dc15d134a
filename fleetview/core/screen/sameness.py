"""Whether two looks at a pane show one dialog, although its cursor has moved or the pane has been resized."""

import re
from collections.abc import Sequence

from fleetview.core.model.parsed_screen import NEXT_ROW, ROW_AT_EDGE

# Any other difference counts, in digits and punctuation too: `rm -r ./a` is not `rm -r /a`.
_COUNTDOWN = re.compile(r"(?<=\bin\s)(?:\d+[hm]\s?)*\d+(?:s|\sseconds?)\b|\(\d+s\)|[⠁-⣿]")
_LEFT_OUT = re.compile(rf"\.\.\.[^.]{{0,40}}hidden[^.]{{0,40}}\.\.\.|\.\.\.|…|{ROW_AT_EDGE}")
_LAYOUT = re.compile(rf"[\s─╭╮╰╯{NEXT_ROW.strip()}]+")


def has_same_words(before: str, now: str, is_resized: bool) -> bool:
    """Both are a `dialog_text`. A pane of another size may leave out other parts of it."""
    if _steady(before) == _steady(now):
        return True
    return is_resized and (_is_part_of(before, now) or _is_part_of(now, before))


def has_same_choices(before: Sequence[str], now: Sequence[str]) -> bool:
    """One label may differ, because a CLI can turn the choice under the cursor into a field for text."""
    if len(before) != len(now):
        return False
    differing = [first for first, second in zip(before, now, strict=True) if not is_same_label(first, second)]
    return len(differing) <= 1


def is_same_label(first: str, second: str) -> bool:
    """Either may be cut short."""
    shorter, longer = sorted((_steady(first).rstrip("…"), _steady(second).rstrip("…")), key=len)
    return longer.startswith(shorter)


def _is_part_of(part: str, whole: str) -> bool:
    steady_whole = _steady(whole)
    return all(_steady(piece) in steady_whole for piece in _LEFT_OUT.split(part))


def _steady(text: str) -> str:
    return _LAYOUT.sub("", _COUNTDOWN.sub("", text))
