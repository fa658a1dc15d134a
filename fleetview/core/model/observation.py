"""What the screen and the process of one agent say at one moment, and the timers that apply to it."""

from enum import Enum, auto
from typing import Annotated

from msgspec import Meta, Struct

from fleetview.core.model.enums import Activity
from fleetview.core.model.parsed_screen import ParsedScreen

SECOND_LOOK = 0.25
"""Seconds between two captures that must agree, because one capture can catch a half-drawn frame."""

STILL = 1.0
"""Seconds for which a screen must look idle. A CLI looks so between two steps, and writes its transcript later."""

Seconds = Annotated[float, Meta(gt=0, le=1e9)]


class Timers(Struct, frozen=True, forbid_unknown_fields=True):
    """The `[timers]` table of the settings."""

    grace: Seconds = 30.0  # an idle pane whose turn has no recorded end is waited for this long
    stall: Seconds = 600.0  # a turn with no progress for this long shows as stalled
    guessed_quarantine: Seconds = 3600.0  # a limit that states no reset quarantines for this long


class ProcessStatus(Enum):
    """What has become of an agent's process."""

    ALIVE = auto()
    SUSPENDED = auto()
    GONE = auto()


class TranscriptStatus(Enum):
    """How far the transcript can speak for the agent."""

    BOUND = auto()
    AWAITED = auto()  # none is bound or readable, and one may yet be
    NONE = auto()


class Observation(Struct, frozen=True):
    """The screen and the process at one moment."""

    now: float
    parsed: ParsedScreen | None = None  # None when there is no news of the screen
    rows: tuple[str, ...] = ()
    size: tuple[int, int] = (0, 0)
    is_fresh: bool = True  # the screen was captured in this pass
    process: ProcessStatus = ProcessStatus.ALIVE
    daemon_alive: bool | None = None  # None where the agent's own process runs its turns
    daemon_started_at: float | None = None
    exit_status: str | None = None
    reported_activity: Activity = Activity.UNKNOWN  # from the CLI's own status file
    transcript: TranscriptStatus = TranscriptStatus.NONE
    session_id: str | None = None  # of the bound transcript
    lacks_transcript: bool = False  # its CLI keeps one, and none can be read
    is_resumed: bool = False  # the agent was started on an old conversation, so its first screen is history
    headless: bool = False
    is_generic: bool = False  # nothing is known of how its screen is built

    @property
    def activity(self) -> Activity:
        if self.parsed is None or self.process is not ProcessStatus.ALIVE:
            return Activity.UNKNOWN
        if self.headless:
            return Activity.BUSY
        return self.reported_activity if self.goes_by_report else self.parsed.activity

    @property
    def goes_by_report(self) -> bool:
        """Whether the CLI's own status file says what the screen does not."""
        parsed = self.parsed
        if parsed is None or self.reported_activity is Activity.UNKNOWN:
            return False
        if parsed.activity is Activity.UNKNOWN:
            return True
        # A custom status line can hide every sign that an answer is streaming.
        may_be_streaming = parsed.activity is Activity.READY and parsed.reply is not None and parsed.ending is None
        return may_be_streaming and self.reported_activity is Activity.BUSY

    @property
    def is_bound(self) -> bool:
        return self.transcript is TranscriptStatus.BOUND

    @property
    def is_at_work(self) -> bool:
        """Whether it is busy, or shows a dialog that belongs to a running turn."""
        activity = self.activity
        if activity is Activity.DIALOG:
            return self.parsed is not None and self.parsed.in_turn
        return activity is Activity.BUSY

    @property
    def runs_nothing(self) -> bool:
        """Whether the process that would run a turn is gone."""
        if self.daemon_alive is None:
            return self.process is ProcessStatus.GONE
        return not self.daemon_alive
