import os
import shutil
import tempfile
from contextlib import ExitStack, closing

import pytest

from fleetview.engine.connect import FleetOptions, Scope, open_fleet
from fleetview.host.tmux import Server
from fleetview.settings.schema import load_settings
from tests.support.commands import Commands
from tests.support.sites import RemoteSite, Site


@pytest.fixture
def here(home, monkeypatch):
    """This machine. Its folder of sockets has a short path, as those must."""
    folder = tempfile.mkdtemp(prefix="fv-", dir="/tmp")
    monkeypatch.setenv("TMUX_TMPDIR", folder)
    with closing(Site(home, folder, os.environ)) as site:
        yield site
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def fleetview(here):
    with closing(Commands(here.tmux, is_named=False)) as commands:
        yield commands


@pytest.fixture
def add_host(ssh_hosts, here):
    """Each is added to this machine's settings."""
    added = []

    def add(name):
        added.append(RemoteSite(ssh_hosts.add(name, proxied=True)))
        here.configure("[notifications]\ndebounce = 0\n" + "".join(site.entry for site in added))
        return added[-1]

    yield add
    for site in added:
        site.close()


@pytest.fixture
def build(add_host):
    return add_host("build")


@pytest.fixture
def console(here):
    """Opens the fleet that a console has."""
    with ExitStack() as stack:

        def open_one(**options):
            scope = Scope(every_server=True, every_host=True)
            given = {"is_console": True, "carries_out_orders": True, "scope": scope} | options
            return stack.enter_context(closing(open_fleet(FleetOptions(Server.choose(), load_settings(), **given))))

        yield open_one
