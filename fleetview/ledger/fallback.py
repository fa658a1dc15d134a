"""A ledger in memory, for a process that must watch and may not, or cannot, write the stored one."""

import secrets
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

from fleetview.core.model.errors import LedgerError
from fleetview.core.model.ids import turn_number
from fleetview.core.model.turn import Turn
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.opening import open_in_memory
from fleetview.ledger.pruning import prune_events, prune_turns, prune_workers

_TURNS_KEPT = 200
_TIME_TO_READ = 10.0  # for so long an event is kept, although it is read after the very pass that adds it
_BLOCK = 1_000_000  # more turns or events than one process ever holds in memory
_PROVISIONAL_BLOCKS = range(1_000, 1_000_000)

_RUNS = "SELECT id FROM runs WHERE socket = ?1"
_WORKERS = "socket = ?1 AND (state != 'closed' OR id IN (SELECT worker FROM runs))"
_ORDERS = "state IN ('waiting', 'running') AND worker IN (SELECT id FROM workers WHERE socket = ?1)"
_POINTED_AT = """SELECT CAST(substr(json_extract(details, '$.pointers.' || pointer), 2) AS INTEGER)
    FROM checkpoints, (SELECT 'current' AS pointer UNION SELECT 'latest') WHERE json_valid(details)"""
_TURNS = f"""SELECT id FROM turns WHERE live AND run IN ({_RUNS})
    UNION SELECT latest_turn FROM runs WHERE socket = ?1
    UNION {_POINTED_AT}"""


class FallbackLedger(Ledger):
    """It starts with what a watcher needs of the stored ledger, and leaves the history there."""

    def __init__(self, stored: Ledger | None, socket: str) -> None:
        super().__init__(open_in_memory())
        self.stored = stored
        self._socket = socket
        self._last_stored_turn = 0
        self._last_fact = 0  # the number of the last that was taken over
        self.has_copy = False  # without one, stored turns and quarantines are not known here
        self.copy_failure: str | None = None
        self.first_seq = 0  # its own events come after this one
        self._mirrored: dict[str, int] = {}  # the revision of each credential that was taken over
        self._copied_revisions: dict[int, dict[str, int]] = {}
        if stored:
            try:
                self._copy_present(stored, socket)
            except LedgerError as error:
                self.copy_failure = str(error)

    @cached_property
    def generation(self) -> object:
        return secrets.token_hex(8)

    def _copy_present(self, stored: Ledger, socket: str) -> None:
        with stored.transaction(writes=False), self.transaction():
            for table in ("properties", "machines", "credentials", "facts", "loads", "account_ids"):
                self._copy_rows(stored, table, "true")
            self._copy_rows(stored, "workers", _WORKERS, socket)
            self._copy_rows(stored, "orders", _ORDERS, socket)
            self._copy_rows(stored, "secret_fingerprints", "socket = ?1", socket)
            self._copy_rows(stored, "runs", "socket = ?1", socket)
            self._copy_rows(stored, "checkpoints", f"run IN ({_RUNS})", socket)
            self._copy_turns(stored, _TURNS, socket)
            for table, last_given in stored.database.rows("SELECT name, seq FROM sqlite_sequence"):
                self.number_from(table, last_given)
            self._last_fact = stored.facts.last_number
            self._last_stored_turn = stored.turns.next_number() - 1
            self._copied_revisions = stored.turns.live_revisions(socket)
        self.first_seq = self.events.last_seq
        self._mirrored = self.credentials.revisions()
        self.has_copy = True

    def _copy_turns(self, stored: Ledger, numbers: str, value: object) -> None:
        self._copy_rows(stored, "turns", f"id IN ({numbers})", value)
        query = f"SELECT turn, number, packed FROM texts WHERE turn IN ({numbers})"
        for row in stored.database.packed_rows(query, value):
            self.database.run("INSERT OR REPLACE INTO texts (turn, number, packed) VALUES (?, ?, ?)", *row)

    def _copy_rows(self, stored: Ledger, table: str, condition: str, *values: object) -> None:
        for row in stored.database.packed_rows(f"SELECT * FROM {table} WHERE {condition}", *values):
            self.database.run(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", *row)

    def forget_old(self, now: float) -> None:
        """Memory must not grow with the turns that are watched. Use it inside a transaction."""
        read_by = now - _TIME_TO_READ
        query = "SELECT started_at FROM turns ORDER BY id DESC LIMIT 1 OFFSET ?"
        oldest_kept = self.database.value(query, _TURNS_KEPT)
        while prune_events(self.database, read_by):
            pass
        if oldest_kept is None:
            return
        before = min(oldest_kept, read_by)
        # Without its copy here, a stored turn would seem to be open again.
        while prune_turns(self.database, before, last_kept=self._last_stored_turn):
            pass
        prune_workers(self.database, before)

    def use_provisional_numbers(self) -> None:
        """What could not be stored gets numbers that mean nothing in the stored ledger, or to another process."""
        self.number_from("turns", secrets.choice(_PROVISIONAL_BLOCKS) * _BLOCK)
        self.number_from("events", self.events.last_seq + _BLOCK)

    def is_outdated(self) -> bool:
        """Whether another process has changed the open turns since they were copied."""
        if self.stored is None or not self.has_copy:
            return False
        return self.stored.turns.live_revisions(self._socket) != self._copied_revisions

    def known_turns(self, keys: Collection[str]) -> dict[str, Turn]:
        """A turn that is stored keeps its id, however old it is."""
        known = self.turns.with_keys(keys)
        if self.stored and self.has_copy:
            with suppress(LedgerError):
                for key, turn in self.stored.turns.with_keys(set(keys) - known.keys()).items():
                    if self.turns.get(turn.id) is None:
                        self._copy_turns(self.stored, "?1", turn_number(turn.id))
                        known[key] = turn
        return known

    def mirror_credentials(self) -> bool:
        """Take over what other processes have stored since the last call. Returns whether there was anything."""
        if self.stored is None or not self.has_copy:
            return False
        has_news = False
        with suppress(LedgerError):
            revisions = self.stored.credentials.revisions()
            self._mirror_facts(self.stored)
            if revisions != self._mirrored:
                has_news = True
                for name, state in self.stored.credentials.all().items():
                    if revisions.get(name) != self._mirrored.get(name):
                        self.credentials.save(state)
                self._mirrored = revisions
        return has_news

    def _mirror_facts(self, stored: Ledger) -> None:
        """They get new numbers, because this ledger numbers facts of its own too.

        Readings of meters are left out. They would pile up, and the credentials carry the latest.
        """
        columns = "id, account, keep_until, learnt_at, sender, text, details"
        is_wanted = "json_valid(details) AND json_extract(details, '$.kind') != 'reading'"
        query = f"SELECT number, {columns} FROM facts WHERE number > ? AND {is_wanted} ORDER BY number"
        for number, *row in stored.database.rows(query, self._last_fact):
            self.database.run(f"INSERT OR IGNORE INTO facts ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?)", *row)
            self._last_fact = number
