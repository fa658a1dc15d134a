"""Turns. Their ids are given here, and a key belongs to one turn for ever."""

import json
import re
from dataclasses import dataclass

from fleetview.core.model.turn import Turn
from fleetview.ledger.database import Database, decode_all, encode

_ID = re.compile(r"t(\d{1,18})")


def is_turn_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def _number(turn_id: str | None) -> int:
    found = _ID.fullmatch(turn_id or "")
    return int(found[1]) if found else 0


@dataclass(frozen=True, slots=True)
class TurnTable:
    database: Database

    def reserve(self, socket: str, server: str, seat: int, pane: str) -> str:
        """An id for a turn that will be saved in the same transaction."""
        insert = "INSERT INTO turns (socket, server, seat, pane) VALUES (?, ?, ?, ?)"
        return f"t{self.database.run(insert, socket, server, seat, pane)}"

    def save(self, turn: Turn) -> None:
        is_live = turn.is_open or bool(turn.running_subagents)
        update = "UPDATE turns SET name = ?, key = ?, live = ?, started_at = ?, body = ? WHERE id = ?"
        self.database.run(update, turn.name, turn.key, is_live, turn.started_at, encode(turn), _number(turn.id))

    def _select(self, condition: str, *values: object) -> list[Turn]:
        query = f"SELECT body FROM turns WHERE body != '' AND {condition}"
        return decode_all(self.database.rows(query, *values), Turn)

    def get(self, turn_id: str | None) -> Turn | None:
        return next(iter(self._select("id = ?", _number(turn_id))), None)

    def with_key(self, key: str) -> Turn | None:
        return next(iter(self._select("key = ?", key)), None)

    def free_key(self, key: str) -> None:
        """From a row that is too damaged to read, so that its turn can be recorded anew. The row itself stays."""
        self.database.run("UPDATE turns SET key = NULL, live = 0 WHERE key = ?", key)

    def socket_of(self, turn_id: str) -> str | None:
        socket: str | None = self.database.value("SELECT socket FROM turns WHERE id = ?", _number(turn_id))
        return socket

    def seat_of(self, turn_id: str) -> int:
        return int(self.database.value("SELECT seat FROM turns WHERE id = ?", _number(turn_id)) or 0)

    def on_docket(self, seat: int, current: str | None = None, latest: str | None = None) -> list[Turn]:
        """Those that can still change, and those that a transcript may yet adopt."""
        ids = """SELECT id FROM turns WHERE seat = ?1 AND live
            UNION SELECT id FROM (SELECT id FROM turns WHERE seat = ?1 AND key IS NULL ORDER BY id DESC LIMIT 20)
            UNION SELECT id FROM turns WHERE id IN (?2, ?3) AND seat = ?1"""
        return self._select(f"id IN ({ids}) ORDER BY id", seat, _number(current), _number(latest))

    def live_by_seat(self, socket: str) -> dict[int, set[str]]:
        live: dict[int, set[str]] = {}
        for seat, number in self.database.rows(
            "SELECT seat, id FROM turns INDEXED BY turns_live WHERE live AND socket = ?", socket
        ):
            live.setdefault(seat, set()).add(f"t{number}")
        return live

    def of_server(self, socket: str) -> list[Turn]:
        return self._select("socket = ? ORDER BY started_at, id", socket)

    def of_pane(self, socket: str, server: str, pane: str) -> list[Turn]:
        return self._select("socket = ? AND pane = ? AND server = ? ORDER BY started_at, id", socket, pane, server)

    def last_pane_called(self, socket: str, name: str) -> tuple[str, str] | None:
        """The server and id of the newest pane that had this name or id."""
        newest = "SELECT max(id) FROM turns WHERE socket = ?1 AND {} = ?2"
        query = (
            f"SELECT server, pane FROM turns WHERE id = coalesce(({newest.format('name')}), ({newest.format('pane')}))"
        )
        return next(iter(self.database.rows(query, socket, name)), None)

    def ordered_as(self, order_key: str) -> Turn | None:
        return next(iter(self._select("id = (SELECT turn FROM orders WHERE key = ?)", json.dumps(order_key))), None)

    def note_order(self, order_key: str, turn_id: str) -> None:
        self.database.run("INSERT OR REPLACE INTO orders VALUES (?, ?)", json.dumps(order_key), _number(turn_id))

    def prune(self, before: float) -> None:
        """A pane's latest turn stays, or its transcript would bring it back as a new one."""
        latest = "SELECT json_extract(pane, '$.turn.id') FROM seats WHERE json_extract(pane, '$.turn.id') IS NOT NULL"
        old = f"SELECT id FROM turns WHERE started_at < ? AND NOT live AND 't' || id NOT IN ({latest}) LIMIT 5000"
        self.database.run(f"DELETE FROM turns WHERE id IN ({old})", before)
