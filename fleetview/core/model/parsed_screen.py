"""What the rules made of one screen."""

from enum import Enum, auto

from msgspec import Struct

from fleetview.core.model.enums import Activity
from fleetview.core.model.records import Ending
from fleetview.core.model.values import Fault

NEXT_ROW = " · "
"""Stands between two rows of a `dialog_text`."""

ROW_AT_EDGE = "\n"
"""Stands there instead after a row that is full, and so may have been wrapped or cut off."""


class MenuKind(Enum):
    """Which keys make a choice."""

    LIST = auto()  # up and down, and then Enter
    BUTTONS = auto()  # left and right, and then Enter
    TYPED = auto()  # its first letter, and perhaps Enter


class Menu(Struct, frozen=True):
    """A dialog's choices."""

    kind: MenuKind
    labels: tuple[str, ...]
    cursor: int | None = None  # the index of the one that Enter would choose, if the screen shows that


class ParsedScreen(Struct, frozen=True):
    """One look at one screen, with no memory of the last.

    `fault` is set only for the CLI's own notice, as the last word of the newest turn or as its dialog. An error that
    is still being retried is no fault, unless it names a spent allowance.
    """

    activity: Activity = Activity.UNKNOWN
    reason: str = ""  # for the operator: the dialog's question, the retry notice, the running tool
    rule: str | None = None  # the id of the rule that decided
    row: int | None = None  # and the row that it matched, from 0
    fault: Fault | None = None
    ending: Ending | None = None  # the CLI's own mark that the newest turn is over
    in_turn: bool = False  # a dialog belongs to a running turn, rather than to start-up or a picker
    resumes: bool = False  # the CLI says that it will continue by itself at the reset
    prompts: tuple[str, ...] = ()  # those in the conversation, oldest first; not the queued ones or the draft
    reply: str | None = None  # the last assistant block of the newest turn, unless a tool call follows it
    earlier_reply: str | None = None  # the same of the turn before, if nothing but its closing line follows it
    reply_fault: Fault | None = None  # the error that `reply` reads as, when no work is running
    earlier_reply_fault: Fault | None = None  # the same of `earlier_reply`
    is_empty: bool = False  # nothing has been said below the CLI's banner
    joins: bool = False  # the newest prompt stands right below a tool call, so it has steered a running turn
    dialog_text: str = ""  # what a dialog says above its choices, which tells two with one question apart
    hides_question: bool = False  # the dialog is out of view, or describes the choice under its cursor instead
    menu: Menu | None = None
    draft: str = ""  # what someone has typed into the input box; a placeholder is none
    queued: tuple[str, ...] = ()  # the prompts that wait inside the CLI for the turn to end, oldest first
    background: str = ""  # what runs beside the turn or after it, in the CLI's words
    view: str = ""  # what is typed would not become a prompt of the conversation: why, and how to get back
    may_be_scrolled: bool = False  # its CLI can show an earlier point of the conversation without a sign of that
    is_guessed: bool = False  # no rule describes its input box or dialog, which was known by what all of them share
    model: str | None = None
    next_model: str | None = None  # `model`, unless it is only named above the last speech and so may be outdated
    progress: int = 0  # a checksum of the conversation that spinners, timers, hints and drafts leave unchanged

    @property
    def asks(self) -> str:
        """All that this screen shows of a dialog's question."""
        if self.hides_question:
            return ""
        # With nothing above its choices, the reason is one of their rows.
        return self.dialog_text if self.menu else self.dialog_text or self.reason


class NearMiss(Struct, frozen=True):
    """A rule whose words are on the screen and that did not decide."""

    rule: str
    row: int
    why: str  # "inside a tool's output", "vetoed by …", "not the last word"


class ScreenPart(Struct, frozen=True):
    """The rows that one mark, or one part of a frame, has taken."""

    first_row: int  # from 0
    last_row: int  # the last that belongs to it
    region: str  # or "frame", for rows of a frame that none of its groups names
    rule_id: str  # the id of the mark or frame
