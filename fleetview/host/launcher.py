"""The fixed program that runs in a pane and becomes the agent that its ticket describes. See `tickets`.

It is run as a script, and imports nothing of fleetview, so that it starts at once and works in any environment.
"""

import json
import os
import signal
import sys
from pathlib import Path

_OF_THE_PANE = ("TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLUMNS", "LINES")
_CLEAR_SCREEN = "\x1b[H\x1b[2J"  # tmux keeps what it clears in the pane's history


def main(path: Path) -> None:
    try:
        ticket = json.loads(path.read_text())
        path.unlink()  # of all who try this, one succeeds, so a ticket starts one agent at most
    except FileNotFoundError:
        sys.exit(f"fleetview: there is nothing to launch. `fleetview restart {path.name}` starts this agent again")
    environment = {name: value for name, value in ticket["variables"].items() if name not in _OF_THE_PANE}
    for name in (*ticket["inherited"], *_OF_THE_PANE):
        if name in os.environ:
            environment[name] = os.environ[name]
    environment["PWD"] = ticket["folder"]
    # Python ignores these two, and the agent would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # What the last agent has left above a shell's prompt would be read as the new one's conversation.
    if sys.stdout.isatty():
        print(_CLEAR_SCREEN, end="", flush=True)
    argv = ticket["argv"]
    try:
        os.chdir(ticket["folder"])
        os.execvpe(argv[0], argv, environment)
    except OSError as error:
        sys.exit(f"fleetview: {argv[0]} cannot be run in {ticket['folder']}: {error.strerror}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
