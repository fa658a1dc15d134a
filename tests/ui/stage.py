"""Real panes for the real engine to watch."""

import os
import sys
from pathlib import Path

PUPPET = Path(__file__).parent / "puppet.py"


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
