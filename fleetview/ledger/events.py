"""Numbered events. Those about a credential belong to no one server, and every server's readers get them."""

from dataclasses import dataclass, replace

from fleetview.core.model.view import Event
from fleetview.ledger.database import Database, decode, encode

EVERY_SERVER = ""


@dataclass(frozen=True, slots=True)
class EventTable:
    database: Database

    def add(self, socket: str, event: Event) -> None:
        self.database.run("INSERT INTO events (socket, at, body) VALUES (?, ?, ?)", socket, event.at, encode(event))

    @property
    def last_seq(self) -> int:
        return int(self.database.value("SELECT seq FROM sqlite_sequence WHERE name = 'events'") or 0)

    def skip_to(self, seq: int) -> None:
        """Let numbers go on rising after a spell in which another ledger gave them out."""
        if seq > self.last_seq:
            self.database.run("INSERT INTO events VALUES (?, '', 0, '')", seq)
            self.database.run("DELETE FROM events WHERE seq = ?", seq)

    def after(self, socket: str, seq: int, limit: int = 1000, newest: bool = False) -> list[Event]:
        """The first events after `seq`, or the newest ones; oldest first either way."""
        order = f"ORDER BY seq {'DESC' if newest else 'ASC'} LIMIT ?3"
        part = "SELECT * FROM (SELECT seq, body FROM events WHERE socket = {} AND seq > ?2 {})"
        query = f"{part.format('?1', order)} UNION ALL {part.format('?4', order)} {order}"
        rows = sorted(self.database.rows(query, socket, seq, limit, EVERY_SERVER))
        return [replace(event, seq=number) for number, body in rows if (event := decode(body, Event))]

    def prune(self, before: float) -> None:
        oldest = "SELECT seq FROM (SELECT seq, at FROM events ORDER BY seq LIMIT 20000) WHERE at < ?"
        self.database.run(f"DELETE FROM events WHERE seq IN ({oldest})", before)
