"""One run with no pane, for the length of a pass."""

from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from fleetview.agents.toolkit.programs import is_shell
from fleetview.core.model.checkpoint import Checkpoint, Invocation
from fleetview.core.model.ids import ProcessId
from fleetview.core.model.inputs import TranscriptPart
from fleetview.engine.watch.tracked import TrackedAgent
from fleetview.host.processes import DescribedProcess, Process, ProcessTable, is_same_process

_ROUNDING = 0.01  # transcripts have their times in milliseconds


@dataclass(eq=False)
class PanelessRun:
    """It is built afresh from its row in each pass, because any process may have made the last one."""

    id: int
    tracked: TrackedAgent
    invocation: Invocation
    is_left_to_pane: bool = False  # the watcher of a pane records it, or may yet
    is_tied: bool = False  # with a run that still lives, for a transcript
    is_over: bool = False  # nothing more can come of it
    unrecorded: tuple[TranscriptPart, ...] = ()  # what is not recorded as its own, and yet tells of its credential

    @property
    def since(self) -> float:
        """All that is older is history."""
        return self.tracked.run.first_seen - _ROUNDING

    @cached_property
    def described(self) -> Process:
        """As much of its process as was noted."""
        tracked = self.tracked
        argv = (tracked.agent.spec.program, *self.invocation.arguments)
        process = DescribedProcess(argv, self.invocation.variables, tracked.run.cwd)
        # A file's time is coarser than the clock.
        process.id = ProcessId(process.pid, self.since - 1)
        return process

    @cached_property
    def living_agent(self) -> Process | None:
        """The CLI itself, which is not there before the `exec`, and may be behind a wrapper."""
        tracked = self.tracked
        if tracked.process is None or tracked.is_gone:
            return None
        for member in ProcessTable().family(tracked.process.pid):
            if not is_shell(member) and tracked.agent.recognise(member.name, member.argv, member.executable):
                return member
        return None

    def has_process(self, other: ProcessId | None) -> bool:
        own = [self.tracked.run.process, self.living_agent.id if self.living_agent else None]
        return other is not None and any(process and is_same_process(process, other) for process in own)

    def checkpoint(self) -> Checkpoint:
        return replace(self.tracked.checkpoint(), invocation=self.invocation)
