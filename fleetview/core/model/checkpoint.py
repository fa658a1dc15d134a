"""What one watcher leaves for the next about a run: one agent's process in one pane."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct, field

from fleetview.core.model.ids import ProcessId, TranscriptRef
from fleetview.core.model.turn_state import ScreenHistory, TurnPointers

NOT_UNDERSTOOD = "this release of the CLI is not understood"
TIED = "nothing yet tells this pane's conversation from another with the same prompts"
"""The one reason for being unbound with which a transcript has been found and read."""


class Run(Struct):
    """Which process is the agent of which pane, and what has become of it."""

    server: str  # tells its tmux server from a later one on the same socket
    pane: str
    pane_pid: str
    agent: str
    first_seen: float
    process: ProcessId | None = None  # None if it was dead when first seen
    record_since: float | None = None  # its start, if that came after a pass; then all its turns are to be recorded
    declared: bool = False  # by a pane option
    recognised: bool = False  # its process is the CLI itself, so its files are on this machine
    may_be_wrapper: bool = False  # its process may yet become the CLI, or start it
    headless: bool = False
    left_pane: bool = False  # its pane is gone, or has another agent now
    died_at: float | None = None
    exit_status: str | None = None
    zone: str | None = None  # its `TZ`
    cwd: str = ""


class ParseStats(Struct, frozen=True):
    """How well a transcript is understood."""

    records: int = 0
    unknown: int = 0
    unreadable: int = 0
    unreadable_in_a_row: int = 0

    @property
    def is_broken(self) -> bool:
        """New kinds of row come with most releases. Only rows that give nothing at all mean a new format."""
        if self.unreadable_in_a_row >= 3:
            return True
        return self.records == 0 and self.unknown + self.unreadable >= 3

    def plus(self, records: int, unknown: int, unreadable: int) -> "ParseStats":
        in_a_row = 0 if records else self.unreadable_in_a_row + unreadable
        return ParseStats(self.records + records, self.unknown + unknown, self.unreadable + unreadable, in_a_row)

    @property
    def diagnostics(self) -> tuple[str, ...]:
        """Unknown rows are no trouble, unless they are all that there is."""
        found = []
        if self.is_broken:
            found.append(f"{NOT_UNDERSTOOD}: its transcript is in a format that cannot be read, so the screen decides")
        if self.unreadable:
            found.append(skipped_rows(self.unreadable, "unreadable"))
        return tuple(found)


def skipped_rows(count: int, kind: str) -> str:
    rows = "row" if count == 1 else "rows"
    return f"skipped {count} {kind} transcript {rows}"


class TranscriptPosition(Struct):
    """Which transcript is an agent's, and how far it has been read."""

    ref: TranscriptRef | None = None  # the last one, which is read for as long as a turn in it is open
    is_bound: bool = False
    why_unbound: str = ""
    cursor: dict[str, Any] | None = None
    stats: ParseStats = field(default_factory=ParseStats)
    daemon: ProcessId | None = None  # the process that runs the turns, where that is not the pane's
    is_resumed: bool = False  # the agent was started on an old conversation
    usage_cursor: dict[str, Any] | None = None  # how far its tokens, and its subagents', have been counted
    is_usage_due: bool = False  # it has been read further than it has been counted

    @property
    def bound(self) -> TranscriptRef | None:
        return self.ref if self.is_bound else None


class Invocation(Struct, frozen=True):
    """What `run` notes before it becomes an agent, so that the transcript can be found later. It holds no secret."""

    socket: str  # of the tmux server whose lists show its turns
    arguments: tuple[str, ...] = ()  # masked; one that may hold a secret is left empty
    prompt: str = ""  # masked; empty unless an argument is certain to be recorded as the prompt
    variables: Mapping[str, str] = field(default_factory=dict)
    has_key: bool = False  # in a variable, which may outrank a login
    provider: str | None = None  # the one that its credential is for
    is_under_tmux: bool = False  # so a watcher may take it for the agent of a pane
    is_claimed: bool = False  # a watcher has done so


class Checkpoint(Struct, frozen=True):
    """It is committed together with the turns, so that the cursor never runs ahead of them or lags behind."""

    run: Run
    position: TranscriptPosition = field(default_factory=TranscriptPosition)
    pointers: TurnPointers = field(default_factory=TurnPointers)
    history: ScreenHistory = field(default_factory=ScreenHistory)
    model: str | None = None
    provider: str | None = None
    credentials: Mapping[str, str] = field(default_factory=dict)  # its credential's name for each provider, or for ""
    prompted_at: float | None = None
    kept_account: str = ""  # the key of the account that it first worked with, if its CLI keeps that
    invocation: Invocation | None = None  # only of a run that has no pane

    @property
    def is_under_tmux(self) -> bool:
        """Whether `run` noted it, and did so under tmux."""
        return self.invocation is not None and self.invocation.is_under_tmux

    @property
    def credential(self) -> str | None:
        return self.credentials.get(self.provider or "")
