"""Where a worker's next agent can run: in its dead pane, at its shell's prompt, or in a new pane."""

import os
import shlex
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from fleetview.core.model.checkpoint import Run
from fleetview.core.model.errors import TmuxError
from fleetview.core.model.worker import Worker
from fleetview.core.workers.shell import prompt_checksum
from fleetview.engine.context import Context
from fleetview.engine.intake import Capture
from fleetview.engine.watch.start_command import StartCommand
from fleetview.engine.watch.wrappers import is_interactive_shell
from fleetview.host.keyboard import Keyboard, is_in_foreground
from fleetview.host.pane_control import PaneControl
from fleetview.host.panes import ListedPane, Listing, list_panes
from fleetview.host.processes import Process
from fleetview.host.shells import bytes_read
from fleetview.host.tickets import launcher_command
from fleetview.host.tmux import NoServerError
from fleetview.settings.paths import ticket_path

_TERMINAL_TIME_STEP = 8.0  # Linux notes a terminal's last input no more exactly


class SeatKind(Enum):
    """What has become of the pane that an agent has left."""

    DEAD_PANE = auto()
    SHELL = auto()  # the shell that started it is in the foreground again
    OCCUPIED = auto()  # something else runs there
    GONE = auto()


class Seat(NamedTuple):
    """A worker's last pane, as it is now."""

    kind: SeatKind
    server: str  # the identity of the one that runs now; empty if none does
    listed: ListedPane | None = None
    shell: Process | None = None


def find_seat(context: Context, worker: Worker) -> Seat:
    try:
        listing = list_panes(context.server)
    except NoServerError:
        listing = Listing("", {}, {})
    listed = listing.panes.get(worker.place.pane) if listing.server == worker.place.server else None
    if listed is None:
        return Seat(SeatKind.GONE, listing.server)
    if listed.death:
        is_still_its = worker.pane == listed.id or _was_launched_for(worker, listed)
        return Seat(SeatKind.DEAD_PANE, listing.server, listed) if is_still_its else Seat(SeatKind.GONE, listing.server)
    shell = _shell_of(worker, listed)
    if shell and is_in_foreground(shell.pid):
        return Seat(SeatKind.SHELL, listing.server, listed, shell)
    return Seat(SeatKind.OCCUPIED, listing.server, listed, shell)


def is_shell_untouched(context: Context, worker: Worker, seat: Seat) -> bool:
    """Whether it stands at the very prompt that it drew when the agent ended.

    If no watcher saw that moment, the terminal's own time of its last input must show that none has come since.
    """
    found = capture_seat(context, worker, seat)
    if found is None or seat.listed is None or seat.shell is None or worker.shell_screen is None:
        return False
    if prompt_checksum(found.rows, found.position, True, bytes_read(seat.shell.pid)) != worker.shell_screen:
        return False
    if worker.last_alive_at is None or worker.ended_at is None:
        return False
    was_seen_to_end = worker.ended_at - worker.last_alive_at < _TERMINAL_TIME_STEP
    return was_seen_to_end or Path(seat.listed.tty).stat().st_atime <= worker.last_alive_at


def capture_seat(context: Context, worker: Worker, seat: Seat, history: int = 0) -> Capture | None:
    if seat.listed is None:
        return None
    run = Run(seat.server, seat.listed.id, seat.listed.pid, worker.agent, 0.0)
    return context.intake.capture([(run, False)], history).get(run.pane)


def launch_in_seat(context: Context, worker: Worker, seat: Seat, folder: str) -> None:
    """A shell gets the launcher and its Enter in one write. The space in front keeps it out of many histories.

    Enter is a line feed, because a killed agent leaves its terminal in a mode where a carriage return ends no line.
    """
    assert seat.listed is not None, "a pane that is gone is made anew"
    command = launcher_command(ticket_path(worker.id))
    if seat.kind is SeatKind.SHELL:
        Keyboard(context.server, seat.server, seat.listed.id).press(f" {shlex.join(command)}\n")
    else:
        pane_control(context).replace(seat.listed.id, folder, command, kill=seat.kind is SeatKind.OCCUPIED)


def pane_control(context: Context) -> PaneControl:
    """A server that it starts gets no key, which would outrank the login of every agent that is started there later."""
    keys = {name for agent in context.agents.values() for name in agent.spec.key_variables}
    keys.update(entry.key_variable for entry in context.settings.credentials if entry.key_variable)
    left_out = {*keys, "TMUX", "TMUX_PANE"}
    return PaneControl(context.server, {name: value for name, value in os.environ.items() if name not in left_out})


def set_options(context: Context, worker: Worker, pane: str) -> None:
    """Those that a new pane takes over from its worker's last. A pane that has died meanwhile is reported later."""
    control = pane_control(context)
    try:
        control.keep_after_crash(pane)
        control.set_option(pane, "@fleetview-name", worker.name)
        if worker.place.credential_option:
            control.set_option(pane, "@fleetview-credential", worker.place.credential_option)
        if worker.is_exempt:
            control.set_option(pane, "@fleetview-recover", "off")
    except TmuxError:
        return


def _was_launched_for(worker: Worker, listed: ListedPane) -> bool:
    return StartCommand.of(listed).words[-1:] == [str(ticket_path(worker.id))]


def _shell_of(worker: Worker, listed: ListedPane) -> Process | None:
    """A pane that was started as `claude; exec bash` has a shell only afterwards."""
    if worker.launch.shell:
        return Process.revive(worker.launch.shell)
    own = Process.find(int(listed.pid))
    return own if own and worker.pane == listed.id and is_interactive_shell(own) else None
