"""What is stored of how an agent was started."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest
from msgspec import json

from fleetview.engine.context import Context
from fleetview.engine.watch.finding import find_living_agent
from fleetview.engine.watch.launches import describe_launch
from fleetview.host.panes import list_panes
from fleetview.host.processes import ProcessTable
from fleetview.host.tmux import Server
from fleetview.settings.schema import load_settings
from tests.support.waiting import wait_for

KEY = "sk-ant-api03-Zq8xT4vLm2Rb7NcW9yKd"


def launch_in(tmux, pane):
    tmux.wait_to_show(pane, "❯")
    context = Context(Server(tmux.socket), load_settings())
    listed = list_panes(context.server).panes[pane]
    found = wait_for(lambda: find_living_agent(listed, context.agents.values(), False, ProcessTable()))
    return describe_launch(context, found.agent, found.process, listed)


def spawn(sim, *words):
    environment = sim.environment()
    return sim.tmux.spawn("env", f"PATH={environment['PATH']}", *words, env=environment, cwd=sim.project)


def script(sim, name, text):
    path = sim.bin / name
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o700)


def wrapper_of(sim, launch):
    assert launch.program[-4:] == (sys.executable, "-S", "-E", str(sim.bin / "claude.py"))
    return " ".join(launch.program[:-4])


def test_it_has_the_options_and_the_safe_variables_and_no_secret(sim, tmux):
    variables = {
        "ANTHROPIC_API_KEY": KEY,
        "ANTHROPIC_BASE_URL": "https://gateway.example",
        "HTTPS_PROXY": "http://me:pw@proxy.example",
        "ANTHROPIC_MODEL": KEY,
        "MY_OWN": "private words",
    }
    header = '{"headers": {"Authorization": "plainwords"}}'
    arguments = ["--model", "opus", "go #short", f"--settings={KEY}", f"--mcp-config={header}", "--tools=Read"]
    launch = launch_in(tmux, sim.start("claude", args=arguments, env=variables))

    assert (wrapper_of(sim, launch), launch.options) == ("", ("--model", "opus", "--tools=Read"))
    assert launch.gaps == tuple(f"the option {flag}, which holds a secret" for flag in ("--settings", "--mcp-config"))
    assert launch.variables.keys() & variables.keys() == {"ANTHROPIC_BASE_URL"}
    assert set(launch.other_variables) >= variables.keys() - {"ANTHROPIC_BASE_URL"}
    assert not [word for word in (KEY, ":pw@", "private words", "plainwords") if word.encode() in json.encode(launch)]


def test_it_knows_the_shell_that_it_was_typed_into(sim, tmux):
    pane = sim.start("claude", under_shell=True)
    launch = launch_in(tmux, pane)
    assert (launch.is_whole, str(launch.shell.pid)) == (True, tmux("display", "-p", "-t", pane, "#{pane_pid}"))


@pytest.mark.parametrize(
    ("command", "wrapper"),
    [
        ("nice -n 5 claude", "nice -n 5"),
        ("timeout --foreground 600 nice claude", "timeout --foreground 600 nice"),
        ("nice env -u X A=b claude", "nice"),
        ("sh -c 'cd . && A=b claude; sleep 9'", ""),
        ("sh -c 'cd . && nice claude; sleep 9'", "nice"),
        ("jail --profile claude -- claude", "jail --profile claude --"),
        ("jail --profile x -- sh -c 'claude; sleep 9'", "jail --profile x --"),
        ("jail --profile x -- claude --add-dir /src/claude", "jail --profile x --"),
        ("jail --profile x -- claude --model claude", "jail --profile x --"),
        ("mine", ""),
    ],
)
def test_a_wrapper_is_part_of_its_program(sim, tmux, command, wrapper):
    script(sim, "jail", 'shift 3; exec "$@"')
    script(sim, "mine", "claude; exit")
    launch = launch_in(tmux, spawn(sim, *shlex.split(command)))
    assert (wrapper_of(sim, launch), launch.gaps, launch.shell) == (wrapper, (), None)


def test_a_program_that_started_it_in_an_unknown_way_is_a_gap(sim, tmux):
    starter = sim.home / "orchestrate.py"
    starter.write_text("import subprocess; subprocess.run(['claude'])")
    launch = launch_in(tmux, spawn(sim, sys.executable, str(starter)))
    assert launch.gaps == ("the program orchestrate, which started it",)


@pytest.mark.skipif(not shutil.which("setpriv"), reason="needs util-linux")
def test_a_confinement_is_a_gap_unless_its_wrapper_is_known(sim, tmux):
    if "NoNewPrivs:\t1" in Path("/proc/self/status").read_text():
        pytest.skip("every process here has no_new_privs")
    script(sim, "mine", "exec setpriv --no-new-privs claude")
    assert launch_in(tmux, spawn(sim, "nice", "mine")).gaps == ("what confines it (no_new_privs)",)
    launch = launch_in(tmux, spawn(sim, "setpriv", "--no-new-privs", "claude"))
    assert (wrapper_of(sim, launch), launch.gaps) == ("setpriv --no-new-privs", ())
