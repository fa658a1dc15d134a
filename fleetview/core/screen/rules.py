"""A rulebook: how one agent lays out its screen, and what the words in each part of it mean.

Frames cut off the bottom of the screen (the input box and its footer, or a dialog). Marks divide what is above into
blocks. Rules then match words inside a region, and never across the whole screen. See docs/rules.md.
"""

import re
from enum import StrEnum
from functools import cached_property

from msgspec import Struct

from fleetview.core.model.enums import Activity, Cause
from fleetview.core.model.records import Ending
from fleetview.core.screen.colours import Tint
from fleetview.core.screen.patterns import Shape, Words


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


class Mark(Struct, frozen=True, forbid_unknown_fields=True):
    """The start of a block. What `shape` consumes is the marker, and the block's text runs on to the next mark."""

    id: str
    region: Region
    shape: Shape
    after: tuple[str, ...] = ()  # regions or ids of marks, one of which the block above must have; "top" for none
    tint: Tint | None = None  # the block is the CLI's own error only in this colour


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
    filler: str = ""  # a spinner's characters, which show through the spaces of the text beside it
    placeholder: Words | None = None
    dim_placeholder: bool = False  # faint text in the input box is a suggestion, whatever its words
    model: Shape | None = None  # its group `model` is the model's name


class Rulebook(Struct, frozen=True, dict=True):
    """Everything is tried in order, and the first that fits decides."""

    agent: str
    layout: Layout = Layout()
    frames: tuple[Frame, ...] = ()
    marks: tuple[Mark, ...] = ()
    rules: tuple[Rule, ...] = ()

    @cached_property
    def any_mark(self) -> re.Pattern[str]:
        """Finds the next row that may start a block. The name of the last group gives the first mark that fits."""
        choices = [f"(?:{mark.shape.source})(?P<_{number}>)" for number, mark in enumerate(self.marks)]
        return Shape(f"(?=.)(?:{'|'.join(choices)})" if choices else "(?!)").regex

    @cached_property
    def activity_rules(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if rule.activity)

    @cached_property
    def notice_rules(self) -> dict[Region, tuple[Rule, ...]]:
        """The rules that say how a turn ended, by region."""
        telling = [rule for rule in self.rules if rule.cause or rule.ending or rule.recovers]
        return {region: tuple(rule for rule in telling if region in rule.regions) for region in Region}
