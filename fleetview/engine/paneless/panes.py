"""What the watcher of a tmux server learns from the runs that `run` has noted."""

from functools import cached_property

from fleetview.core.model.checkpoint import Checkpoint, Run
from fleetview.core.model.ids import TranscriptRef
from fleetview.host.processes import is_same_process
from fleetview.ledger.ledger import Ledger


class NotedRuns:
    """It lasts for one pass, and costs nothing unless it is asked."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    @cached_property
    def _bound(self) -> list[Checkpoint]:
        checkpoints = (row.checkpoint for row in self._ledger.paneless.all())
        return [checkpoint for checkpoint in checkpoints if checkpoint and checkpoint.position.ref]

    def transcript_of(self, run: Run) -> TranscriptRef | None:
        """For a pane's agent that ended before it was bound."""
        for noted in self._bound:
            if run.process and noted.run.process and is_same_process(run.process, noted.run.process):
                return noted.position.ref
        return None

    def held_outside_tmux(self, agent: str) -> list[Checkpoint]:
        """The living runs whose conversations no pane can have."""
        return [
            noted
            for noted in self._bound
            if noted.run.agent == agent and noted.run.died_at is None and not noted.is_under_tmux
        ]
