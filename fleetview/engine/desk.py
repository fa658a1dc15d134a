"""One engine: it keeps the view current, finds what an operator names, and opens the ledger for their actions."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

from fleetview.core.model.errors import FleetviewError, LedgerError, TmuxError, UsageError
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import FleetView, Pane
from fleetview.core.text.format import one_line
from fleetview.core.text.match import no_such_name
from fleetview.core.text.redact import secrets_in
from fleetview.engine.dossier import Dossier
from fleetview.engine.kit import Kit
from fleetview.engine.shift import FOLLOWING, Shift
from fleetview.engine.viewer import Viewer
from fleetview.host.activity import Waker
from fleetview.host.panes import find_target
from fleetview.host.processes import Process
from fleetview.ledger.database import decode
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.turns import is_turn_id
from fleetview.settings.paths import ledger_path


class Desk:
    def __init__(self, kit: Kit, read_only: bool = False, watches_on: bool = False, is_console: bool = False) -> None:
        self.kit, self.read_only, self.socket = kit, read_only, kit.server.socket
        self.shift = Shift(kit, read_only, watches_on)
        self.viewer = Viewer(kit, kit.server.own_pane if is_console else None, with_events=is_console)
        self.doorbell = Waker()
        self._pen: Ledger | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.shift.close()
        self.doorbell.close()
        if self._pen:
            self._pen.close()

    def look(self) -> FleetView:
        """The view, however old its pass is; it says so if it is stale."""
        self.shift.step()
        return self._refresh()

    def fresh(self, needs_server: bool = True) -> FleetView:
        """The view that a command may answer from."""
        self.shift.step_until_fresh()
        view = self._refresh()
        if needs_server and (view.no_server or view.stale):
            raise TmuxError(view.stale or f"no tmux server is running on {self.socket}")
        return view

    def _refresh(self) -> FleetView:
        try:
            return self.viewer.refresh(self.shift)
        except LedgerError as error:
            self.shift.give_up_on_stored(error)
            self.shift.step(sweep=True)
            return self.viewer.refresh(self.shift)

    def rest(self, at_most: float, or_until_readable: int | None = None) -> bool:
        """Until a pass is due or, where another process watches, until it may have written. True if woken."""
        watcher = self.shift.watcher
        due, output = watcher.due_in() if watcher else (FOLLOWING, None)
        return self.doorbell.sleep(min(at_most, due), output, or_until_readable)

    def has_news(self) -> bool:
        try:
            return self.viewer.has_news(self.shift)
        except LedgerError:
            return True

    @contextmanager
    def on_duty(self, needs_server: bool = True) -> Iterator[FleetView]:
        """A fresh view, for a caller that will not go on watching, and so must not keep the lease."""
        try:
            yield self.fresh(needs_server)
        finally:
            self.shift.step_down()

    def rest_until(self, deadline: float) -> bool:
        """Rest and step once. False, without doing so, once the monotonic `deadline` has passed."""
        if (left := deadline - time.monotonic()) <= 0:
            return False
        self.rest(left)
        self.shift.step()
        return True

    def require_actions(self) -> None:
        if self.read_only:
            raise UsageError("--read-only forbids every action")

    def pen(self) -> Ledger:
        """The stored ledger, on a connection of its own, so that this process's watcher sees the write as news."""
        self.require_actions()
        if self.shift.trouble:
            raise LedgerError(self.shift.trouble)
        self._pen = self._pen or Ledger(ledger_path())
        return self._pen

    def pane(self, named: str) -> Pane:
        """By its id, the name that `status` shows, or a tmux target."""
        panes, word = self.viewer.view.panes, named.strip()
        session, _, place = word.removeprefix("=").partition(":")
        for matches in (
            [pane for pane in panes if word == pane.id],
            [pane for pane in panes if word == pane.name],
            [pane for pane in panes if pane.tmux_session == session and _is_at(pane.target, place)],
            [pane for pane in panes if word.casefold() == pane.name.casefold()],
        ):
            if len(matches) > 1:
                options = ", ".join(f"{pane.name} ({pane.id})" for pane in matches[:8])
                raise UsageError(f"{one_line(word)!r} could be any of {options}")
            if matches:
                return matches[0]
        found = find_target(self.kit.server, word) if word and "\0" not in word else None
        if pane := next((pane for pane in panes if pane.id == found), None):
            return pane
        raise no_such_name("agent pane", word, [pane.id if word.startswith("%") else pane.name for pane in panes])

    def turn(self, named: str) -> Turn:
        """By its id, or a pane's newest open turn, else its last. The pane may be gone."""
        is_pane = any(named == pane.name for pane in self.viewer.view.panes)
        if turn := self.turn_by_id(named):
            if is_pane:
                raise UsageError(f"{named!r} names both a pane and a turn: give the pane's id instead")
            return turn
        if is_turn_id(named) and not is_pane:
            raise UsageError(f"there is no turn {named}: `fleetview turns` lists them")
        turns = self._last_turns(named)
        if not turns:
            raise FleetviewError(f"{one_line(named)} has had no turn yet")
        return next((turn for turn in reversed(turns) if turn.is_open), turns[-1])

    def _last_turns(self, named: str) -> list[Turn]:
        with suppress(UsageError):
            pane = self.pane(named)
            known = [
                turn
                for name in (pane.turn.id if pane.turn else None, pane.open_turn)
                if (turn := self.turn_by_id(name))
            ]
            return sorted(known + self.shift.ledger.turns.on_docket(self.seat(pane)), key=lambda turn: turn.started_at)
        return self.turns(named)

    def turn_by_id(self, turn_id: str | None) -> Turn | None:
        return self.shift.ledger.turns.get(turn_id) or self.shift.history.turns.get(turn_id)

    def turns(self, named: str | None = None) -> list[Turn]:
        """Oldest first, of one pane or of the whole server."""
        ledgers = dict.fromkeys((self.shift.history, self.shift.ledger))
        where = None if named is None else self._whereabouts(named)
        found: dict[str, Turn] = {}
        for ledger in ledgers:
            with suppress(LedgerError):
                turns = ledger.turns.of_pane(self.socket, *where) if where else ledger.turns.of_server(self.socket)
                found |= {turn.id: turn for turn in turns}
        return sorted(found.values(), key=lambda turn: turn.started_at)

    def _whereabouts(self, named: str) -> tuple[str, str]:
        try:
            pane = self.pane(named)
        except UsageError as error:
            gone = self.shift.history.turns.last_pane_called(self.socket, one_line(named))
            if gone is None or "could be any of" in str(error):
                raise
            return gone
        return self.dossier(pane).server, pane.id

    def seat(self, pane: Pane) -> int:
        return self.viewer.seats[pane.id]

    def dossier(self, pane: Pane) -> Dossier:
        """The watcher's notes on a pane. Whoever asks for them may come to show its text, so its keys are learnt."""
        dossier = decode(self.shift.ledger.seats.dossier(self.seat(pane)) or "null", Dossier)
        if dossier is None:
            raise FleetviewError(f"{pane.name} has just left the fleet")
        if process := dossier.process and Process.revive(dossier.process):
            self.kit.secrets.learn(secrets_in(process.environment, os.path.exists))
        return dossier


def _is_at(target: str, place: str) -> bool:
    window_and_pane = target.rpartition(":")[2]
    return not place or place in (window_and_pane, window_and_pane.partition(".")[0])
