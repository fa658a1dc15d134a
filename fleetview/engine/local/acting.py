"""The calls that change the ledger, or act on a pane, at once."""

import os
from collections.abc import Sequence
from contextlib import suppress

from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.errors import LedgerError, TmuxError, UnknownNameError
from fleetview.core.model.ids import Ref
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Credential, Pane
from fleetview.core.model.worker import Worker
from fleetview.engine.fleet import (
    AnswerResult,
    InterruptResult,
    LaunchPlan,
    SendRequest,
    WaitResult,
)
from fleetview.engine.local.base import Calls
from fleetview.engine.resolve import name_in
from fleetview.engine.usage.turns import with_usage


class ActingCalls(Calls):
    """None of them stores an order."""

    # Changing the ledger

    def quarantine(self, credential: Ref, seconds: float | None, reason: str) -> Credential:
        from fleetview.engine.orders import operator

        with self._current(acts=True):
            return operator.quarantine(self._monitor, name_in(credential), seconds, reason)

    def release(self, credential: Ref, reason: str) -> Credential:
        from fleetview.engine.orders import operator

        with self._current(acts=True):
            return operator.release(self._monitor, name_in(credential), reason)

    def settle(self, turn: Ref, outcome: Outcome, reason: str) -> Turn:
        from fleetview.engine.orders import operator

        with self._current(acts=True):
            found = self._turn(turn)
            worker = self._monitor.ledgers.current.workers.get(found.worker)
            has_stopped = worker is not None and worker.latest_turn == found.id and worker.unfinished
            if has_stopped and operator.call_off_recovery(self._monitor, found.worker, "settled it"):
                self._warn(f"the recovery of {found.name} is cancelled")
            return with_usage(self._monitor, [operator.force_settle(self._monitor, found.id, outcome, reason)])[0]

    def acknowledge(self, pane: Ref) -> None:
        from fleetview.engine.orders import operator

        with self._current(acts=True):
            try:
                subject: Pane | Worker = self._pane(pane)
            except UnknownNameError:
                subject = self._worker(pane)
            operator.acknowledge(self._monitor, subject)

    def mark_read(self, pane: Ref) -> None:
        from fleetview.engine.orders import operator

        with self._current():
            operator.mark_read(self._monitor, self._pane(pane))

    def host_of_key(self, key: str, otherwise: str | None, instead_of: str | None) -> str | None:
        """The host that a prompt with this key was given to. If that is none or `instead_of`, it is now `otherwise`."""
        name = f"host of key:{key}"
        with self._current(acts=True):
            ledger = self._monitor.ledgers.writer()
            with ledger.transaction():
                if otherwise and ledger.get_property(name) in (None, instead_of):
                    ledger.set_property(name, otherwise)
                host: str | None = ledger.get_property(name)
            return host

    # Acting on panes

    def type(self, pane: Ref, keys: str) -> None:
        """The operator sees where these go, so a suspended agent's shell may get them: that is how `fg` is typed."""
        with self._current(acts=True):
            self._input(self._pane(pane)).keyboard.press(keys)

    def answer(self, pane: Ref, choice: str, dialog: str | None = None) -> AnswerResult:
        from fleetview.engine.orders.answer import answer_dialog

        with self._current(needs_server=True, acts=True):
            return answer_dialog(self._monitor, self._pane(pane), choice, dialog)

    def interrupt(self, pane: Ref) -> InterruptResult:
        from fleetview.engine.orders import operator

        with self._current(needs_server=True, acts=True):
            found = self._pane(pane)
            was_planned = False
            with suppress(LedgerError):  # an interrupt needs no ledger
                was_planned = operator.call_off_recovery(self._monitor, found.worker, "interrupted it")
            if was_planned and found.state is State.DEAD:
                return InterruptResult(found.name, was_pressed=False, was_planned=True)
            was_pressed = self._input(found).interrupt(has_open_turn=found.open_turn is not None)
            return InterruptResult(found.name, was_pressed, was_planned)

    def send(self, request: SendRequest) -> WaitResult:
        from fleetview.engine.orders.send import send

        # A repeated key is answered from the ledger, even when its server has gone.
        with self._current(needs_server=request.key is None, acts=True):
            return self._result_with_usage(send(self._monitor, request))

    def plan_launch(
        self, agent: str, arguments: Sequence[str], continues: Ref | None = None, timeout: float | None = 0
    ) -> LaunchPlan:
        from fleetview.engine.credentials import placement
        from fleetview.engine.orders import launch
        from fleetview.engine.paneless.note import note_run
        from fleetview.engine.workers.handover import hand_over

        monitor = self._monitor
        with self._current(acts=True):
            stopped = self._turn(continues) if continues else None
            plan = placement.retry_until_healthy(
                monitor, lambda: launch.plan_launch(monitor, agent, arguments, stopped), timeout
            )
            if stopped:
                hand_over(monitor, stopped)
            note_run(self._context, monitor.ledgers.writer(), self._context.agent(agent), plan)
            return plan

    def go_to(self, pane: Ref) -> Sequence[str] | None:
        server = self._context.server
        with self._current(acts=True):
            target = self._pane(pane).id
        if server.own_pane:
            with suppress(TmuxError):
                server.run("switch-client", "-Z", "-t", target)
                return None
        # tmux refuses to attach from inside another server unless TMUX is unset. Detaching is the way back.
        prefix = ["env", "-u", "TMUX"] if os.environ.get("TMUX") else []
        return [*prefix, *server.command("attach-session", "-t", target)]
