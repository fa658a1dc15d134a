"""The real engine, and real panes for it to watch. No other of the console's tests knows the engine's insides."""

import os
import sys
from pathlib import Path

from fleetview.engine.connect import FleetOptions, open_fleet
from fleetview.engine.context import Context
from fleetview.engine.local import LocalFleet
from fleetview.host.tmux import Server
from fleetview.settings.schema import Settings

PUPPET = Path(__file__).parent / "puppet.py"


def open_real_fleet(socket, settings=None):
    return open_fleet(FleetOptions(Server(socket), settings or Settings(), is_console=True, carries_out_orders=True))


def open_one_server(socket):
    """What a console's thread for that server has. Each of its polls is a pass."""
    return LocalFleet(Context(Server(socket), Settings()), is_console=True)


def forget_pane(fleet, pane):
    """Take it out of the ledger, as a watcher does when the pane has gone, before this fleet has looked again."""
    monitor = fleet._monitor
    monitor.ledgers.writer().runs.remove(monitor.runs[pane])


def set_mirror_clock(monkeypatch, clock):
    monkeypatch.setattr("fleetview.host.clock.Clock.monotonic", lambda _: clock())


def start_agent(tmux, home, name, *prompts, credential="team-a", beside=None):
    transcript = home / credential / "projects/work" / f"{name}.jsonl"
    transcript.parent.mkdir(parents=True, exist_ok=True)
    transcript.touch()
    # Whatever is started from its environment finds the test's programs, and no real agent.
    command = ("env", f"PATH={home / 'bin'}{os.pathsep}/bin", sys.executable, PUPPET, transcript, *prompts)
    if beside:
        pane = tmux("split-window", "-d", "-P", "-F", "#{pane_id}", "-t", beside, *command)
    else:
        pane = tmux.spawn(*command, name=name)
    options = {"name": name, "credential": credential, "transcript": transcript, "agent": "claude"}
    for option, value in options.items():
        tmux("set", "-p", "-t", pane, f"@fleetview-{option}", value)
    return pane
