"""Whether two texts are the same thing, once a terminal has wrapped, styled or cut one of them."""

import re
from collections.abc import Iterable

from fleetview.core.model.errors import UsageError
from fleetview.core.text.format import one_line

# Below this length one text is inside another by chance: "yes" is in "yesterday's build".
_SHORTEST_DISTINCTIVE = 24
_COMPARED_LENGTH = 600
_LEAST_SIMILARITY = 85
_MASK = "*" * 8  # no secret is shorter
_NOT_A_LETTER = re.compile(r"[\W_]+")
_LEFT_OUT = re.compile(r"\[[^\[\]]*\]|\*+|…")  # a label such as "[Pasted text #1]", a mask, or a cut


def letters(text: str) -> str:
    """What survives wrapping and Markdown."""
    return _NOT_A_LETTER.sub("", text).casefold()


def _normalised(text: str) -> str:
    return letters(text) or "".join(text.split())


def same_message(one: str, other: str) -> bool:
    """Two carriers of one message are equal once normalised, or a long enough one is inside the other."""
    shorter, longer = sorted((_normalised(one), _normalised(other)), key=len)
    return shorter == longer or (len(shorter) >= _SHORTEST_DISTINCTIVE and shorter in longer)


def same_text(one: str, other: str) -> bool:
    """Equal but for white space, which CLIs trim and re-indent."""
    return "".join(one.split()) == "".join(other.split())


def has_mask(text: str) -> bool:
    """Whether a secret may have been taken out of it."""
    return _MASK in text


def same_but_for_masks(one: str, other: str) -> bool:
    """As `same_text`, for two copies that were masked by processes which may know different secrets."""
    first = "".join(one.split())
    second = "".join(other.split())
    if first == second:
        return True
    if len(first) != len(second) or (_MASK not in first and _MASK not in second):
        return False
    return all(left == right or "*" in (left, right) for left, right in zip(first, second, strict=True))


def is_draft_of(draft: str, prompt: str) -> bool:
    """Whether an input box holds nothing but this prompt, of which it may hide any part."""
    whole = _normalised(prompt)
    pieces = _LEFT_OUT.split(draft)
    hides_nothing = len(pieces) == 1
    if hides_nothing and not same_message(draft, prompt):
        return False
    return all(letters(piece) in whole for piece in pieces)


def screen_matches(on_screen: str, recorded: str) -> bool:
    """Whether a stretch of screen renders a recorded text, or the part of it that fits."""
    seen = _normalised(on_screen)
    whole = _normalised(recorded)
    if seen == whole:
        return True
    if min(len(seen), len(whole)) < _SHORTEST_DISTINCTIVE:
        return False
    if whole.startswith(seen) or whole.endswith(seen):
        return True
    from rapidfuzz import fuzz  # it is slow to import, and most commands never come here

    beginnings = (seen[:_COMPARED_LENGTH], whole[: 2 * _COMPARED_LENGTH])
    ends = (seen[-_COMPARED_LENGTH:], whole[-2 * _COMPARED_LENGTH :])
    return any(fuzz.partial_ratio(part, within, score_cutoff=_LEAST_SIMILARITY) for part, within in (beginnings, ends))


def no_such_name(kind: str, name: str, names: Iterable[str]) -> UsageError:
    """The refusal of a name, with the nearest ones."""
    from rapidfuzz import process

    ranked = process.extract(name, sorted(set(names)), processor=str.casefold, limit=3)
    nearest = [candidate for candidate, _score, _index in ranked]
    hint = f"the nearest: {', '.join(nearest)}" if nearest else "there is none at all"
    return UsageError(f"there is no {kind} {one_line(name, 80)!r}; {hint}")
