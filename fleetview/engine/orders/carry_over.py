"""A stopped conversation on its way to another credential: where it can go, and what it takes along."""

from pathlib import Path

from fleetview.agents.base import Move, TranscriptError
from fleetview.agents.toolkit.copying import copy_conversation, is_in_place, missing_copies
from fleetview.agents.toolkit.options import kept_options
from fleetview.core.model.enums import Activity, State
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Pane
from fleetview.engine.monitor import Monitor
from fleetview.engine.orders.input import PaneInput
from fleetview.host.processes import Process

_CANCEL_WAIT = 5.0


class CarryOver:
    """Creating one changes nothing, and fails if the conversation cannot be moved anywhere."""

    def __init__(self, monitor: Monitor, turn: Turn) -> None:
        if turn.transcript is None:
            raise FleetviewError(f"turn {turn.id} of {turn.name} has no transcript to carry over")
        if turn.cwd and not Path(turn.cwd).is_dir():
            raise FleetviewError(f"the conversation's folder is gone: {turn.cwd}")
        panes = [pane for pane in monitor.view.panes if pane.transcript == turn.transcript]
        _require_no_open_turn(turn, panes)

        self._monitor = monitor
        self._agent = monitor.context.agents[turn.agent]
        self._living_panes = [pane for pane in panes if pane.state is not State.DEAD]
        self.turn = turn
        self.transcript = turn.transcript
        self.process = self._find_process()
        argv = self._agent.without_key_arguments(self.process.argv) if self.process else ()
        self.options = kept_options(argv, self._agent.spec.options)

    def _find_process(self) -> Process | None:
        for pane in self._living_panes:
            process_id = self._monitor.checkpoint(pane).run.process
            process = Process.revive(process_id) if process_id else None
            if process:
                return process
        return None

    def obstacle(self, folder: Path) -> str | None:
        """Why the config folder cannot take it. Nothing is changed."""
        try:
            move = self._move(folder)
            missing_copies(move)
            if self._living_panes and is_in_place(move):
                return f"{self._living_panes[0].name} has the same transcript open, so quit it first"
        except TranscriptError as error:
            return str(error)
        return None

    def carry_to(self, folder: Path) -> tuple[str, ...]:
        """Returns the arguments that resume it there."""
        for pane in self._living_panes:
            self._cancel_continuation(pane)
        try:
            move = self._move(folder)
            copy_conversation(move)
        except TranscriptError as error:
            raise FleetviewError(str(error)) from error
        return *self.options.words, *move.arguments

    def _move(self, folder: Path) -> Move:
        return self._agent.move(TranscriptRef(self.transcript, self.turn.session_id), folder)

    def _cancel_continuation(self, pane: Pane) -> None:
        """An agent that means to continue at the reset would do the task a second time."""
        monitor = self._monitor
        pane_input = PaneInput(monitor.context, monitor.checkpoint(pane).run, pane.name)
        parsed = pane_input.parse_now()
        if parsed.activity is Activity.BUSY and pane.state is not State.EXHAUSTED:
            raise pane_input.refusal("is still at work on that conversation: interrupt it first")
        if not _means_to_go_on(parsed):
            return

        pane_input.interrupt()
        deadline = monitor.context.clock.deadline(_CANCEL_WAIT)
        while _means_to_go_on(pane_input.parse_now()):
            if not monitor.advance(deadline):
                raise pane_input.refusal("still means to continue by itself, so its conversation was not moved")


def _means_to_go_on(parsed: ParsedScreen) -> bool:
    """Some CLIs retry a limit for hours, and look busy meanwhile."""
    return parsed.resumes or parsed.activity is Activity.BUSY


def _require_no_open_turn(turn: Turn, panes: list[Pane]) -> None:
    """A dead pane's turn can be open too: Codex's daemon goes on with it."""
    open_turns = [turn.id] if turn.is_open else [pane.open_turn for pane in panes if pane.open_turn]
    if open_turns:
        raise FleetviewError(f"turn {open_turns[0]} of {turn.name} is still open, so its task would be done twice")
