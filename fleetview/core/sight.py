"""What the screen and the process say at one moment, and what is remembered of earlier moments."""

from dataclasses import dataclass
from enum import Enum, auto

from fleetview.core.model.enums import Activity, Cause
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.values import Fault

SECOND_LOOK = 0.25  # a capture can catch a half-drawn frame
STILL = 1.0  # a CLI looks idle for an instant between two steps, and writes its transcript after its screen


class Life(Enum):
    ALIVE = auto()
    SUSPENDED = auto()
    GONE = auto()


class Transcript(Enum):
    """How far the transcript can speak for the agent."""

    BOUND = auto()
    AWAITED = auto()  # none is bound or readable, and one may yet be
    NONE = auto()


@dataclass(frozen=True, slots=True)
class Timers:
    grace: float = 30.0
    stall: float = 600.0


@dataclass(frozen=True, slots=True)
class Sight:
    now: float
    reading: ParsedScreen | None = None  # None when there is no news of the screen
    rows: tuple[str, ...] = ()
    size: tuple[int, int] = (0, 0)
    looked: bool = True  # the screen was captured in this pass
    life: Life = Life.ALIVE
    runner_alive: bool | None = None  # None where the agent's own process runs its turns
    runner_born: float | None = None
    exit_status: str | None = None
    status: Activity = Activity.UNKNOWN  # from the CLI's own status file
    transcript: Transcript = Transcript.NONE
    replays: bool = False
    headless: bool = False
    is_generic: bool = False  # nothing is known of how its screen is built

    @property
    def activity(self) -> Activity:
        if self.reading is None or self.life is not Life.ALIVE:
            return Activity.UNKNOWN
        if self.headless:
            return Activity.BUSY
        return self.status if self.reading.activity is Activity.UNKNOWN else self.reading.activity

    @property
    def is_at_work(self) -> bool:
        asks = self.activity is Activity.DIALOG and self.reading is not None and self.reading.in_turn
        return asks or self.activity is Activity.BUSY

    @property
    def runs_nothing(self) -> bool:
        return self.life is Life.GONE if self.runner_alive is None else not self.runner_alive


@dataclass(slots=True)
class Sighting:
    """A limit or an error that has been the screen's last word, at every look since it appeared."""

    fault: Fault
    since: float
    confirmed_at: float  # the latest fresh look that showed it
    dismissed: str = ""  # why it is not believed

    def is_confirmed(self, sight: Sight) -> bool:
        """An error waits for the transcript's better word; a limit must stop work going to its account soon."""
        is_bound = sight.transcript is Transcript.BOUND
        needed = SECOND_LOOK if self.fault.cause is Cause.SPENT else STILL if is_bound else 0
        return not self.dismissed and self.confirmed_at - self.since >= needed


@dataclass(slots=True)
class Memory:
    """It is stored, so that timers run on from one command to the next and from one watcher to the next."""

    looked: bool = False
    size: tuple[int, int] = (0, 0)
    progress: int = 0
    progress_at: float = 0.0
    moved_at: float | None = None  # when the screen was last seen to change
    rest_since: float | None = None
    prompt: str = ""  # the newest on screen that a turn has accounted for
    prompt_count: int = 0  # how often it stood there, so that a deliberate repeat is noticed
    failed_prompts: tuple[int, ...] = ()  # checksums, to know an old failure when it is drawn again
    at_work: bool = False  # the present spell of work already has its turn
    notice: Sighting | None = None

    def hear_of_progress(self, at: float) -> None:
        """The transcript has grown, so whatever the screen showed before must be seen again."""
        self.progress_at, self.rest_since = max(self.progress_at, at), None
        if self.notice and not self.notice.dismissed:
            self.notice = None

    def restart_timers(self, now: float) -> None:
        self.progress_at, self.rest_since = now, None
        if self.notice:
            self.notice.confirmed_at = self.notice.since = min(now, self.notice.since)
