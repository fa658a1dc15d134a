"""Keys that a real terminal delivers in one write."""

import json
import sys

import pytest

from tests.support.waiting import wait_for

PROGRAM = """
import json
from pathlib import Path
from fleetview.settings.schema import Settings
from fleetview.ui.launch import run_console
from tests.ui.fake_fleet import FakeFleet

fleet = FakeFleet()
run_console(fleet.open, Settings())
Path.home().joinpath("orders").write_text(json.dumps(fleet.calls))
"""
STOP_TYPING = "\x1d"
CANCEL = "\x03"
SENTENCE = "quit it, fix u and y; I say so: ✓ 世界 " * 5


@pytest.mark.parametrize(
    ("keys", "orders"),
    [
        (f"p{SENTENCE}\r", [["queue", "%1", SENTENCE]]),
        ("p\x1b[200~one\rtwo\x1b[201~!\r", [["queue", "%1", "one\ntwo!"]]),
        ("sfjuy", [["settle", "t1", "failed", ""], ["release", "team-a", ""]]),
        (f"x{CANCEL}iy{STOP_TYPING}:web\rIy", [["type", "%1", "y"], ["interrupt", "%9"]]),
    ],
    ids=["a prompt", "a paste", "two dialogs", "cancelling and the palette"],
)
def test_a_burst_reaches_each_dialog_in_order_and_the_rest_reaches_the_console(tmux, home, pytestconfig, keys, orders):
    pane = tmux.spawn("env", f"HOME={home}", sys.executable, "-c", PROGRAM, cwd=pytestconfig.rootpath)
    tmux.wait_to_show(pane, "BLOCKED")
    tmux("set-buffer", "--", keys + "?")
    tmux("paste-buffer", "-r", "-t", pane)
    tmux.wait_to_show(pane, "TRIAGE")
    tmux("send-keys", "-t", pane, "-l", "qq")
    written = wait_for(lambda: (home / "orders").exists() and (home / "orders").read_text())
    assert json.loads(written) == orders
