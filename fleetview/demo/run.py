"""The demo: simulated agents in two private tmux servers that stand for two hosts, watched like any other fleet."""

import os
import shlex
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import libtmux

from fleetview.core.model.enums import State
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.ids import LOCAL_HOST, Ref
from fleetview.core.model.observation import Timers
from fleetview.core.model.recovery import Recovery
from fleetview.core.model.view import Pane
from fleetview.demo.checkouts import make_checkout
from fleetview.demo.launchers import FOLDER_VARIABLES, install_launchers
from fleetview.demo.other_host import set_up_host
from fleetview.demo.sandbox import environment_with, private_sandbox
from fleetview.demo.scenario import DemoAgent, Scenario, jobs_file_of
from fleetview.demo.simulator.autoplay import past_marker
from fleetview.engine.connect import FleetOptions, Scope, open_fleet
from fleetview.engine.fleet import Fleet, SendRequest
from fleetview.host.tmux import Server
from fleetview.settings.paths import settings_folder
from fleetview.settings.schema import Settings, Shared

# Nobody would wait ten minutes to see a stall. No other step of the scenario takes this long.
_TIMERS = Timers(stall=4.0)
# Only limits are recovered from, so that the other troubles are left for the visitor.
_RECOVERY = Recovery(resume=True, failover=True, margin=2, stagger=6, failover_after=60)
_OTHER_HOST = "build"
_WIDTH = 120
_HEIGHT = 24
_START_UP_SECONDS = 60.0


@contextmanager
def running_demo(settings: Settings) -> Iterator[FleetOptions]:
    """Of the user's settings only those of the console and its keys apply. Every state shows from the start."""
    scenario = Scenario.load()
    with (
        private_sandbox() as sandbox,
        private_sandbox() as other_sandbox,
        environment_with(_isolating_environment(sandbox)),
    ):
        homes = {LOCAL_HOST: sandbox / "home", _OTHER_HOST: other_sandbox / "home"}
        credentials = {host: scenario.create_credentials(home, host) for host, home in homes.items()}
        install_launchers(other_sandbox / "bin")
        demo_settings = Settings(
            _TIMERS,
            settings.console,
            settings.keys,
            credentials=credentials[LOCAL_HOST],
            recovery=_RECOVERY,
            hosts=(set_up_host(_OTHER_HOST, other_sandbox, credentials[_OTHER_HOST], _TIMERS, _RECOVERY),),
            shared=Shared(name="laptop"),
        )
        server = Server(str(sandbox / "demo"))
        options = FleetOptions(server, demo_settings, is_server_named=True, scope=Scope(every_host=True))
        # While this is open, the console uses its link and need not wait for one of its own.
        with closing(open_fleet(options)) as fleet:
            pids = {name: _start_agent(scenario, name, homes[agent.host]) for name, agent in scenario.agents.items()}
            _record_past(fleet, scenario.agents, pids, homes)
            _fill_queues(fleet, scenario)
            yield options


def _isolating_environment(sandbox: Path) -> dict[str, str | None]:
    """With these, nothing that fleetview does can lead to the user's ledger, rules, logins or real agents."""
    own_settings = sandbox / "home/.config/fleetview"
    own_settings.mkdir(parents=True)
    (own_settings / "themes").symlink_to(settings_folder().absolute() / "themes")
    path = f"{install_launchers(sandbox / 'bin')}:{os.environ.get('PATH', os.defpath)}"
    unset = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", *FOLDER_VARIABLES.values()))
    return {**unset, "HOME": str(sandbox / "home"), "PATH": path}


def _start_agent(scenario: Scenario, name: str, home: Path) -> int:
    """Returns its pid."""
    agent = scenario.agents[name]
    tmux = libtmux.Server(socket_path=home.parent / "demo")
    program, *arguments = scenario.command(agent)
    # Variables of the session would also reach the window that a carry-over opens in it.
    variables = [f"{variable}={value}" for variable, value in scenario.prepare_environment(home, name).items()]
    command = shlex.join(["exec", "env", *variables, str(home.parent / "bin" / program), *arguments])
    checkout = make_checkout(home / "code" / agent.folder, agent.branch, scenario.patches_in(agent.folder))
    where = ("-c", checkout, "-x", _WIDTH, "-y", _HEIGHT)
    started = tmux.cmd("new-session", "-d", "-P", "-F", "#{pane_pid}", "-s", name, *where, command)
    if not started.stdout:
        raise FleetviewError(f"the demo could not start its agents: {' '.join(started.stderr)}")
    if tmux.cmd("display-message", "-p", "-t", f"={name}:", "#{window_width}").stdout != [str(_WIDTH)]:
        tmux.cmd("resize-window", "-t", f"={name}:", "-x", _WIDTH, "-y", _HEIGHT)  # tmux 3.2a ignores the size above
    return int(started.stdout[0])


def _record_past(
    fleet: Fleet, agents: Mapping[str, DemoAgent], pids: Mapping[str, int], homes: Mapping[str, Path]
) -> None:
    """Watch while the earlier turns are played, so that the ledger has them."""
    jobs_files = {name: jobs_file_of(homes[agent.host], name) for name, agent in agents.items()}
    _await_past(jobs_files, dict.fromkeys(agents, 1))
    _watch_until(fleet, agents, lambda pane, agent: pane.transcript is not None and pane.turn is not None)
    for pid in pids.values():
        os.kill(pid, signal.SIGUSR1)
    _await_past(jobs_files, {name: len(agent.past) for name, agent in agents.items()})
    _watch_until(fleet, agents, lambda pane, agent: len(pane.recent) >= agent.turns_at_opening)
    for name, agent in agents.items():
        if agent.shows is State.DEAD:
            os.kill(pids[name], signal.SIGKILL)
    _watch_until(fleet, agents, lambda pane, agent: pane.state is agent.shows)


def _fill_queues(fleet: Fleet, scenario: Scenario) -> None:
    for name, agent in scenario.agents.items():
        for job in agent.queue:
            fleet.queue(SendRequest(scenario.jobs[job].prompt, Ref(name, agent.host)))


def _await_past(jobs_files: Mapping[str, Path], counts: Mapping[str, int]) -> None:
    """Half of a turn that is dated before its process would be judged as one whose agent had died."""
    markers = {name: past_marker(jobs_files[name], count) for name, count in counts.items()}
    _await_agents(lambda: [name for name, marker in markers.items() if not marker.exists()])


def _watch_until(fleet: Fleet, agents: Mapping[str, DemoAgent], is_ready: Callable[[Pane, DemoAgent], bool]) -> None:
    def find_late() -> list[str]:
        panes = {pane.name: pane for pane in fleet.status().panes}
        return [name for name, agent in agents.items() if name not in panes or not is_ready(panes[name], agent)]

    _await_agents(find_late)


def _await_agents(find_late: Callable[[], list[str]]) -> None:
    deadline = time.monotonic() + _START_UP_SECONDS
    while late := find_late():
        if time.monotonic() > deadline:
            raise FleetviewError(f"the demo did not get under way: still waiting for {', '.join(late)}")
        time.sleep(0.1)
