import pytest

from fleetview.engine.desk import Desk
from fleetview.engine.kit import Kit
from fleetview.host.tmux import Server
from fleetview.settings.schema import Settings
from tests.support.simulated import Simulated


@pytest.fixture
def sim(tmux, home):
    return Simulated(tmux, home)


@pytest.fixture
def desk(tmux):
    with Desk(Kit(Server(tmux.socket), Settings()), watches_on=True) as desk:
        yield desk
