"""What a simulated agent has to show, and the two things in which the CLIs differ: their screens and their records."""

import time
from collections import deque
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from fleetview.demo.simulator.behaviours import Step

Doing = Literal["nothing", "working", "streaming", "asking", "awaiting"]
SPINNER = "\0"  # stands for the one row that changes ten times a second


def hours_ahead(hours: int) -> int:
    """The time that lies so many hours after the start of the current one. Allowances reset on the hour."""
    return (int(time.time()) // 3600 + hours) * 3600


class Clock:
    """The time that goes into the records. It is set back while an earlier turn is written."""

    def __init__(self) -> None:
        self.behind = 0.0

    def __call__(self) -> float:
        return time.time() - self.behind


class Entry(NamedTuple):
    """One block of the conversation on the screen."""

    kind: Literal["prompt", "text", "running", "tool", "fault", "notice", "subagent", "closing", "interrupted"]
    text: str = ""
    step: Step = Step()
    seconds: float = 0.0
    at: float = 0.0


class AgentState:
    """What the screen is drawn from."""

    def __init__(self) -> None:
        self.entries: deque[Entry] = deque(maxlen=100)
        self.doing: Doing = "nothing"
        self.draft = ""
        self.queued: list[str] = []
        self.choice = 0  # in the approval dialog
        self.began = 0.0  # when the turn started
        self.resumes_at: float | None = None  # when it will continue by itself after a limit


class AgentScreen(Protocol):
    """How one CLI draws each part of its screen, as coloured rows."""

    choices: int  # in the approval dialog; the last one refuses
    approving_keys: str
    refusing_keys: str

    def banner(self, width: int) -> list[str]: ...

    def entry(self, entry: Entry, width: int) -> list[str]: ...

    def below(self, state: AgentState, width: int) -> list[str]:
        """What follows the conversation: the spinner, queued prompts or a dialog."""

    def bottom(self, state: AgentState, width: int) -> list[str]:
        """The input box and the footer."""

    def spinner(self, state: AgentState, seconds: float) -> str: ...

    def title(self, state: AgentState, seconds: float) -> str: ...


class Records(Protocol):
    """Each method writes what the real CLI writes at that moment."""

    folder: Path
    waits_out_limits: bool  # it continues by itself at the reset
    takes_back_prompts: bool  # an interrupt before the first word returns the prompt to the input box

    def begin(self) -> None:
        """Start a new conversation."""

    def resume(self, session_id: str) -> Sequence[Entry]:
        """Raises FileNotFoundError for a conversation that this credential does not have."""

    def status(self, doing: Doing) -> None: ...

    def prompt(self, text: str, steering: bool = False) -> None: ...

    def reply(self, step: Step) -> None: ...

    def result(self, step: Step) -> None: ...

    def spawn(self, step: Step) -> Iterable[Entry]:
        """Start a subagent."""

    def collect(self, step: Step, resets_at: int) -> Entry:
        """End that subagent, and report it to its parent."""

    def finish(self, answer: str, seconds: float) -> None: ...

    def fail(self, failure: str, resets_at: int) -> Sequence[Entry]: ...

    def interrupt(self, partial: str) -> None: ...

    def close(self) -> None: ...
