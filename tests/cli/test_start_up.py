"""Imports are most of a short command's time, so these tests pin what one imports beside a watcher."""

import gc
import json
import logging
import os
import random
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from fleetview.cli import commands
from fleetview.cli.commands import doctor, status
from fleetview.cli.main import COMMANDS_BY_MODULE
from fleetview.cli.output import say_json, say_table
from fleetview.settings.log import keep_log, log_path
from tests.support.waiting import wait_for

LIST_MODULES = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from fleetview.__main__ import main
main()
"""
WATCHING = "fleetview.engine.watch.loop"
NEVER = (
    *("asyncio", "ctypes", "genai_prices", "libtmux", "rapidfuzz", "rich", "textual", "wcwidth"),
    *("fleetview.agents.claude.decoder", "fleetview.agents.codex", "fleetview.cli.commands.workers"),
    *("fleetview.engine.hosts.link", "fleetview.engine.workers", "fleetview.ui"),
    *("fleetview.cli.commands.orders", "fleetview.public.types", "zoneinfo"),
)
ONLY_FOR_TYPING = (
    "psutil",
    "pyte",
    "shutil",  # older releases of psutil import it
    "socket",
    "subprocess",
    "fleetview.core.screen",
    "fleetview.core.turns",
)
ONLY_FOR_TEXT = ("fleetview.core.text.redact", "fleetview.engine.intake")
NOT_FOR_READING = NEVER + ONLY_FOR_TYPING + ONLY_FOR_TEXT

# Each command, what it may not import, and the most modules of fleetview's own. Raise a count only for a good reason.
BUDGETS = [
    ("status", NOT_FOR_READING, 170),
    ("status --summary", NOT_FOR_READING, 170),
    ("status --json", NOT_FOR_READING, 170),
    ("wait t1", NOT_FOR_READING, 170),
    ("pick", NOT_FOR_READING, 185),
    ("send api #short --queue", (*NEVER, *ONLY_FOR_TYPING, "fleetview.engine.credentials.placement"), 190),
    ("send api #short", NEVER, 270),
]


def modules_beside_watcher(fleetview, words):
    """On a crowded machine the watcher can be late, and a command then watches for itself. That run does not count."""

    def modules_if_it_only_read():
        command = [sys.executable, "-c", LIST_MODULES, "-S", fleetview.tmux.socket, *words]
        listed = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()[-1].split()
        return None if WATCHING in listed else listed

    return wait_for(modules_if_it_only_read)


def test_beside_a_watcher_a_command_imports_only_what_it_needs(fleetview, sim):
    folder = sim.sign_in("claude")
    fleetview.configure(f'[[credentials]]\nname = "team"\nagent = "claude"\nfolder = "{folder}"\n')
    sim.start("claude", "api")
    watcher = fleetview.watch("--after", 0)
    wait_for(lambda: watcher.events)
    assert fleetview("send", "api", "#short", "--wait").exit_code == 0
    fleetview.json("status")  # it looks up the model's price, which is then kept

    faults = {}
    for command, forbidden, most in BUDGETS:
        modules = modules_beside_watcher(fleetview, command.split())
        found = [name for name in forbidden if name in modules]
        own = len([name for name in modules if name.startswith("fleetview")])
        if found or own > most:
            faults[command] = (found, own)
    assert faults == {}


def test_a_pick_for_one_cli_does_not_import_the_adapter_of_another(fleetview, sim):
    fleetview.configure(
        f'[[credentials]]\nname = "team"\nagent = "claude"\nfolder = "{sim.sign_in("claude")}"\n'
        f'[[credentials]]\nname = "spare"\nagent = "codex"\nfolder = "{sim.sign_in("codex")}"\n'
    )
    sim.start("claude", "api")
    watcher = fleetview.watch("--after", 0)
    wait_for(lambda: watcher.events)
    assert "fleetview.agents.codex" not in modules_beside_watcher(fleetview, ["pick", "--agent", "claude"])
    assert "fleetview.agents.codex" in modules_beside_watcher(fleetview, ["pick"])


def test_garbage_is_collected_rarely_in_any_command_and_most_rarely_in_a_short_one(fleetview, tmux, monkeypatch):
    tmux.spawn("cat")
    before = gc.get_threshold()
    during = []
    for command in (status, doctor):
        monkeypatch.setattr(command, "say", lambda _text: during.append(gc.get_threshold()))
    assert fleetview("status", "--summary").exit_code == 0
    fleetview("doctor")
    assert during[0] > during[-1] > before
    assert gc.get_threshold() == before


def test_every_command_is_listed_under_its_module():
    defined = {}
    for file in Path(commands.__file__).parent.glob("[!_]*.py"):
        module = import_module(f"{commands.__name__}.{file.stem}")
        defined[file.stem] = [command.name for command in module.COMMANDS]
    assert defined == COMMANDS_BY_MODULE


def test_a_mistyped_command_gets_the_same_answer_whether_or_not_the_others_are_loaded(fleetview):
    assert fleetview("--help").exit_code == 0  # it loads them all into this process
    fresh = subprocess.run(fleetview.argv("staus"), capture_output=True, text=True, check=False)
    assert fresh.returncode == 2
    assert fresh.stderr.splitlines()[-1] == fleetview("staus").stderr.splitlines()[-1]


def test_the_log_masks_the_secrets_of_a_process_that_has_no_intake(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "tr0ub4dor&3-horse")
    keep_log()
    logging.getLogger("fleetview.anything").warning("failed on %s", "tr0ub4dor&3-horse")
    assert "failed on ***" in log_path().read_text()
    assert "tr0ub4dor" not in log_path().read_text()


def random_value(choose, depth):
    plain = [None, True, 0, -7, 2**70, 0.1, 1e-7, 1e22, "", 'a "b": [,]\\', "é\u202e\x1b\n😀", [], {}]
    if depth == 0:
        return choose.choice([*plain, *plain, "\ud800", float("inf")])
    items = [random_value(choose, choose.randrange(depth)) for _ in range(choose.randrange(4))]
    return items if choose.random() < 0.5 else {f"é{number}": item for number, item in enumerate(items)}


@pytest.mark.parametrize("indent", [2, None])
def test_json_is_printed_exactly_as_the_standard_library_would(capsys, indent):
    choose = random.Random(1)
    for _ in range(300):
        value = random_value(choose, choose.randrange(4))
        say_json(value, indent)
        assert capsys.readouterr().out == json.dumps(value, indent=indent) + "\n"


def test_a_table_lines_up_wide_characters_with_plain_ones(capsys):
    say_table(("NAME", "STATE"), [("解析器", "idle"), ("api", "working")])
    assert capsys.readouterr().out == "NAME    STATE\n解析器  idle\napi     working\n"


def test_on_a_terminal_the_last_column_gets_the_room_that_the_others_leave(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setattr("shutil.get_terminal_size", lambda: os.terminal_size((40, 24)))
    say_table(("NAME", "N", "REASON"), [("解析器", "120", "x" * 30), ("a\nb", "7", "y" * 27), ("a\nb", "7", "")], [1])
    assert capsys.readouterr().out.splitlines() == [
        "NAME      N  REASON",
        "解析器  120  " + "x" * 26 + "…",
        "a b       7  " + "y" * 27,
        "a b       7",
    ]
