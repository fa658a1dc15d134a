"""One turn: what scripts are told about it, and what the watcher must remember to settle it."""

from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from fleetview.core.model.changes import AskedEdits, FileChange
from fleetview.core.model.enums import Outcome, Witness
from fleetview.core.model.ids import LOCAL_HOST, Ref, SourceId
from fleetview.core.model.records import Stop
from fleetview.core.model.usage import UNCOUNTED, Usage
from fleetview.core.model.values import Fault, Subagent

PROMPT_NOT_TAKEN = "PROMPT_NOT_TAKEN"
"""The diagnostic of a sent turn that ended without the agent having taken its prompt."""

KEYLESS_KEPT = 20
"""How many of an agent's turns with no key are kept at hand, because a transcript that is bound late may adopt them."""


class Phase(StrEnum):
    """Where a turn stands in the table of `turns.lifecycle`."""

    SENT = "sent"  # recorded by `send`; the agent has not been seen to take it
    RUNNING = "running"
    PAUSED = "paused"  # the model has stopped, and the CLI may yet go on
    WAITING = "waiting"  # the model has answered, and subagents of this turn have yet to report
    SETTLED = "settled"


class TurnProgress(Struct, frozen=True):
    """The output of a turn so far."""

    all_text: str = ""  # every message, cut a little past the length of a partial
    message: str = ""  # the latest message
    message_id: str = ""
    is_answer: bool = False  # nothing has shown `message` to be interim
    tool: str = ""  # the call that has no result yet
    tool_id: str = ""
    step_id: str = ""
    step_tokens: int = 0
    last_step_called_tool: bool = False  # so the model is not done
    from_screen: bool = False
    nudged: bool = False  # it has been told to wind down
    stop: Stop | None = None
    recorded_at: float | None = None  # the time of the latest record
    # Both are without hunks, which are read from the transcript when they are wanted.
    asked: tuple[AskedEdits, ...] = ()
    files: tuple[FileChange, ...] = ()  # what its own calls have written, from its folder. It outlasts the settling


NO_PROGRESS = TurnProgress()


class ForcedBy(Struct, frozen=True):
    """Who force-settled a turn, and why."""

    by: str
    reason: str


class Turn(Struct, frozen=True):
    """One prompt, and what came of it."""

    id: str
    pane: str
    name: str
    agent: str
    started_at: float
    prompt: str = ""
    key: str | None = None  # the same wherever its opening record is copied to; None until a transcript has it
    credential: str | None = None
    model: str | None = None
    provider: str | None = None
    cwd: str = ""
    session_id: str | None = None
    transcript: str | None = None
    phase: Phase = Phase.RUNNING
    outcome: Outcome = Outcome.OPEN
    answer: str | None = None
    late_answer: str | None = None
    partial: str | None = None
    error: str | None = None
    fault: Fault | None = None
    source: Witness = Witness.TRANSCRIPT
    forced_by: ForcedBy | None = None
    steps: int = 0
    max_steps: int | None = None
    sent: bool = False  # its prompt came from `send`, so it is known to the letter
    steers: int = 0  # prompts that joined it while it ran
    tokens: int = 0
    settled_at: float | None = None
    diagnostics: tuple[str, ...] = ()
    subagents: tuple[Subagent, ...] = ()
    progress: TurnProgress = NO_PROGRESS
    # Added to its times, this puts it after the turn before it, although the clock was set back between them.
    clock_offset: float = 0.0
    worker: str | None = None
    continues: str | None = None  # the id of the turn whose work it takes up
    usage: Usage = UNCOUNTED  # it is stored apart, and added as the turn leaves the engine
    revision: int = 0  # of the stored row that this was made from; 0 if there is none
    host: str = LOCAL_HOST
    server: str | None = None  # as in `SourceId`

    @property
    def source_id(self) -> SourceId:
        return SourceId(self.host, self.server)

    @property
    def ref(self) -> Ref:
        return self.source_id.ref(self.id)

    @property
    def is_open(self) -> bool:
        return self.outcome is Outcome.OPEN

    @property
    def is_live(self) -> bool:
        """Whether more news of it is expected. A subagent can run on after its turn has settled."""
        return self.is_open or bool(self.running_subagents)

    @property
    def forced(self) -> bool:
        return self.forced_by is not None

    @property
    def running_subagents(self) -> tuple[Subagent, ...]:
        return tuple(child for child in self.subagents if child.outcome is Outcome.OPEN)

    @property
    def failed_subagents(self) -> tuple[Subagent, ...]:
        return tuple(child for child in self.subagents if child.outcome not in (Outcome.OPEN, Outcome.COMPLETED))

    def as_shown(self) -> "Turn":
        """The turn as views and events have it, without what changes at every write and is only the watcher's."""
        return replace(self, progress=NO_PROGRESS, revision=0)
