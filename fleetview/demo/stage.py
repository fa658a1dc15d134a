"""The demo: simulated agents in a private tmux server, watched like any other fleet."""

import os
import shlex
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import libtmux

from fleetview.core.model.enums import State
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.view import Pane
from fleetview.demo.cast import Cast, Role, make_checkout
from fleetview.demo.launchers import FOLDER_VARIABLES, install_launchers
from fleetview.demo.venue import environment_with, private_venue
from fleetview.engine.desk import Desk
from fleetview.engine.kit import Kit
from fleetview.host.tmux import Server
from fleetview.settings.paths import settings_folder
from fleetview.settings.schema import Settings, TimerSettings

# Nobody would wait ten minutes to see a stall. No other step of the cast takes this long.
_TIMERS = TimerSettings(stall=4.0)
_WIDTH, _HEIGHT = 120, 24
_PATIENCE = 60.0


@contextmanager
def staged_demo(settings: Settings) -> Iterator[Kit]:
    """Of the user's settings only the looks and the keys apply. Every state shows at the first look."""
    cast = Cast.load()
    with private_venue() as venue, environment_with(_surroundings(venue)):
        home = venue / "home"
        own = Settings(_TIMERS, settings.console, settings.keys, credentials=cast.open_accounts(home))
        kit = Kit(Server(str(venue / "demo")), own)
        tmux = libtmux.Server(socket_path=kit.server.socket)
        pids = {name: _enter(tmux, cast, name, home) for name in cast.roles}
        with Desk(kit, watches_on=True) as desk:
            _rehearse(desk, cast.roles, pids)
        yield kit


def _surroundings(venue: Path) -> dict[str, str | None]:
    """With these, nothing that fleetview does can lead to the user's ledger, rules, logins or real agents."""
    own_settings = venue / "home/.config/fleetview"
    own_settings.mkdir(parents=True)
    (own_settings / "themes").symlink_to(settings_folder().absolute() / "themes")
    path = f"{install_launchers(venue / 'bin')}:{os.environ.get('PATH', os.defpath)}"
    unset = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_STATE_HOME", *FOLDER_VARIABLES.values()))
    return {**unset, "HOME": str(venue / "home"), "PATH": path}


def _enter(tmux: libtmux.Server, cast: Cast, name: str, home: Path) -> int:
    role = cast.roles[name]
    program, *arguments = cast.command(role)
    # Variables of the session would also reach the window that a carry-over opens in it.
    variables = [f"{variable}={value}" for variable, value in cast.environment(home, name).items()]
    command = shlex.join(["exec", "env", *variables, str(home.parent / "bin" / program), *arguments])
    where = ("-c", make_checkout(home, role), "-x", _WIDTH, "-y", _HEIGHT)
    started = tmux.cmd("new-session", "-d", "-P", "-F", "#{pane_pid}", "-s", name, *where, command)
    if not started.stdout:
        raise FleetviewError(f"the demo could not start its agents: {' '.join(started.stderr)}")
    return int(started.stdout[0])


def _rehearse(desk: Desk, roles: Mapping[str, Role], pids: Mapping[str, int]) -> None:
    """Watch while the earlier turns are played, so that the ledger has them."""
    _watch_until(desk, roles, lambda pane, role: pane.transcript is not None and pane.turn is not None)
    for pid in pids.values():
        os.kill(pid, signal.SIGUSR1)
    _watch_until(desk, roles, lambda pane, role: len(pane.recent) >= len(role.past) + bool(role.opening))
    for name, role in roles.items():
        if role.shows is State.DEAD:
            os.kill(pids[name], signal.SIGKILL)
    _watch_until(desk, roles, lambda pane, role: pane.state is role.shows)


def _watch_until(desk: Desk, roles: Mapping[str, Role], is_ready: Callable[[Pane, Role], bool]) -> None:
    deadline = time.monotonic() + _PATIENCE
    while True:
        panes = {pane.name: pane for pane in desk.fresh().panes}
        late = [name for name, role in roles.items() if name not in panes or not is_ready(panes[name], role)]
        if not late:
            return
        if time.monotonic() > deadline:
            raise FleetviewError(f"the demo did not get under way: still waiting for {', '.join(late)}")
        time.sleep(0.1)
