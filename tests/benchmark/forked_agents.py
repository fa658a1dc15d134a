"""Plays simulated agents in forks of one process, which share most of their memory. It reads one `Seat` from each line.

Only tmux can start a pane's process, so that cannot be a fork. It is a shell under the CLI's name, with the agent's
environment and folder, and it is what a monitor finds. The fork draws on its terminal, writes the records in its name,
and has it hold the same files open. Each of the two ends when the other does.
"""

import gc
import json
import os
import shlex
import signal
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import NamedTuple

import psutil

from fleetview.demo.sandbox import environment_with
from fleetview.demo.simulator.behaviours import behaviour_for
from fleetview.demo.simulator.claude.records import ClaudeRecords
from fleetview.demo.simulator.display import Display
from fleetview.demo.simulator.program import CLIS, Arguments
from fleetview.demo.simulator.session import Session
from fleetview.demo.simulator.state import Clock
from fleetview.demo.simulator.terminal import Terminal
from fleetview.demo.simulator.turn_player import TurnPlayer

COLUMNS, ROWS = 200, 50
_REHEARSALS = 5
_FIRST_FREE_DESCRIPTOR = 3


class Seat(NamedTuple):
    """A pane that waits for its agent."""

    agent: str
    prompt: str
    variables: dict[str, str]
    pid: int
    terminal: str
    script: str  # a named pipe, from which the pane's shell reads its commands


def main() -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for agent in CLIS:
        _rehearse(agent)
    gc.freeze()  # or a fork's first collection would copy every page that has an object
    for line in sys.stdin:
        seat = Seat(*json.loads(line))
        if os.fork() == 0:
            try:
                _play(seat)
            finally:
                os._exit(0)
    with suppress(ChildProcessError):
        os.wait()  # for all of them, since SIGCHLD is ignored


def _rehearse(agent: str) -> None:
    """What a first turn compiles and caches is then shared by all forks."""
    cli = CLIS[agent]
    terminal = SimpleNamespace(width=COLUMNS, height=ROWS, paint=lambda *_: None)
    with TemporaryDirectory() as home, environment_with({"HOME": home}):
        clock = Clock()
        records = cli.make_records(cli.default_model, clock, False)
        records.begin()
        player = TurnPlayer(records, clock)
        display = Display(terminal, cli.make_screen(Arguments(cli.default_model)), player.state)
        for prompt in ("#long", "#tools", "#permission") * _REHEARSALS:
            for _ in player.play(prompt, behaviour_for(prompt)):
                display.draw()
            psutil.Process().open_files()
        records.close()


def _play(seat: Seat) -> None:
    os.setsid()
    os.environ.update(seat.variables)
    descriptor = os.open(seat.terminal, os.O_RDWR | os.O_NOCTTY)
    for standard in (0, 1, 2):
        os.dup2(descriptor, standard)
    cli = CLIS[seat.agent]
    clock = Clock()
    records = cli.make_records(cli.default_model, clock, False)
    if isinstance(records, ClaudeRecords):
        records.belong_to(seat.pid)
    records.begin()
    # This waits for the shell to open its end, and so until tmux has set the terminal's modes.
    with Path(seat.script).open("w") as script:
        terminal = Terminal()
        terminal.enter_raw_mode()
        session = Session(TurnPlayer(records, clock), cli.make_screen(Arguments(cli.default_model)), terminal, pace=1)
        session.submit(seat.prompt)
        for number, file in enumerate(psutil.Process().open_files(), _FIRST_FREE_DESCRIPTOR):
            print(f"exec {number}>>{shlex.quote(file.path)}", file=script, flush=True)
        try:
            session.run()
        finally:
            records.close()


if __name__ == "__main__":
    main()
