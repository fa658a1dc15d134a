"""Seats: one agent's process in one pane. Each has its verdict for everyone, and the watcher's own notes."""

from dataclasses import dataclass, replace

from fleetview.core.model.enums import Outcome
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Pane
from fleetview.ledger.database import Database, decode, encode


@dataclass(frozen=True, slots=True)
class SeatTable:
    database: Database

    def add(self, socket: str) -> int:
        return self.database.run("INSERT INTO seats (socket) VALUES (?)", socket)

    def remove(self, seat: int) -> None:
        self.database.run("DELETE FROM seats WHERE id = ?", seat)

    def show(self, seat: int, pane: Pane) -> None:
        update = "UPDATE seats SET pane = ?, shown = 1, revision = revision + 1 WHERE id = ?"
        self.database.run(update, encode(pane), seat)

    def retell(self, seat: int, turn: Turn) -> None:
        """Show at once what an operator has made of a pane's turn. The watcher's verdict follows with its next pass."""
        pane = self.pane(seat) if self._is_shown(seat) else None
        if pane and pane.turn and pane.turn.id == turn.id:
            self.show(seat, replace(pane, turn=turn, open_turn=None if pane.open_turn == turn.id else pane.open_turn))

    def _is_shown(self, seat: int) -> bool:
        return bool(self.database.value("SELECT shown FROM seats WHERE id = ?", seat))

    def hide(self, seat: int) -> bool:
        """Whether it was shown until now."""
        was_shown = self._is_shown(seat)
        self.database.run("UPDATE seats SET shown = 0 WHERE id = ?", seat)
        return was_shown

    def save_dossier(self, seat: int, body: str) -> None:
        self.database.run("INSERT OR REPLACE INTO dossiers VALUES (?, ?)", seat, body)

    def dossier(self, seat: int) -> str:
        return self.database.value("SELECT body FROM dossiers WHERE seat = ?", seat) or ""

    def of_server(self, socket: str) -> list[tuple[int, str, Pane | None]]:
        """Each seat's id, dossier and verdict, also where its pane is gone and its turns are not over."""
        query = "SELECT id, body, pane FROM seats JOIN dossiers ON seat = id WHERE socket = ? ORDER BY id"
        return [(seat, body, pane and decode(pane, Pane)) for seat, body, pane in self.database.rows(query, socket)]

    def revisions(self, socket: str) -> dict[int, int]:
        return dict(self.database.rows("SELECT id, revision FROM seats WHERE socket = ? AND shown = 1", socket))

    def pane(self, seat: int) -> Pane | None:
        """The verdict, with the operators' marks on it."""
        rows = self.database.rows("SELECT pane, acknowledged, read_turn FROM seats WHERE id = ?", seat)
        if not rows or not rows[0][0] or (pane := decode(rows[0][0], Pane)) is None:
            return None
        _, acknowledged_since, read_turn = rows[0]
        acknowledged = acknowledged_since == pane.since
        has_answer = pane.turn is not None and pane.turn.outcome is Outcome.COMPLETED and pane.turn.id != read_turn
        needs_operator = pane.needs_operator and not acknowledged
        return replace(
            pane, acknowledged=acknowledged, needs_operator=needs_operator, unread=pane.unread and has_answer
        )

    def acknowledge(self, seat: int, pane: Pane) -> None:
        """It holds for as long as the pane stays in the state that the operator saw."""
        self.database.run("UPDATE seats SET acknowledged = ?, revision = revision + 1 WHERE id = ?", pane.since, seat)

    def mark_read(self, seat: int, turn_id: str) -> None:
        self.database.run("UPDATE seats SET read_turn = ?, revision = revision + 1 WHERE id = ?", turn_id, seat)

    def with_dossiers(self) -> list[tuple[str, Pane]]:
        """The panes of all servers."""
        rows = self.database.rows("SELECT body, pane FROM seats JOIN dossiers ON seat = id WHERE shown = 1")
        return [(dossier, pane) for dossier, body in rows if (pane := decode(body, Pane))]

    def shown(self, socket: str) -> list[Pane]:
        return [pane for seat in sorted(self.revisions(socket)) if (pane := self.pane(seat))]
