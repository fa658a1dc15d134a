"""Which tmux servers this machine has: those in tmux's own folder, and those that the ledger has seen."""

from collections.abc import Collection

from fleetview.core.model.errors import LedgerError, NoNewsError
from fleetview.host.servers import is_listening, sockets_in_folder
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.servers import sockets_ever_watched, sockets_with_history, sockets_with_work_left
from fleetview.settings.paths import ledger_path


class ServerFinder:
    """It writes nothing."""

    def __init__(self) -> None:
        self._ledger: Ledger | None = None

    def close(self) -> None:
        if self._ledger:
            self._ledger.close()
            self._ledger = None

    def sockets(self, with_ended: bool = False, known_to_run: Collection[str] = ()) -> list[str]:
        """Those with a server, and those with work left. `with_ended` adds all that have a history."""
        wanted, seen = self._in_ledger(with_ended)
        wanted.update(known_to_run)
        candidates = {*sockets_in_folder(), *seen} - wanted
        return sorted([*wanted, *filter(is_listening, candidates)])

    def _in_ledger(self, with_ended: bool) -> tuple[set[str], set[str]]:
        """Those that count whether or not they have a server, and all that it has seen."""
        query = sockets_with_history if with_ended else sockets_with_work_left
        try:
            if self._ledger and self._ledger.is_replaced():
                self.close()
            self._ledger = self._ledger or Ledger.open_read_only(ledger_path())
            return query(self._ledger.database), sockets_ever_watched(self._ledger.database)
        except (LedgerError, NoNewsError):
            # There may be none yet. Any other trouble shows in the default server's view.
            self.close()
            return set(), set()
