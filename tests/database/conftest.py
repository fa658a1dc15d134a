import pytest

from fleetview.engine.sharing.postgres import open_database
from tests.support.homes import Home
from tests.support.proxy import Proxy


@pytest.fixture
def peer_of():
    """Opens an address, and closes it after the test."""
    peers = []

    def open_peer(address):
        peers.append(open_database(address))
        return peers[-1]

    yield open_peer
    for opened in peers:
        opened.close()


@pytest.fixture
def peer(database, peer_of):
    return peer_of(database.address)


@pytest.fixture
def proxy(database):
    with Proxy(database.server.port) as before_database:
        yield before_database


@pytest.fixture
def host_on(database, tmp_path):
    """Makes a host that knows of others only through the database. Each has Codex on one and the same login."""
    homes = []

    def make(name, address=database.address, recovery=""):
        home = Home(tmp_path / name)
        homes.append(home)
        folder = home.sim.sign_in("codex", name)
        home.configure(
            f"[shared]\ndatabase = '{address}'\nname = '{name}'\n"
            f"[recovery]\nmargin = 0\nstagger = 0\n{recovery}\n"
            f"[[credentials]]\nname = 'codex-{name}'\nagent = 'codex'\nfolder = '{folder}'\n"
        )
        home.pane = home.sim.start("codex", "api", account=name)
        return home

    yield make
    for made in homes:
        made.close()
