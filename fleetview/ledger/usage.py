"""Charging responses, each once. Only sums of their tokens are kept, and `usage_sums.py` reads those."""

import hashlib
import json
from collections.abc import Collection, Iterable, Sequence

from fleetview.core.model.ids import worker_number
from fleetview.core.usage.charges import Charge, Line, Span
from fleetview.ledger.database import LISTED, Database

QUARTER = 900
KINDS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
AMOUNTS = ("turns", "model_turns", *KINDS)

_RECENT_KEPT = 2000
_WAITING_REACH = 20  # how many turns back one is looked for that is still open
_SHARE = ", ".join(("line", "quarter", "turn", "at", *AMOUNTS))
_ADD = f"""INSERT INTO usage_sums ({_SHARE}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (line, quarter, turn) DO UPDATE SET at = max(at, excluded.at),
    {", ".join(f"{name} = {name} + excluded.{name}" for name in AMOUNTS)}"""


def key_of(charge: Charge) -> int:
    """It is the same on every host, and it is stored, so the way in which it is made never changes."""
    digest = hashlib.blake2b(charge.id.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


class UsageTable:
    """Whatever writes must be used inside a transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database
        # The charges of one call are mostly alike, so these two are kept during it.
        self._line_ids: dict[tuple[Line, int], int] = {}  # by line and quarter
        self._counted: set[tuple[int, str]] = set()  # each turn, with a model under which it has been counted

    def spans(self, worker: str, since: float, until: float) -> list[Span]:
        """A worker's turns that may have been under way between two times, the newest first."""
        query = """SELECT id, started_at, settled_at, credential, cwd FROM turns
            WHERE worker = ?1 AND +started_at <= ?3 AND id >= coalesce(
                (SELECT id FROM turns WHERE worker = ?1 AND +started_at <= ?2 ORDER BY id DESC LIMIT 1 OFFSET ?4), 0)
            ORDER BY id DESC"""
        return [Span(*row) for row in self._database.rows(query, worker_number(worker), since, until, _WAITING_REACH)]

    def charged(self, keys: Collection[int]) -> set[int]:
        query = f"SELECT response FROM usage_responses WHERE response IN {LISTED}"
        return {key for (key,) in self._database.rows(query, json.dumps(list(keys)))}

    def made_here(self, keys: Collection[int]) -> set[int]:
        query = f"SELECT response FROM usage_inherited WHERE response IN {LISTED}"
        return self.charged(keys) - {key for (key,) in self._database.rows(query, json.dumps(list(keys)))}

    def charge(self, charges: Iterable[Charge]) -> None:
        """One that is known adds only what it has grown by."""
        self._line_ids = {}
        self._counted = set()
        for charge in charges:
            key = key_of(charge)
            if self._database.run("INSERT OR IGNORE INTO usage_responses VALUES (?)", key):
                self._charge_new(key, charge)
                continue
            if not charge.is_inherited:
                self._claim(key, charge)
            self._charge_growth(key, charge)

    def _charge_new(self, key: int, charge: Charge) -> None:
        counts = charge.usage.counts
        share = self._add(charge, counts)
        if charge.is_inherited:
            self._database.run(f"INSERT INTO usage_inherited VALUES (?{', ?' * len(share)})", key, *share)
        number = self._database.insert("usage_recent", response=key, **dict(zip(KINDS, counts, strict=True)))
        if number % _RECENT_KEPT == 0:
            self._forget_before(number - _RECENT_KEPT)

    def _charge_growth(self, key: int, charge: Charge) -> None:
        known = self._database.rows(f"SELECT {', '.join(KINDS)} FROM usage_recent WHERE response = ?", key)
        if not known:
            return
        growth = [max(0, now - before) for now, before in zip(charge.usage.counts, known[0], strict=True)]
        if not any(growth):
            return
        self._add(charge, growth)
        increase = ", ".join(f"{kind} = {kind} + ?" for kind in KINDS)
        for table in ("usage_recent", "usage_inherited"):
            self._database.run(f"UPDATE {table} SET {increase} WHERE response = ?", *growth, key)

    def _claim(self, key: int, charge: Charge) -> None:
        """If a response was first found in a copy, it moves to the agent that made it. Its turn stays the same."""
        shares = self._database.rows(f"SELECT {_SHARE} FROM usage_inherited WHERE response = ?", key)
        if not shares:
            return
        line, quarter, turn, at, *amounts = shares[0]
        self._database.run(_ADD, line, quarter, turn, at, *(-amount for amount in amounts))
        self._database.run(_ADD, self._line_id(charge.line, quarter), quarter, turn, at, *amounts)
        self._database.run("DELETE FROM usage_inherited WHERE response = ?", key)

    def _add(self, charge: Charge, counts: Sequence[int]) -> tuple[float, ...]:
        """Returns what it has added, as a row."""
        turn = charge.turn
        quarter = int(charge.at // QUARTER)
        firsts = self._firsts(turn, charge.line.model)
        share = (self._line_id(charge.line, quarter), quarter, turn, charge.at, *firsts, *counts)
        self._database.run(_ADD, *share)
        return share

    def _firsts(self, turn: int, model: str) -> tuple[bool, bool]:
        """Whether this is the turn's first charge, and its first of this model."""
        if not turn or (turn, model) in self._counted:
            return False, False
        self._counted.add((turn, model))
        query = "SELECT model FROM usage_sums JOIN usage_lines ON id = line WHERE turn = ? AND model_turns"
        models = [known for (known,) in self._database.rows(query, turn)]
        return not models, model not in models

    def _line_id(self, line: Line, quarter: int) -> int:
        if (line, quarter) not in self._line_ids:
            self._line_ids[line, quarter] = self._find_or_add_line(line, quarter)
        return self._line_ids[line, quarter]

    def _find_or_add_line(self, line: Line, quarter: int) -> int:
        columns = {name: getattr(line, name) for name in line.__struct_fields__}
        columns["worker"] = worker_number(line.worker)
        condition = " AND ".join(f"{name} = ?" for name in columns)
        query = f"SELECT id, first_quarter, last_quarter FROM usage_lines WHERE {condition}"
        found = self._database.rows(query, *columns.values())
        if not found:
            return self._database.insert("usage_lines", **columns, first_quarter=quarter, last_quarter=quarter)
        number, first, last = found[0]
        if not first <= quarter <= last:
            update = "UPDATE usage_lines SET first_quarter = ?, last_quarter = ? WHERE id = ?"
            self._database.run(update, min(first, quarter), max(last, quarter), number)
        return int(number)

    def _forget_before(self, number: int) -> None:
        if self._database.path is None:
            self._stay_small(number)
            self._line_ids = {}
        self._database.run("DELETE FROM usage_recent WHERE number < ?", number)

    def _stay_small(self, number: int) -> None:
        """A ledger in memory keeps only the latest responses, and the sums of the latest turns."""
        old = "SELECT response FROM usage_recent WHERE number < ?"
        for table in ("usage_responses", "usage_inherited"):
            self._database.run(f"DELETE FROM {table} WHERE response IN ({old})", number)
        oldest_kept = "SELECT at FROM usage_sums ORDER BY at DESC LIMIT 1 OFFSET ?"
        is_live = "turn IN (SELECT id FROM turns WHERE live)"
        self._database.run(f"DELETE FROM usage_sums WHERE at < ({oldest_kept}) AND NOT {is_live}", _RECENT_KEPT)
        self._database.run("DELETE FROM usage_lines WHERE id NOT IN (SELECT line FROM usage_sums)")

    def rename_credential(self, old: str, new: str) -> None:
        self._database.run("UPDATE usage_lines SET credential = ? WHERE credential = ?", new, old)
