"""A stopped conversation on its way to another account: where it can go, and what it takes along."""

import time
from pathlib import Path

from fleetview.agents.base import Move, TranscriptError, TranscriptRef
from fleetview.agents.toolkit.copying import copy_conversation, is_in_place, missing_copies
from fleetview.agents.toolkit.options import kept_options
from fleetview.core.model.enums import Activity, State
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Pane
from fleetview.engine.desk import Desk
from fleetview.engine.typist import Typist
from fleetview.host.processes import Process

_CANCEL_WAIT = 5.0


class Stranded:
    def __init__(self, desk: Desk, turn: Turn) -> None:
        if turn.transcript is None:
            raise FleetviewError(f"turn {turn.id} of {turn.name} has no transcript to carry over")
        if turn.cwd and not Path(turn.cwd).is_dir():
            raise FleetviewError(f"the conversation's folder is gone: {turn.cwd}")
        self._desk, self._agent, self.turn = desk, desk.kit.agents[turn.agent], turn
        self.transcript = turn.transcript
        panes = [pane for pane in desk.viewer.view.panes if pane.transcript == turn.transcript]
        # A dead pane's turn can be open too: Codex's daemon goes on with it.
        if running := turn.id if turn.is_open else next((pane.open_turn for pane in panes if pane.open_turn), None):
            raise FleetviewError(f"turn {running} of {turn.name} is still open, so its task would be done twice")
        self._holders = [pane for pane in panes if pane.state is not State.DEAD]
        known = (desk.dossier(pane).process for pane in self._holders)
        self.process = next((process for one in known if one and (process := Process.revive(one))), None)
        self.options = kept_options(self.process.argv if self.process else (), self._agent.spec.options)

    def obstacle(self, folder: Path) -> str | None:
        """Why the config folder cannot take it. Nothing is changed."""
        try:
            move = self._move(folder)
            missing_copies(move)
            if self._holders and is_in_place(move):
                return f"{self._holders[0].name} has the same transcript open, so quit it first"
        except TranscriptError as error:
            return str(error)
        return None

    def carry_to(self, folder: Path) -> tuple[str, ...]:
        """Returns the arguments that resume it there."""
        for pane in self._holders:
            self._bring_to_a_stop(pane)
        try:
            copy_conversation(move := self._move(folder))
        except TranscriptError as error:
            raise FleetviewError(str(error)) from error
        return *self.options.words, *move.arguments

    def _move(self, folder: Path) -> Move:
        return self._agent.move(TranscriptRef(self.transcript, self.turn.session_id), folder)

    def _bring_to_a_stop(self, pane: Pane) -> None:
        """An agent that means to continue at the reset would do the task a second time."""
        desk = self._desk
        typist = Typist(desk.kit, desk.dossier(pane), pane.name)
        reading = typist.look()
        if reading.activity is Activity.BUSY and pane.state is not State.EXHAUSTED:
            raise typist.refusal("is still at work on that conversation: interrupt it first")
        if not reading.resumes and reading.activity is not Activity.BUSY:
            return
        typist.interrupt()
        deadline = time.monotonic() + _CANCEL_WAIT
        while (reading := typist.look()).resumes or reading.activity is Activity.BUSY:
            if not desk.rest_until(deadline):
                raise typist.refusal("still means to continue by itself, so its conversation was not moved")
