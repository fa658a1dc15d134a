"""What a simulated agent has to show, and the two things in which the CLIs differ: their looks and their records."""

import time
from collections import deque
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from fleetview.demo.simulator.plots import Step

Doing = Literal["nothing", "working", "streaming", "asking", "awaiting"]
SPINNER = "\0"  # stands for the one row that changes ten times a second


class Clock:
    """The time that goes into the records. It is set back while an earlier turn is written."""

    def __init__(self) -> None:
        self.behind = 0.0

    def __call__(self) -> float:
        return time.time() - self.behind


class Entry(NamedTuple):
    kind: Literal["prompt", "text", "running", "tool", "fault", "notice", "subagent", "closing", "interrupted"]
    text: str = ""
    step: Step = Step()
    seconds: float = 0.0
    at: float = 0.0


class Scene:
    def __init__(self) -> None:
        self.entries: deque[Entry] = deque(maxlen=100)
        self.doing: Doing = "nothing"
        self.draft = ""
        self.queued: list[str] = []
        self.choice = 0  # in the approval dialog
        self.began = 0.0
        self.resumes_at: float | None = None


class Looks(Protocol):
    choices: int  # the last one refuses
    approving_keys: str
    refusing_keys: str

    def banner(self, width: int) -> list[str]: ...

    def entry(self, entry: Entry, width: int) -> list[str]: ...

    def below(self, scene: Scene, width: int) -> list[str]:
        """What follows the conversation: the spinner, queued prompts or a dialog."""

    def bottom(self, scene: Scene, width: int) -> list[str]:
        """The input box and the footer."""

    def spinner(self, scene: Scene, seconds: float) -> str: ...

    def title(self, scene: Scene, seconds: float) -> str: ...


class Records(Protocol):
    """Each method writes what the real CLI writes at that moment."""

    folder: Path
    waits_out_limits: bool  # it continues by itself at the reset
    takes_back_prompts: bool  # an interrupt before the first word returns the prompt to the input box

    def begin(self) -> None:
        """Start a new conversation."""

    def resume(self, session_id: str) -> Sequence[Entry]:
        """Raises FileNotFoundError for a conversation that this account does not have."""

    def status(self, doing: Doing) -> None: ...

    def prompt(self, text: str, steering: bool = False) -> None: ...

    def reply(self, step: Step) -> None: ...

    def result(self, step: Step) -> None: ...

    def spawn(self, step: Step) -> Iterable[Entry]: ...

    def collect(self, step: Step, resets_at: int) -> Entry: ...

    def finish(self, answer: str, seconds: float) -> None: ...

    def fail(self, failure: str, resets_at: int) -> Sequence[Entry]: ...

    def interrupt(self, partial: str) -> None: ...

    def close(self) -> None: ...
