import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from fleetview.core.model.enums import Outcome
from fleetview.core.model.ids import Ref
from fleetview.core.model.usage import Grouping
from fleetview.demo.run import running_demo
from fleetview.engine.connect import open_fleet
from fleetview.engine.fleet import SendRequest
from fleetview.settings.log import keep_log, log_crash, log_path
from fleetview.settings.paths import settings_folder
from fleetview.settings.schema import ConsoleSettings, Notifications, Settings
from fleetview.ui.themes import theme_names
from tests.demo.lost_host_picture import serving_process
from tests.demo.recovery_picture import carry_on_until
from tests.support.processes import living
from tests.support.waiting import wait_for

# It stops where the agents have only just been started, and are still writing their first files.
STARTER = """
import sys, time
from fleetview.cli import main
from fleetview.demo import run
from fleetview.settings.schema import Settings

def record_past(fleet, *_):
    print(*(source.socket for source in fleet.status().sources), flush=True)
    time.sleep(100)

run._record_past = record_past
main.fleetview = lambda **_: run.running_demo(Settings()).__enter__()
main.main()
"""


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def processes_of(socket):
    listing = ["tmux", "-S", socket, "list-panes", "-a", "-F", "#{pid} #{?pane_dead,,#{pane_pid}}"]
    return [psutil.Process(int(pid)) for pid in set(subprocess.check_output(listing).split())]


def pane_called(fleet, name):
    return next((pane for pane in fleet.poll().panes if pane.name == name), None)


def test_the_demo_shows_every_state_obeys_the_operator_and_touches_nothing(home, monkeypatch):
    """One test, because starting it takes five seconds."""
    for variable in ("XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.setenv(variable, str(home / variable))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    for name, text in {"rules/claude.toml": "not TOML", "themes/mine.toml": ""}.items():
        (settings_folder() / name).parent.mkdir(parents=True)
        (settings_folder() / name).write_text(text)
    alarm = Notifications(command=("touch", str(home / "alarm")))
    files, environment = files_in(home), dict(os.environ)

    with running_demo(Settings(console=ConsoleSettings("mine"), notifications=alarm)) as options:
        with closing(open_fleet(replace(options, waits_for_hosts=True))) as fleet:
            check_the_first_look(fleet.poll())
            sockets = [source.socket for source in fleet.poll().sources]
            assert [row.usage.cost > 0 for row in fleet.usage(Grouping.MODEL)] == [True] * 4
            check_the_actions(fleet)
            wait_for(lambda: pane_called(fleet, "api").turn.outcome is Outcome.COMPLETED, timeout=60)
        assert (options.settings.console.theme, options.settings.notifications.command) == ("mine", ())
        assert "mine" in theme_names()
        processes = [*processes_of(sockets[0]), *processes_of(sockets[1]), serving_process(sockets[1])]
        assert not any("made-up" in process.environ().values() for process in processes)

    assert not any(Path(socket).parent.exists() for socket in sockets)
    wait_for(lambda: not living(processes))
    assert (files_in(home), dict(os.environ)) == (files, environment)


def test_the_demo_moves_two_agents_resumes_a_third_and_clears_them_away():
    def has_done(prompt):
        return lambda pane: pane.turn.prompt.startswith(prompt) and pane.turn.outcome is Outcome.COMPLETED

    with running_demo(Settings()) as options:
        with closing(open_fleet(replace(options, carries_out_orders=True))) as fleet:
            assert carry_on_until(fleet, "web", lambda pane: pane.planned).is_queue_held
            web = carry_on_until(fleet, "web", has_done("Continue"))
            checkout = carry_on_until(fleet, "checkout", has_done("commit this"))
            moved = {order.name for order in fleet.orders() if order.moved_from == "team-a" and order.state == "done"}
            answers = [turn.answer for turn in fleet.turns(checkout.ref)]
        processes = processes_of(options.server.socket)
    assert (web.credential, "620 kB" in web.turn.answer, moved) == ("openai-2", True, {"checkout", "search"})
    assert "three more times" in answers[-3] and "212 tests" in answers[-2]
    wait_for(lambda: not living(processes))


def test_a_crash_in_the_demo_is_logged_outside_its_sandbox(home, monkeypatch):
    keep_log()
    monkeypatch.setenv("HOME", str(home / "sandbox"))
    log_crash(KeyError("planted"))
    assert (log_path().parent, "planted" in log_path().read_text()) == (home / ".local/state/fleetview", True)


def check_the_first_look(view):
    assert len(view.panes) == 15
    assert {(pane.state, pane.turn.outcome) for pane in view.panes} == {
        ("working", "open"),
        ("idle", "completed"),
        ("needs_input", "open"),
        ("exhausted", "backend_exhausted"),
        ("error", "backend_error"),
        ("error", "empty_result"),
        ("stalled", "open"),
        ("dead", "worker_exited"),
    }
    for pane in view.panes:
        assert pane.transcript and pane.branch and len(pane.recent) >= 3 and "#" not in pane.turn.prompt
        assert Outcome.WORKER_EXITED not in [turn.outcome for turn in pane.recent[:-1]]
        assert not pane.diagnostics and not pane.answers_differ
    review = next(pane.turn for pane in view.panes if pane.name == "review")
    assert (review.outcome, review.subagents[0].outcome) == ("completed", "backend_error")
    assert [credential.name for credential in view.credentials if credential.quarantine] == ["team-a", "build/team-a"]
    assert sum(bool(credential.meters) for credential in view.credentials) == 7
    assert [each.name for each in view.credentials for meter in each.meters if meter.used_percent >= 90] == ["openai-1"]
    assert [(str(source.id), source.is_live) for source in view.sources] == [("local", True), ("build", True)]


def check_the_actions(fleet):
    schema, etl, checkout, search = (pane_called(fleet, name) for name in ("schema", "etl", "checkout", "search"))
    fleet.type(schema.ref, "y")
    assert fleet.settle(Ref(etl.open_turn), Outcome.FAILED, "hung").forced
    moved_to = fleet.restart(checkout.ref).worker.credential
    fleet.release(Ref("team-a"), "topped up")
    wait_for(lambda: not any(credential.quarantine for credential in fleet.poll().credentials if credential.account))
    release = pane_called(fleet, "release")
    fleet.answer(release.ref, "yes")
    [sent] = fleet.send(SendRequest("try that again", search.ref)).turns

    def completed():
        fleet.poll()
        return {turn.id: turn for turn in fleet.turns() if turn.outcome is Outcome.COMPLETED}

    wait_for(lambda: {schema.turn.id, release.turn.id, sent.id} <= completed().keys())
    carried = (checkout.session_id, moved_to)
    wait_for(lambda: carried in {(turn.session_id, turn.credential) for turn in completed().values()})
    assert moved_to != "team-a"


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGKILL])
def test_a_signal_to_its_whole_group_leaves_nothing_behind(ending):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", STARTER], start_new_session=True, text=True, **pipes) as starter:
        here, there = starter.stdout.readline().split()
        processes = [*processes_of(here), *processes_of(there), serving_process(there)]
        processes += psutil.Process(starter.pid).children()
        os.killpg(starter.pid, ending)
    assert len(processes) == 21
    wait_for(lambda: not living(processes))
    assert not Path(here).parent.exists() and not Path(there).parent.exists()
