"""The console as a process, in a tmux pane that plays the user's terminal."""

import os
import re
import shlex
import signal
import sys

import psutil
import pytest

from tests.support.tmux import PrivateTmux
from tests.support.waiting import wait_for
from tests.ui.real_fleet import start_agent

PROGRAM = """
import sys
from pathlib import Path
from fleetview.settings.schema import load_settings
from fleetview.ui.launch import run_console
from tests.ui.real_fleet import open_real_fleet

settings = load_settings()
closed = []

def open_counted():
    fleet = open_real_fleet(sys.argv[1], settings)
    close = fleet.close
    fleet.close = lambda: closed.append(close())
    return fleet

code = run_console(open_counted, settings)
(Path.home() / "ended").write_text(f"code {code}, closed {len(closed)}")
"""

# Its command for going to a pane ends as ssh does when the link breaks under tmux.
BROKEN_LINK = r"""
from fleetview.settings.schema import Settings
from fleetview.ui.launch import run_console
from tests.ui.several_hosts import HEALTHY, FakeHosts

fleet = FakeHosts(HEALTHY)
fleet.go_to = lambda pane: ["sh", "-c", r"printf '\033[2;9r'; echo 'Connection to build closed.' >&2; exit 255"]
run_console(fleet.open, Settings())
"""


@pytest.fixture
def terminal(home):
    server = PrivateTmux()
    yield server
    server.close()


@pytest.fixture
def command(tmux, home, pytestconfig):
    start_agent(tmux, home, "docs", "ask")
    (home / "console.py").write_text(PROGRAM)
    environment = [f"HOME={home}", f"PATH={os.environ['PATH']}", f"PYTHONPATH={pytestconfig.rootpath}"]
    return ["env", *environment, sys.executable, str(home / "console.py"), tmux.socket]


def ended(home):
    return wait_for(lambda: (home / "ended").exists() and (home / "ended").read_text())


def process_of(terminal, pane):
    return psutil.Process(int(terminal("display", "-p", "-t", pane, "#{pane_pid}")))


def colours(terminal, pane):
    codes = re.findall(r"\x1b\[([\d;]*)m", terminal("capture-pane", "-e", "-p", "-t", pane))
    kinds = {"24-bit": r"[34]8;2;", "256": r"[34]8;5;", "16": r"^[34][0-7]$"}
    return {kind for kind, pattern in kinds.items() if any(re.search(pattern, code) for code in codes)}


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        (["TERM=xterm-256color", "COLORTERM=truecolor"], {"24-bit"}),
        (["TERM=xterm-256color", "COLORTERM="], {"256"}),
        (["TERM=xterm", "COLORTERM="], {"16"}),
        (["TERM=xterm-256color", "NO_COLOR=1"], set()),
    ],
)
def test_it_uses_the_colours_that_the_terminal_has_and_quits_cleanly(terminal, command, home, environment, expected):
    pane = terminal.spawn("env", *environment, *command, size=(80, 24))
    terminal.wait_to_show(pane, "Do you want to proceed?")
    assert colours(terminal, pane) == expected
    terminal("send-keys", "-t", pane, "q")
    assert ended(home) == "code 0, closed 1"
    assert terminal("display", "-p", "-t", pane, "#{alternate_on}#{mouse_any_flag}") == "00"


def test_ascii_a_resize_the_mouse_and_sigterm(terminal, command, home):
    (home / ".config/fleetview").mkdir(parents=True)
    (home / ".config/fleetview/config.toml").write_text("[console]\nascii = true")
    pane = terminal.spawn(*command, size=(200, 50))
    terminal.wait_to_show(pane, "! BLOCKED")
    assert terminal.show(pane).isascii()
    terminal("resize-window", "-t", pane, "-x", 80, "-y", 24)
    terminal.wait_to_show(pane, "2 Raw  3 Transcript")
    terminal("send-keys", "-t", pane, "-l", "\x1b[<0;68;24M\x1b[<0;68;24m")
    terminal.wait_to_show(pane, "TRIAGE")
    process_of(terminal, pane).send_signal(signal.SIGTERM)
    assert ended(home) == "code 0, closed 1"


def test_going_to_a_pane_from_outside_and_coming_back(terminal, command, tmux):
    pane = terminal.spawn(*command)
    terminal.wait_to_show(pane, "BLOCKED")
    terminal("send-keys", "-t", pane, "o")
    wait_for(lambda: tmux("list-clients", "-F", "#{session_name}") == "docs" and "BLOCKED" not in terminal.show(pane))
    terminal("send-keys", "-t", pane, "C-b", "d")
    terminal.wait_to_show(pane, "BLOCKED")
    terminal("send-keys", "-t", pane, "e")
    terminal.wait_to_show(pane, "WITNESSES")


def test_a_link_that_breaks_at_a_hosts_pane_leaves_the_console_whole(terminal, home, pytestconfig):
    environment = [f"HOME={home}", f"PYTHONPATH={pytestconfig.rootpath}"]
    pane = terminal.spawn("env", *environment, sys.executable, "-c", BROKEN_LINK, size=(80, 24))
    terminal.wait_to_show(pane, "build/release asks")
    terminal("send-keys", "-t", pane, "o")
    terminal.wait_to_show(pane, "Connection to build closed. `fleetview attach")
    assert terminal("display", "-p", "-t", pane, "#{scroll_region_upper}-#{scroll_region_lower}") == "0-23"


def test_inside_tmux_it_does_not_list_itself_and_switches_the_client(terminal, command, tmux):
    own = tmux.spawn(*command, name="console")
    tmux("set", "-p", "-t", own, "@fleetview-agent", "generic")
    pane = terminal.spawn("env", "-u", "TMUX", "tmux", "-u", "-S", tmux.socket, "attach", "-t", "console")
    terminal.wait_to_show(pane, "BLOCKED")
    assert "1 agent " in terminal.show(pane)
    terminal("send-keys", "-t", pane, "o")
    wait_for(lambda: tmux("list-clients", "-F", "#{session_name}") == "docs")


@pytest.mark.parametrize(
    ("key", "words", "fleets"),
    [("g", "BLOCKED", 1), ("p", "Prompt docs", 1), ("o", "[docs]", 2)],
    ids=["in the console", "in a dialog", "in a tmux client"],
)
def test_it_ends_when_its_terminal_goes_even_with_no_signal(terminal, command, home, key, words, fleets):
    pane = terminal.spawn("sh", "-c", f"trap '' HUP; {shlex.join(command)}; true")
    terminal.wait_to_show(pane, "BLOCKED")
    terminal("send-keys", "-t", pane, key)
    terminal.wait_to_show(pane, words)
    terminal("kill-pane", "-t", pane)
    assert ended(home) == f"code 0, closed {fleets}"


@pytest.fixture
def ssh(ssh_hosts):
    return [ssh_hosts.bin / "ssh", "-t", ssh_hosts.add().name]


def test_over_ssh_a_dropped_connection_ends_it_and_loses_nothing(terminal, command, home, ssh):
    pane = terminal.spawn(*ssh, shlex.join(command), size=(200, 50))
    terminal.wait_to_show(pane, "BLOCKED")
    terminal("send-keys", "-t", pane, "x", "y")
    terminal.wait_to_show(pane, "QUARANTINED")
    process_of(terminal, pane).kill()
    assert ended(home) == "code 0, closed 2"
    terminal.wait_to_show(terminal.spawn(*ssh, shlex.join(command), size=(200, 50)), "QUARANTINED")
