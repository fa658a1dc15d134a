"""This host's part in sharing: its ledger, the database if the settings name one, and the hosts that it is given."""

from collections.abc import Callable, Sequence

from fleetview.engine.sharing.peer import Peer
from fleetview.settings.schema import Settings


class Sharing:
    """Any thread may use it. With `read_only` it carries nothing, and its own peer refuses to be written to."""

    def __init__(self, settings: Settings, read_only: bool, warn: Callable[[str], object]) -> None:
        self._settings = settings
        self._read_only = read_only
        self._warn = warn

    @property
    def own_peer(self) -> Peer:
        """This host's ledger, for another host to read and write."""
        raise NotImplementedError

    def exchange_once(self, hosts: Sequence[Peer], patience: float) -> None:
        """Give each of them, the ledger and the database all that any of them knows.

        It returns within about `patience` seconds and never fails. A database that cannot be used is a warning.
        """

    def keep_exchanging(self, hosts: Sequence[Peer]) -> None:
        """Do the same in the background, whenever any of them has news, until `close`. Call it once."""

    def database_trouble(self) -> str | None:
        """Why the database cannot be used, with what to do about it. It is asked now."""
        return None

    def close(self) -> None:
        """What the ledger has just learnt still goes to the database, if that takes no more than a moment."""
