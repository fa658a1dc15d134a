"""The part of an agent's command line that a conversation keeps when it is resumed elsewhere."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from fleetview.agents.base import Options
from fleetview.agents.toolkit.programs import Command


class Kept(NamedTuple):
    words: tuple[str, ...] = ()
    is_whole: bool = False  # nothing that might have restricted the agent is missing


def kept_options(argv: Sequence[str], options: Options) -> Kept:
    path = Command.parse(argv).path
    words = list(argv[argv.index(path) + 1 :]) if path in argv else [""]
    if words and not "".join(words).strip():
        return Kept()  # the process is gone, or has overwritten its arguments with a title
    words = list(takewhile(lambda word: word != "--", words))
    kept, is_whole = list[str](), True
    while words:
        word = words.pop(0)
        flag, equals, _ = word.partition("=")
        if flag in options.switches or (equals and flag in options.valued | options.lists):
            kept.append(word)
        elif flag in options.valued or flag in options.lists:
            more = takewhile(lambda word: not word.startswith("-"), words[1:]) if flag in options.lists else ()
            values = [*words[:1], *more]
            kept += [word, *values]
            del words[: len(values)]
        elif word.startswith("-") and flag not in options.left:
            is_whole = False
    return Kept(tuple(kept), is_whole)
