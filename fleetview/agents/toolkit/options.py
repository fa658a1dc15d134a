"""Which words of an agent's command line go with it when it is started again."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fleetview.agents.base import Options
from fleetview.agents.toolkit.programs import before_separator


class Kept(NamedTuple):
    """The options to give the new process, and those that it has to do without."""

    words: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()


class Option(NamedTuple):
    """One flag, with the words that belong to it."""

    flag: str
    words: tuple[str, ...]
    is_certain: bool = True  # otherwise it cannot be told which words are its own

    @property
    def value(self) -> str:
        if len(self.words) > 1:
            return self.words[1]
        return self.words[0].removeprefix(self.flag).removeprefix("=")


def kept_options(arguments: Sequence[str], options: Options, holds_secret: Callable[[Sequence[str]], bool]) -> Kept:
    """All but the prompt, and whatever chose the conversation."""
    words: list[str] = []
    gaps = []
    for option in options_in(arguments, options):
        if option.flag in options.left or option.flag in options.left_valued:
            continue
        if option.flag in options.secret or holds_secret(option.words):
            name = "an option" if holds_secret([option.flag]) else f"the option {option.flag}"
            gaps.append(f"{name}, which holds a secret")
        elif not option.is_certain:
            gaps.append(f"the option {option.flag}, which is not known")
        elif option.value.startswith(("/dev/fd/", "/proc/self/fd/")):
            gaps.append(f"the option {option.flag}, which names a pipe")
        else:
            words += option.words
    return Kept(tuple(words), tuple(gaps))


def without(arguments: Sequence[str], options: Options, *flags: str) -> tuple[str, ...]:
    """Options that were kept, less these flags and their values."""
    others = [option for option in options_in(arguments, options) if option.flag not in flags]
    return tuple(word for option in others for word in option.words)


def has_option(arguments: Sequence[str], options: Options, *flags: str) -> bool:
    return any(option.flag in flags for option in options_in(arguments, options))


def value_of(arguments: Sequence[str], options: Options, *flags: str) -> str | None:
    """The last that any of these flags is given."""
    values = [option.value for option in options_in(arguments, options) if option.flag in flags]
    return values[-1] if values else None


def options_in(arguments: Sequence[str], options: Options) -> list[Option]:
    """Operands are passed over."""
    remaining = deque(before_separator(arguments))
    found = []
    while remaining:
        word = remaining.popleft()
        if _is_flag(word):
            found.append(_take_option(word, remaining, options))
    return found


def _is_flag(word: str) -> bool:
    return word.startswith("-") and word != "-"


def _take_option(word: str, remaining: deque[str], options: Options) -> Option:
    """Removes its values from the front of `remaining`."""
    flag, equals, _ = word.partition("=")
    if flag not in options.known:
        return _unknown_option(word, remaining, options)

    words = [word]
    needs_value = flag in options.valued | options.left_valued | options.secret
    if not equals and remaining:
        may_have_value = flag in options.optional and not _is_flag(remaining[0])
        is_truth_value = options.is_yargs and flag in options.switches and remaining[0] in ("true", "false")
        if needs_value or may_have_value or is_truth_value:
            words.append(remaining.popleft())
    if flag in options.lists and (options.is_yargs or not equals):
        while remaining and not _is_flag(remaining[0]):
            words.append(remaining.popleft())
    return Option(flag, tuple(words))


def _unknown_option(word: str, remaining: deque[str], options: Options) -> Option:
    """Every release adds some. One can be kept unless an operand follows it, which may be its value or a prompt."""
    flag, equals, _ = word.partition("=")
    if not word.startswith("--") and len(flag) > len("-x"):
        short = word[:2]
        has_joined_value = short in options.valued or short in options.left_valued
        if has_joined_value and not options.is_yargs:
            return Option(short, (word,))
        return Option(flag.split()[0], (word,), is_certain=False)
    if flag.split() != [flag]:
        return Option(flag.split()[0], (word,), is_certain=False)
    if not equals and remaining and not _is_flag(remaining[0]):
        return Option(flag, (word, remaining.popleft()), is_certain=False)
    return Option(flag, (word,))
