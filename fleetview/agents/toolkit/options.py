"""The part of an agent's command line that a conversation keeps when it is resumed elsewhere."""

from collections.abc import Sequence
from typing import NamedTuple

from fleetview.agents.base import Options
from fleetview.agents.toolkit.programs import Command, before_separator


class Kept(NamedTuple):
    """The words to pass to the resumed agent."""

    words: tuple[str, ...] = ()
    is_whole: bool = False  # nothing that might have restricted the agent is missing


def kept_options(argv: Sequence[str], options: Options) -> Kept:
    """The options in `argv` that say what the agent may do, with their values."""
    words = _arguments(argv)
    if words is None:
        return Kept()
    kept: list[str] = []
    is_whole = True
    while words:
        word = words.pop(0)
        flag, equals, _ = word.partition("=")
        takes_value = flag in options.valued or flag in options.lists
        if flag in options.switches or (takes_value and equals):
            kept.append(word)
        elif takes_value:
            kept.append(word)
            kept += _take_values(words, is_list=flag in options.lists)
        elif word.startswith("-") and flag not in options.left:
            is_whole = False
    return Kept(tuple(kept), is_whole)


def _arguments(argv: Sequence[str]) -> list[str] | None:
    """None if the process is gone, or has overwritten its arguments with a title."""
    path = Command.parse(argv).path
    if path not in argv:
        return None
    words = argv[argv.index(path) + 1 :]
    if words and not "".join(words).strip():
        return None
    return list(before_separator(words))


def _take_values(words: list[str], is_list: bool) -> list[str]:
    """Remove a flag's values from the front of `words`. The first may begin with a dash."""
    if not words:
        return []
    values = [words.pop(0)]
    while is_list and words and not words[0].startswith("-"):
        values.append(words.pop(0))
    return values
