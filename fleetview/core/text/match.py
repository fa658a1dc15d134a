"""Whether two texts are the same thing, once a terminal has wrapped, styled or cut one of them."""

import re
from collections.abc import Iterable

from rapidfuzz import fuzz, process

from fleetview.core.model.errors import UsageError
from fleetview.core.text.format import one_line

# Below this length one text is inside another by chance: "yes" is in "yesterday's build".
_TELLING = 24
_COMPARED = 600
_NOT_A_LETTER = re.compile(r"[\W_]+")


def letters(text: str) -> str:
    """What survives wrapping and Markdown."""
    return _NOT_A_LETTER.sub("", text).casefold()


def _essence(text: str) -> str:
    return letters(text) or "".join(text.split())


def same_message(one: str, other: str) -> bool:
    """Two carriers of one message are equal once normalised, or a long enough one is inside the other."""
    shorter, longer = sorted((_essence(one), _essence(other)), key=len)
    return shorter == longer or (len(shorter) >= _TELLING and shorter in longer)


def same_text(one: str, other: str) -> bool:
    """Equal but for white space, which CLIs trim and re-indent."""
    return "".join(one.split()) == "".join(other.split())


def screen_matches(on_screen: str, recorded: str) -> bool:
    """Whether a stretch of screen renders a recorded text, or the part of it that fits."""
    seen, whole = _essence(on_screen), _essence(recorded)
    if min(len(seen), len(whole)) < _TELLING:
        return seen == whole
    ends = ((seen[:_COMPARED], whole[: 2 * _COMPARED]), (seen[-_COMPARED:], whole[-2 * _COMPARED :]))
    return any(fuzz.partial_ratio(part, within, score_cutoff=85) for part, within in ends)


def no_such_name(kind: str, name: str, names: Iterable[str]) -> UsageError:
    """The refusal of a name, with the nearest ones."""
    nearest = [found for found, _, _ in process.extract(name, sorted(set(names)), processor=str.casefold, limit=3)]
    hint = f"the nearest: {', '.join(nearest)}" if nearest else "there is none at all"
    return UsageError(f"there is no {kind} {one_line(name, 80)!r}; {hint}")
