"""A rulebook: how one agent lays out its screen, and what the words in each part of it mean.

Frames cut off the bottom of the screen (the input box and its footer, or a dialog). Marks divide what is above into
blocks. Rules then match words inside a region, and never across the whole screen. See docs/rules.md.
"""

import re
from collections.abc import Callable
from enum import StrEnum
from functools import cached_property
from typing import TypeVar

from msgspec import Struct, structs

from fleetview.core.model.enums import Activity, Cause
from fleetview.core.model.records import Ending
from fleetview.core.model.values import Fault
from fleetview.core.screen.colours import Tint
from fleetview.core.screen.patterns import Pattern, PatternTooSlowError, Shape, TimeLimit, Words

T = TypeVar("T")

NO_BLOCK_ABOVE = "top"
"""Stands in a mark's `after` for the top of the screen."""


class Region(StrEnum):
    """A part of the screen."""

    BANNER = "banner"  # drawn at start-up: what stands above it belongs to another program
    PROMPT = "prompt"
    COMMAND = "command"  # a slash command or a shell escape: a prompt only if the model takes it up
    ANSWER = "answer"
    TOOL = "tool"
    OUTPUT = "output"
    NOTICE = "notice"  # the CLI's own remark
    ERROR = "error"  # the CLI's own report of a failure, whatever its words
    STATUS = "status"  # the spinner
    END = "end"  # the line that closes a turn
    CHROME = "chrome"  # hints, task lists, queued prompts
    BOX = "box"
    FOOTER = "footer"
    DIALOG = "dialog"
    TITLE = "title"


class Frame(Struct, frozen=True, forbid_unknown_fields=True):
    """One form of the screen's bottom. Its groups `box`, `draft`, `footer`, `dialog` and `error` name the parts."""

    id: str
    shape: Shape
    ambiguous: bool = False  # a menu can have this shape too, so key hints in it make it a dialog
    view: str = ""  # it is not the present conversation: what it is, and how the operator gets back


class Mark(Struct, frozen=True, forbid_unknown_fields=True):
    """The start of a block. What `shape` consumes is the marker, and the block's text runs on to the next mark."""

    id: str
    region: Region
    shape: Shape
    after: tuple[str, ...] = ()  # regions or ids of marks, one of which the block above must have; "top" for none
    tint: Tint | None = None  # the block is the CLI's own error only in this colour
    queued: Shape | None = None  # in the block's rows, its group `prompt` is a prompt that waits inside the CLI


class Rule(Struct, frozen=True, forbid_unknown_fields=True):
    """What some words mean in some regions. Its groups `model`, `reason` and `error` pick out details."""

    id: str
    match: Words
    regions: tuple[Region, ...] = (Region.ERROR,)
    unless: tuple[Words, ...] = ()
    given: Shape | None = None  # an activity holds only if the screen has this shape somewhere
    activity: Activity | None = None
    cause: Cause | None = None
    ending: Ending | None = None
    view: str = ""  # what is typed would not become a prompt: why, and how the operator gets back
    recovers: bool = False  # the errors above it are over
    one_model: bool = False  # the limit concerns the turn's own model, unless the group `model` names one
    trailer: bool = False  # it only repeats a failure, so the notice above it has the details
    resumes: bool = False
    in_turn: bool = False
    retrying: bool = False
    while_open: bool = False  # it applies only while the newest turn shows no end
    anywhere_in_turn: bool = False  # this ending may be drawn above the turn's last words


class Layout(Struct, frozen=True, forbid_unknown_fields=True):
    """What an agent's screen holds besides its frames and marks."""

    border: Shape | None = None  # the left edge of a panel, which is no part of its text
    overlay: Shape | None = None  # its group `overlay` is drawn over the conversation
    sidebar: Shape | None = None  # it ends at the column where a sidebar begins
    left_sidebar: Shape | None = None  # it ends at the column where the conversation begins
    scrolls_unmarked: bool = False  # nothing on the screen says that it has been scrolled back
    filler: str = ""  # a spinner's characters, which show through the spaces of the text beside it
    specks: str = ""  # the characters of an animation, which stand wherever a space would
    placeholder: Words | None = None
    dim_placeholder: bool = False  # faint text in the input box is a suggestion, whatever its words
    coloured_placeholder: bool = False  # so is text that ends in any colour but the terminal's own
    choice_preview: Words | None = None  # a dialog describes the choice under its cursor, in its question's place
    model: Shape | None = None  # its group `model` is the model's name
    background: Shape | None = None  # its group `background` says what runs beside the turn or after it


RulebookPart = Layout | Frame | Mark | Rule
_Part = TypeVar("_Part", Layout, Frame, Mark, Rule)
PatternChange = Callable[[RulebookPart, str, Pattern], Pattern]
"""Gives the pattern that replaces the one under a key of a part."""


def patterns_of(part: RulebookPart) -> list[Pattern]:
    patterns = [value for value in structs.astuple(part) if isinstance(value, Pattern)]
    return [*patterns, *part.unless] if isinstance(part, Rule) else patterns


def _with_patterns(part: _Part, change: PatternChange) -> _Part:
    changes: dict[str, object] = {}
    for key, value in structs.asdict(part).items():
        if isinstance(value, Pattern):
            changes[key] = change(part, key, value)
    if isinstance(part, Rule):
        changes["unless"] = tuple(change(part, "unless", words) for words in part.unless)
    return structs.replace(part, **changes)


def _fast_enough(parts: tuple[_Part, ...]) -> tuple[_Part, ...]:
    return tuple(part for part in parts if not any(pattern.is_too_slow for pattern in patterns_of(part)))


class Rulebook(Struct, frozen=True, dict=True):
    """The screen rules of one agent. Everything is tried in order, and the first that fits decides."""

    agent: str
    layout: Layout = Layout()
    frames: tuple[Frame, ...] = ()
    marks: tuple[Mark, ...] = ()
    rules: tuple[Rule, ...] = ()

    @property
    def parts(self) -> tuple[RulebookPart, ...]:
        return (self.layout, *self.frames, *self.marks, *self.rules)

    def with_patterns(self, change: PatternChange) -> "Rulebook":
        return Rulebook(
            self.agent,
            _with_patterns(self.layout, change),
            tuple(_with_patterns(frame, change) for frame in self.frames),
            tuple(_with_patterns(mark, change) for mark in self.marks),
            tuple(_with_patterns(rule, change) for rule in self.rules),
        )

    def apply(self, work: Callable[["Rulebook"], T]) -> T:
        """Do some work with the rules that are in force. If one runs out of time, start again without it."""
        while True:
            try:
                return work(self._in_force())
            except PatternTooSlowError:
                continue

    def switched_off(self) -> tuple[str, ...]:
        """Where each pattern that has run out of time came from."""
        return tuple(limit.origin for limit in self._time_limits if limit.is_exceeded)

    def _in_force(self) -> "Rulebook":
        switched_off = self.switched_off()
        if not switched_off:
            return self
        if switched_off not in self._reduced:
            self._reduced[switched_off] = self._without_slow_parts()
        return self._reduced[switched_off]

    def _without_slow_parts(self) -> "Rulebook":
        layout = self.layout
        for key, value in structs.asdict(layout).items():
            if isinstance(value, Pattern) and value.is_too_slow:
                layout = structs.replace(layout, **{key: None})
        return Rulebook(
            self.agent, layout, _fast_enough(self.frames), _fast_enough(self.marks), _fast_enough(self.rules)
        )

    @cached_property
    def _reduced(self) -> dict[tuple[str, ...], "Rulebook"]:
        """This rulebook without its slow parts, by what had been switched off when it was made."""
        return {}

    @cached_property
    def _time_limits(self) -> tuple[TimeLimit, ...]:
        patterns = [pattern for part in self.parts for pattern in patterns_of(part)]
        return tuple(pattern.time_limit for pattern in patterns if pattern.time_limit)

    @cached_property
    def time_limited_mark_shapes(self) -> tuple[Shape, ...]:
        return tuple(mark.shape for mark in self.marks if mark.shape.time_limit)

    def any_mark(self, first: int = 0) -> re.Pattern[str]:
        """Matches a row that any mark fits, from the one numbered `first` on. Its last group is named by the number."""
        if first not in self._any_marks:
            numbered = list(enumerate(self.marks))[first:]
            choices = [f"(?:{mark.shape.source})(?P<_{number}>)" for number, mark in numbered]
            self._any_marks[first] = Shape(f"(?=.)(?:{'|'.join(choices)})" if choices else "(?!)").regex
        return self._any_marks[first]

    @cached_property
    def _any_marks(self) -> dict[int, re.Pattern[str]]:
        return {}

    @cached_property
    def judged_replies(self) -> dict[str, Fault | None]:
        """A reply stays on the screen for many looks, and judging it takes every error rule."""
        return {}

    @cached_property
    def queue_shapes(self) -> dict[str, Shape]:
        """The `queued` of each mark that has one, by the mark's id."""
        return {mark.id: mark.queued for mark in self.marks if mark.queued}

    @cached_property
    def view_rules(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if rule.view)

    @cached_property
    def activity_rules(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if rule.activity)

    @cached_property
    def notice_rules(self) -> dict[Region, tuple[Rule, ...]]:
        """The rules that say how a turn ended, by region."""
        telling = [rule for rule in self.rules if rule.cause or rule.ending or rule.recovers]
        return {region: tuple(rule for rule in telling if region in rule.regions) for region in Region}
