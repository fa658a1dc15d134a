"""The real engine, and real panes for it to watch. No other of the console's tests knows the engine's insides."""

import os
import sys
from pathlib import Path

from fleetview.engine.local import LocalFleet
from fleetview.host.tmux import Server
from fleetview.settings.schema import Settings

PUPPET = Path(__file__).parent / "puppet.py"


def open_real_fleet(socket, settings=None):
    return LocalFleet(Server(socket), settings or Settings())


def forget_pane(fleet, pane):
    """Take it out of the ledger, as a watcher does when the pane has gone, before this fleet has looked again."""
    desk = fleet._desk
    with desk.pen().transaction():
        desk.pen().seats.remove(desk.viewer.seats[pane])


def set_mirror_clock(monkeypatch, clock):
    monkeypatch.setattr("fleetview.engine.mirrors.monotonic", clock)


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
