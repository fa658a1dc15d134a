"""Taking in the readings that `fleetview statusline` has left."""

from contextlib import suppress

from fleetview.agents.claude.status_readings import LoginReading, load_reading, reading_files
from fleetview.agents.toolkit.caches import FileCache
from fleetview.core.credentials.meters import has_news
from fleetview.core.model.errors import NoNewsError
from fleetview.engine.context import Context
from fleetview.engine.credentials.reading import read_credentials
from fleetview.engine.credentials.store import CredentialStore
from fleetview.ledger.ledger import Ledger
from fleetview.settings.state_folder import status_line_folder


class StatusLines:
    """A file is read only when it has changed, and the credentials only when they or a file have."""

    def __init__(self, context: Context, ledger: Ledger) -> None:
        self._context = context
        self._ledger = ledger
        self._folder = status_line_folder()
        self._files = FileCache(load_reading)
        self._last_seen: object = None

    def take_in(self) -> bool:
        """Returns whether anything was stored. Call it outside a transaction."""
        readings = self._readings()
        if not readings:
            return False
        seen = (readings, self._ledger.credentials.revisions())
        if seen == self._last_seen:
            return False
        self._last_seen = seen

        now = self._context.clock.now()
        by_identity = {reading.identity: reading.meters for reading in readings}
        states = read_credentials(self._ledger, self._context.settings).by_name.values()
        if not any(has_news(state.meters, by_identity.get(state.identity or "", ()), now) for state in states):
            return False
        with self._ledger.transaction():
            store = CredentialStore(self._ledger, self._context)
            for state in list(store.known.by_name.values()):
                store.note_meters(state.name, by_identity.get(state.identity or "", ()), now)
        return True

    def _readings(self) -> list[LoginReading]:
        with suppress(NoNewsError, OSError):
            if self._folder.is_dir():
                readings = [self._files.of(path) for path in reading_files(self._folder)]
                return [reading for reading in readings if reading.identity]
        return []
