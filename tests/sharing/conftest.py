import time

import pytest

from fleetview.engine.sharing.sharing import Sharing
from fleetview.ledger.ledger import Ledger
from fleetview.settings.paths import ledger_path
from fleetview.settings.schema import Settings, Shared
from tests.sharing.hosts import HOUR, Host


class LiveHost(Host):
    """A host with a stored ledger and a `Sharing`, under the real clock."""

    def __init__(self, name, read_only, database, user):
        super().__init__(name, user=user, ledger=Ledger.open(ledger_path()), start=time.time())
        self.warnings = []
        self.sharing = Sharing(Settings(shared=Shared(database, name)), read_only, self.warnings.append)
        self.peer = self.sharing.own_peer

    def _store(self):
        store = super()._store()
        self.now = time.time()
        return store

    def limit_now(self):
        self.hit_limit(time.time() + HOUR, ago=0)


@pytest.fixture
def live_host(tmp_path):
    """Two calls with one name give two processes of one host."""
    hosts = []

    def make(name, read_only=False, database=None, user="ada"):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("XDG_STATE_HOME", str(tmp_path / name))
            hosts.append(LiveHost(name, read_only, database, user))
        return hosts[-1]

    yield make
    for host in hosts:
        host.sharing.close()
        host.ledger.close()
