"""Which of a dialog's choices an operator's word means. On any doubt it means none."""

import re
from collections.abc import Sequence

from fleetview.core.model.errors import UsageError
from fleetview.core.text.format import one_line

_KEY = re.compile(r"^\[\w\] | \((?:\w|tab|enter|(?:\w or )?esc(?: or \w| to \w+)?)\)$")
_YES = re.compile(r"yes(?:$|,| \()|(?:allow|approve|accept|proceed|confirm)\b|run(?: once| \(once\)|$)")
_NO = re.compile(r"no(?:$|,| \(| thanks)|(?:deny|reject|decline|skip)\b|cancel$|(?:don't|do not) (?:allow|trust|run)\b")
_LASTING = re.compile(
    r"\b(?:always|never|again|remember|sessions?|conversation|future|permanent\w*|forever"
    r"|until|from now|all|every\w*)\b"
)
# A yes that does something besides, or that covers more than this one request.
_WIDER = re.compile(
    r"\b(?:and|for|during|in|auto\w*|bypass|mode|switch|clear|don't|do not|without|allowlist)\b|, allow (?!once)"
)
_ASKS_FOR_TEXT = re.compile(r"type (?:something|your)|other \(type|enter a custom")
_NAMES_ESCAPE = re.compile(r"\((?:\w or )?esc(?: or \w| to \w+)?\)$")


def choose(word: str, labels: Sequence[str]) -> int:
    """The index of the choice. Raises `UsageError`, which lists the choices, if there is not exactly one."""
    wanted = _folded(word)
    if wanted == "yes":
        found = _plainest([index for index, label in enumerate(labels) if _means_yes(label)], labels, "yes")
        trouble = "no one choice plainly means yes, this once"
    elif wanted == "no":
        found = _plainest([index for index, label in enumerate(labels) if _means_no(label)], labels, "no")
        trouble = "no one choice plainly means no, this once"
    else:
        found = _named(wanted, labels)
        quoted = f"“{one_line(word, 60)}”"
        trouble = f"{quoted} fits more than one choice" if found else f"there is no choice {quoted}"

    if len(found) != 1:
        listing = "; ".join(f"{number}. {one_line(label, 100)}" for number, label in enumerate(labels, 1))
        raise UsageError(f"{trouble}. The choices: {listing}")
    if _ASKS_FOR_TEXT.match(_folded(labels[found[0]])):
        raise UsageError(f"“{one_line(labels[found[0]], 60)}” asks for text, which must be typed in the pane")
    return found[0]


def is_chosen_by_escape(label: str) -> bool:
    return bool(_NAMES_ESCAPE.search(_folded(label)))


def _named(wanted: str, labels: Sequence[str]) -> list[int]:
    if wanted.isdecimal():
        return [index for index in range(len(labels)) if str(index + 1) == wanted]
    if not wanted:
        return []
    exact = [index for index, label in enumerate(labels) if wanted in (_folded(label), _without_key(label))]
    return exact or [index for index, label in enumerate(labels) if _begins_with(label, wanted)]


def _begins_with(label: str, wanted: str) -> bool:
    return _folded(label).startswith(wanted) or _without_key(label).startswith(wanted)


def _means_yes(label: str) -> bool:
    """A label that is cut short may go on with "always"."""
    words = _without_key(label)
    is_cut_short = words.endswith(("…", "..."))
    return bool(_YES.match(words)) and not (is_cut_short or _LASTING.search(words) or _WIDER.search(words))


def _means_no(label: str) -> bool:
    words = _without_key(label)
    return bool(_NO.match(words)) and not _LASTING.search(words)


def _plainest(found: list[int], labels: Sequence[str], word: str) -> list[int]:
    """Of several, the one that is the bare word or says "once"."""
    if len(found) < 2:
        return found
    return [index for index in found if _without_key(labels[index]) == word or "once" in _folded(labels[index]).split()]


def _without_key(label: str) -> str:
    return _KEY.sub("", _folded(label))


def _folded(text: str) -> str:
    return " ".join(text.split()).casefold().replace("’", "'")
