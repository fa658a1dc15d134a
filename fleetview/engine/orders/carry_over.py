"""A stopped conversation on its way to another credential: where it can go, and what it takes along."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from fleetview.agents.base import TranscriptError
from fleetview.agents.toolkit.copying import is_in_place
from fleetview.core.model.enums import Activity, State
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.launch import Launch
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Pane
from fleetview.core.model.worker import Worker
from fleetview.engine.fleet import LaunchPlan
from fleetview.engine.monitor import Monitor
from fleetview.engine.orders.input import PaneInput
from fleetview.engine.watch.launches import launch_of
from fleetview.engine.workers.relaunch import UNKNOWN_LAUNCH, screen_of, stop_detached_turn
from fleetview.engine.workers.resuming import Resumer
from fleetview.host.processes import Process

_CANCEL_WAIT = 5.0


class CarryOver:
    """Creating one changes nothing, and fails if the conversation cannot be moved anywhere."""

    def __init__(self, monitor: Monitor, turn: Turn, environment: Mapping[str, str]) -> None:
        """`environment` is that of the process which will become the agent."""
        if turn.transcript is None:
            raise FleetviewError(f"turn {turn.id} of {turn.name} has no transcript to carry over")
        if turn.cwd and not Path(turn.cwd).is_dir():
            raise FleetviewError(f"the conversation's folder is gone: {turn.cwd}")
        panes = [pane for pane in monitor.view.panes if pane.transcript == turn.transcript]
        if turn.session_id:
            panes = [pane for pane in panes if pane.session_id in (None, turn.session_id)]
        _require_no_open_turn(turn, panes)

        self._monitor = monitor
        self._agent = monitor.context.agents[turn.agent]
        self._living_panes = [pane for pane in panes if pane.state is not State.DEAD]
        self.turn = turn
        self.transcript = turn.transcript
        # One database holds many conversations.
        is_named_by_path = turn.transcript.endswith(".jsonl")
        self.conversation = turn.transcript if is_named_by_path else f"{turn.transcript}#{turn.session_id}"
        self.process = self._find_process()
        ledger = monitor.ledgers.current
        stored = ledger.workers.get(turn.worker)
        launch = self._launch(stored)
        self.gaps = launch.gaps if launch.program else (UNKNOWN_LAUNCH,)
        self._worker = Worker(
            turn.name,
            turn.agent,
            id=turn.worker or "",
            cwd=turn.cwd or os.path.realpath("."),
            credential=turn.credential,
            session_id=turn.session_id,
            transcript=turn.transcript,
            launch=launch,
            latest_turn=turn.id,
            process=stored.process if stored else None,
        )
        # The caller's own values count. The old agent's fill in the rest, such as the address of a gateway.
        self._variables = {name: value for name, value in launch.variables.items() if name not in environment}
        self.environment = {**self._variables, **environment}
        is_shown = stored and self.process and stored.process == self.process.id
        screen = screen_of(monitor.context, ledger, stored) if stored and is_shown else ()
        self._resumer = Resumer(monitor.context, ledger, self._worker, self.environment, screen)

    def _launch(self, worker: Worker | None) -> Launch:
        if worker and worker.launch.program:
            return worker.launch
        process = self.process
        if process is None or process.has_erased_arguments or not process.argv:
            return Launch()
        return launch_of(self._monitor.context, self._agent, process.argv, process.environment, process.cwd)

    def _find_process(self) -> Process | None:
        for pane in self._living_panes:
            process_id = self._monitor.checkpoint(pane).run.process
            process = Process.revive(process_id) if process_id else None
            if process:
                return process
        return None

    def obstacle(self, credential: str, arguments: Sequence[str]) -> str | None:
        """Why the credential cannot take it. Nothing is changed."""
        try:
            move = self._resumer.plan(credential, arguments).move
            if move is None:
                return f"there is no conversation to resume in {self.transcript}"
            if self._living_panes and is_in_place(move):
                return f"{self._living_panes[0].name} has the same transcript open, so quit it first"
        except (FleetviewError, TranscriptError) as error:
            return str(error)
        return None

    def carry_to(self, credential: str, arguments: Sequence[str]) -> LaunchPlan:
        """Copies it, and returns the plan that resumes it there."""
        plan = self._resumer.plan(credential, arguments)
        for pane in self._living_panes:
            self._cancel_continuation(pane)
        if not self._living_panes:
            stop_detached_turn(self._monitor.context, self._worker)
        plan.copy_conversation()
        variables = {**self._variables, **plan.payment.variables}
        return LaunchPlan(credential, (*plan.program, *plan.arguments), variables, plan.payment.keys, plan.folder)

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
