"""Wherever the console crashes, the log gets the traceback and a real terminal gets one line."""

import shlex
import sys

import pytest

PROGRAM = """
import asyncio, sys, threading
from fleetview.settings.schema import Settings
from fleetview.ui.actions.table import ACTIONS
from fleetview.ui.app import ConsoleApp
from fleetview.ui.dialogs import palette
from fleetview.ui.dialogs.body import Body
from fleetview.ui.dialogs.help import HelpDialog
from fleetview.ui.launch import run_console
from fleetview.ui.state import UiState
from fleetview.ui.terminal import TerminalDriver
from tests.ui.fake_fleet import FakeFleet

def explode(*_):
    password = "hunter" + "2"
    raise ZeroDivisionError("planted")

async def explode_later():
    explode()

def on_help_key(run):
    ACTIONS["help"] = ACTIONS["help"]._replace(run=run)

open_fleet = FakeFleet().open
{fault}
sys.exit(run_console(open_fleet, Settings()))
"""
FAULTS = {
    "an action": "on_help_key(explode)",
    "a message handler": "on_help_key(lambda _: setattr(UiState, 'apply', explode))",
    "a timer": "on_help_key(lambda _: setattr(ConsoleApp, 'tick', explode))",
    "a dialog that is opening": "HelpDialog.body_lines = explode",
    "a dialog's key": "HelpDialog.on_key = explode",
    "a render": "Body.render_line = explode",
    "a worker": "on_help_key(lambda context: context.host.run_worker(explode_later()))",
    "the palette's search": "palette.best_matches = explode; on_help_key(ACTIONS['palette'].run)",
    "a thread": "on_help_key(lambda _: threading.Thread(target=explode).start())",
    "the loop's callback": "on_help_key(lambda _: asyncio.get_running_loop().call_soon(explode))",
    "the input thread": "HelpDialog.on_mount = lambda _: setattr(TerminalDriver, 'process_message', explode)",
    "the poller": "open_fleet = explode",
    "starting up": "ConsoleApp.get_default_screen = explode",
}


@pytest.mark.parametrize("where", FAULTS)
def test_a_crash_is_logged_and_told_in_one_line_with_no_locals(tmux, home, pytestconfig, where):
    console = shlex.join(["env", f"HOME={home}", sys.executable, "-c", PROGRAM.format(fault=FAULTS[where])])
    script = f'before=$(stty -g); {console}; code=$?; [ "$(stty -g)" = "$before" ] && echo "sane, code $code"; cat'
    pane = tmux.spawn("sh", "-c", script, size=(300, 40), cwd=pytestconfig.rootpath)
    if where not in ("the poller", "starting up"):
        tmux.wait_to_show(pane, "BLOCKED")
        tmux("send-keys", "-t", pane, "?")
    if where in ("a dialog's key", "the input thread"):
        tmux.wait_to_show(pane, "TRIAGE")
        tmux("send-keys", "-t", pane, "j")
    tmux.wait_to_show(pane, "sane, code")

    log = home / ".local/state/fleetview/fleetview.log"
    told = f"fleetview: the console crashed with ZeroDivisionError. The traceback is in {log}"
    assert tmux.show(pane).splitlines() == [told, "sane, code 1"]
    assert tmux("display", "-p", "-t", pane, "#{alternate_on}#{mouse_any_flag}#{cursor_flag}") == "001"
    assert "in explode" in log.read_text()
    assert "hunter2" not in log.read_text()
