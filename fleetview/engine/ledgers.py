"""One engine's connections to the ledger, and what it does when the stored one cannot be used.

A process that must watch and may not, or cannot, write the stored ledger watches on one in memory. The stored one is
left as it is. When it works again, its cursors lead to the same turns.
"""

import logging
from contextlib import suppress
from pathlib import Path

from fleetview.core.model.errors import LedgerError
from fleetview.core.model.turn import Turn
from fleetview.engine.context import Context
from fleetview.ledger.fallback import FallbackLedger
from fleetview.ledger.ledger import Ledger
from fleetview.settings.paths import common_ledger_path, ledger_path


class Ledgers:
    """`Leadership` decides when to open, fall back and recover. Everyone else only asks for a ledger."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.path = ledger_path()
        self.stored: Ledger | None = None
        self.fallback: FallbackLedger | None = None
        self.trouble: str | None = None  # why nothing is being recorded
        self._writer: Ledger | None = None
        self._last_given: dict[str, int] = {}  # the numbers that a ledger which has been replaced had reached
        self._used_keys: list[str] = []  # and its keys of `send --key`

    def close(self) -> None:
        self.drop_fallback()
        self._close_stored()

    # For readers and writers

    @property
    def current(self) -> Ledger:
        """The one that has the present verdicts."""
        ledger = self.fallback or self.stored
        assert ledger is not None, "a pass comes first"
        return ledger

    @property
    def both(self) -> list[Ledger]:
        """The stored one, and then the one in memory, as far as each is there."""
        return [ledger for ledger in (self.stored, self.fallback) if ledger]

    @property
    def knows_history(self) -> bool:
        """Whether the stored turns and quarantines could be read, or there are none."""
        if self.fallback is None or self.fallback.has_copy or self.trouble is None:
            return True
        return self._readable_path() is None

    def require_history(self) -> None:
        """Without it, an id could name another turn, and a quarantined credential would look healthy."""
        if not self.knows_history:
            raise LedgerError(self.trouble)

    def is_recorded(self, turn: Turn) -> bool:
        return self.stored is not None and self.stored.turns.origin_of(turn.id) is not None

    def turn(self, turn_id: str | None) -> Turn | None:
        for ledger in reversed(self.both):
            turn = ledger.turns.get(turn_id)
            if turn:
                return turn
        return None

    def writer(self) -> Ledger:
        """The stored ledger, on a connection of its own, so that this process's watcher sees the write as news."""
        self._context.require_actions()
        if self.trouble:
            raise LedgerError(self.trouble)
        if self._writer and self._writer.is_replaced():
            self._close_writer()
        if self._writer is None:
            self._writer = Ledger.open(self.path)
        return self._writer

    # For `Leadership`

    def open_stored(self) -> Ledger | None:
        """None if there is none and none may be made. After trouble it is opened afresh, as its rights may differ."""
        if self.stored and not self.trouble:
            return self.stored
        if not self._context.read_only:
            self._use(Ledger.open(self.path, seed=common_ledger_path(), on_long_upgrade=self._announce_upgrade))
            return self.stored
        path = self._readable_path()
        if path:
            self._use(Ledger.open_read_only(path))
        return self.stored

    def _announce_upgrade(self) -> None:
        self._context.warn(f"the ledger {self.path} is being upgraded, which can take a minute")

    def _use(self, ledger: Ledger) -> None:
        self._close_stored()
        self.stored = ledger
        if self.fallback:
            self.fallback.stored = ledger
        if self._last_given and not self._context.read_only:
            with ledger.transaction():
                for table, number in self._last_given.items():
                    ledger.number_from(table, number)
                ledger.send_keys.add_without_turns(self._used_keys)
        self._last_given = {}
        self._used_keys = []

    def _readable_path(self) -> Path | None:
        """On a network home, this machine's own file starts as a copy of the common one, which stands in till then."""
        for path in (self.path, common_ledger_path()):
            if _may_exist(path):
                return path
        return None

    def is_stored_replaced(self) -> bool:
        if self.stored is None:
            return False
        is_stand_in = self.stored.database.path != self.path
        return self.stored.is_replaced() or (is_stand_in and _may_exist(self.path))

    def forget_replaced(self) -> None:
        """Close a ledger that was moved or removed. Its successor goes on from its numbers, and keeps its keys."""
        replaced = self.stored
        assert replaced is not None, "only an open ledger is found to be replaced"
        logging.getLogger(__name__).warning("the ledger %s was moved or replaced, and is opened again", self.path)
        with suppress(LedgerError):
            self._last_given = {"turns": replaced.turns.next_number() - 1, "events": replaced.events.last_seq}
            self._used_keys = replaced.send_keys.all()
        self.close()

    def note_trouble(self, error: LedgerError) -> None:
        if str(error) != self.trouble:
            logging.getLogger(__name__).warning("%s", error)
        self.trouble = str(error)

    def fall_back(self) -> FallbackLedger:
        if self.fallback:
            return self.fallback
        path = self._readable_path() if self.trouble else None
        if self.stored is None and path:
            # A full disk or a read-only file still lets it be read.
            with suppress(LedgerError):
                self.stored = Ledger.open_read_only(path)
        self.fallback = FallbackLedger(self.stored, self._context.socket)
        if self.stored and not self.fallback.has_copy:
            self.trouble = self.trouble or self.fallback.copy_failure
            self._close_stored()
        if self.trouble:
            self.fallback.use_provisional_numbers()
        return self.fallback

    def drop_fallback(self) -> None:
        if self.fallback:
            self.fallback.close()
            self.fallback = None

    def _close_stored(self) -> None:
        self._close_writer()
        if self.stored:
            self.stored.close()
            self.stored = None

    def _close_writer(self) -> None:
        if self._writer:
            self._writer.close()
            self._writer = None


def _may_exist(path: Path) -> bool:
    """A file that cannot even be looked for may well exist."""
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError:
        return True
    return True
