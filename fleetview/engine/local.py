"""The fleet of a tmux server on this machine."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from fleetview.core.model.enums import Outcome
from fleetview.core.model.errors import FleetviewError, TmuxError
from fleetview.core.model.screen import StyledScreen
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Alert, Conversation, Explanation, FleetView, Pane
from fleetview.engine import actions, dispatch, launching
from fleetview.engine.alerts import Alerts
from fleetview.engine.conversations import Conversations
from fleetview.engine.desk import Desk
from fleetview.engine.explaining import explain_pane
from fleetview.engine.fleet import FRAME, CarryResult
from fleetview.engine.kit import Kit
from fleetview.engine.mirrors import Mirrors
from fleetview.engine.sending import Request, require_taken
from fleetview.host.keyboard import Keyboard
from fleetview.host.tmux import Server
from fleetview.settings.schema import Settings


class LocalFleet:
    """Implements `Fleet`, which says what each method does."""

    def __init__(self, server: Server, settings: Settings, read_only: bool = False) -> None:
        self._desk = desk = Desk(Kit(server, settings), read_only, watches_on=True, is_console=True)
        self._mirrors, self._conversations, self._alerts = Mirrors(desk), Conversations(desk), Alerts(desk)
        self._is_looking = False

    def look(self) -> FleetView:
        is_first, self._is_looking = not self._is_looking, True
        return self._desk.fresh(needs_server=False) if is_first else self._desk.look()

    def rest(self, at_most: float) -> None:
        desk, deadline = self._desk, time.monotonic() + at_most
        while True:
            due, descriptor = self._mirrors.due_in()
            left = min(due, deadline - time.monotonic())
            was_woken = desk.rest(left, descriptor)
            if was_woken or left <= 0 or desk.shift.watcher or desk.has_news():
                return

    def wake(self) -> None:
        self._desk.doorbell.ring()

    def close(self) -> None:
        self._mirrors.close()
        self._desk.close()

    def _pane(self, pane_id: str) -> Pane:
        self._catch_up()
        return self._desk.pane(pane_id)

    def _catch_up(self) -> None:
        """An instance that only acts must not keep the lease, because nothing would renew it."""
        if not self._is_looking:
            with self._desk.on_duty(needs_server=False):
                pass

    def pictures(self, panes: Sequence[str], history: int = 0, frame: float = FRAME) -> Mapping[str, StyledScreen]:
        self._catch_up()
        return self._mirrors.pictures(panes, history, frame)

    def conversation(self, pane: str, earlier: bool = False) -> Conversation:
        return self._conversations.of(self._pane(pane), earlier)

    def turns(self, pane: str | None = None) -> Sequence[Turn]:
        self._catch_up()
        return self._desk.turns(pane)

    def explain(self, pane: str) -> Explanation:
        return explain_pane(self._desk, self._pane(pane))

    def alerts(self) -> Sequence[Alert]:
        view = self._desk.viewer.view
        self._alerts.run_command(view)
        return self._alerts.for_terminal(view)

    def quarantine(self, credential: str, seconds: float | None, reason: str) -> None:
        actions.quarantine(self._desk, credential, seconds, reason)

    def release(self, credential: str, reason: str) -> None:
        actions.release(self._desk, credential, reason)

    def settle(self, turn: str, outcome: Outcome, reason: str) -> Turn:
        self._catch_up()
        return actions.force_settle(self._desk, turn, outcome, reason)

    def acknowledge(self, pane: str) -> None:
        actions.acknowledge(self._desk, self._pane(pane))

    def mark_read(self, pane: str) -> None:
        actions.mark_read(self._desk, self._pane(pane))

    def type(self, pane: str, keys: str) -> None:
        """The operator sees where these go, so a suspended agent's shell may get them: that is how `fg` is typed."""
        self._desk.require_actions()
        Keyboard(self._desk.kit.server, self._desk.dossier(self._pane(pane)).server, pane).press(keys)

    def interrupt(self, pane: str) -> None:
        if not dispatch.interrupt(self._desk, found := self._pane(pane)):
            raise FleetviewError(f"{found.name} has nothing to interrupt")

    def send(self, pane: str, text: str) -> Turn:
        with self._desk.on_duty():
            turn = dispatch.deliver(self._desk, Request(text), pane)
        assert turn is not None, "only a command opens no turn, and none is allowed here"
        return require_taken(turn)

    def carry_over(self, pane: str) -> CarryResult:
        with self._desk.on_duty():
            carried = launching.carry_over(self._desk, left := self._desk.pane(pane))
            with suppress(FleetviewError):  # the work goes on, whether or not the pane that it left can be noted
                actions.acknowledge(self._desk, left)
            return carried

    def go_to(self, pane: str) -> Sequence[str] | None:
        self._desk.require_actions()
        server, target = self._desk.kit.server, self._pane(pane).id
        if server.own_pane:
            with suppress(TmuxError):
                server.run("switch-client", "-Z", "-t", target)
                return None
        # tmux refuses to attach from inside another server unless TMUX is unset. Detaching is the way back.
        prefix = ["env", "-u", "TMUX"] if os.environ.get("TMUX") else []
        return [*prefix, *server.command("attach-session", "-t", target)]
