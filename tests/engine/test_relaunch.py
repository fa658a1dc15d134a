"""Plans to start an agent, afresh or again: what each keeps, who would pay, and what is refused."""

import json
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from fleetview.core.model.errors import FleetviewError, NoCredentialError, UsageError
from fleetview.core.model.launch import Launch
from fleetview.engine.orders.launch import plan_start
from fleetview.engine.workers.relaunch import destinations, plan_relaunch
from fleetview.host.processes import Process
from tests.support.engine import monitor_of
from tests.support.launches import name_accounts
from tests.support.stand_in import StandIn

KEY = "sk-ant-api03-Zq8xT4vLm2Rb7NcW9yKd"


def worker_of(sim, fleetview, prompted=True, **options):
    sim.start("claude", "api", **options)
    if prompted:
        fleetview("send", "api", "go #short", "--wait")
    with monitor_of(sim.tmux) as monitor:
        pane = monitor.poll().panes[0]
        return monitor.ledgers.current.workers.get(pane.worker)


def plan(tmux, worker, credential=None, is_alive=False):
    with monitor_of(tmux) as monitor:
        monitor.poll()
        living = Process.revive(worker.process) if is_alive else None
        return plan_relaunch(monitor.context, monitor.ledgers.current, worker, credential, living)


def test_a_move_keeps_options_and_variables_and_copies_nothing_until_told(sim, tmux, fleetview, monkeypatch):
    name_accounts(sim, fleetview, "claude", "ab")
    variables = {"MY_OWN": "theirs", "ANTHROPIC_CUSTOM_HEADERS": "x-team: 1"}
    options = ("--disallowedTools=Bash", "--permission-mode=plan")
    worker = worker_of(sim, fleetview, args=options, env=variables)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("MY_OWN", "ours")

    alive = plan(tmux, worker, "claude-b", is_alive=True)
    assert alive.ticket.argv[-4:] == (*options, "--resume", worker.session_id)
    assert (alive.ticket.variables["MY_OWN"], alive.gaps, alive.ticket.inherited) == ("theirs", (), ())
    dead = plan(tmux, worker, "claude-b")
    assert (dead.ticket.variables["MY_OWN"], dead.gaps) == ("ours", ("the variable ANTHROPIC_CUSTOM_HEADERS",))
    assert "MY_OWN" in dead.ticket.inherited
    assert "ANTHROPIC_API_KEY" not in dead.ticket.variables
    assert dead.launch.variables["CLAUDE_CONFIG_DIR"] == str(sim.folder("claude", "b"))

    assert not list(sim.folder("claude", "b").iterdir())
    dead.copy_conversation()
    assert len(list(sim.folder("claude", "b").glob(f"projects/*/{worker.session_id}.jsonl"))) == 1


def test_a_key_that_was_only_seen_is_not_taken_from_the_living_agent(sim, tmux, fleetview, monkeypatch):
    worker = worker_of(sim, fleetview, env={"ANTHROPIC_API_KEY": KEY})
    monkeypatch.setenv("ANTHROPIC_API_KEY", f"{KEY}-another")
    with pytest.raises(FleetviewError, match=r"only seen.*key_variable"):
        plan(tmux, worker, is_alive=True)

    monkeypatch.setenv("ELSEWHERE", KEY)
    relaunch = plan(tmux, worker)
    assert relaunch.ticket.variables["ANTHROPIC_API_KEY"] == KEY
    assert "ANTHROPIC_API_KEY" not in relaunch.ticket.inherited
    assert KEY not in repr(relaunch.launch)


def test_a_key_is_put_where_the_agent_is_known_to_read_it(tmux, fleetview, monkeypatch):
    """The agent has inherited the variable that the settings name, and takes no key from that."""
    fleetview.configure("[[credentials]]\nname = 'ci'\nagent = 'opencode'\nkey_variable = 'FOR_CI'")
    monkeypatch.setenv("FOR_CI", KEY)
    StandIn(tmux, "opencode", env={"ANTHROPIC_API_KEY": KEY, "FOR_CI": KEY})
    fleetview.until("api", credential="ci")
    with monitor_of(tmux) as monitor:
        pane = monitor.poll().panes[0]
        worker = monitor.ledgers.current.workers.get(pane.worker)
    assert plan(tmux, worker).ticket.variables.get("ANTHROPIC_API_KEY") == KEY


def test_a_move_that_the_projects_settings_would_undo_is_refused(sim, tmux, fleetview):
    name_accounts(sim, fleetview, "claude", "ab")
    worker = worker_of(sim, fleetview)
    (sim.project / ".claude").mkdir()
    (sim.project / ".claude/settings.json").write_text(json.dumps({"env": {"ANTHROPIC_API_KEY": KEY}}))
    with pytest.raises(FleetviewError, match=r"would run on claude-key-\w+, not on claude-b"):
        plan(tmux, worker, "claude-b")


def test_what_is_missing_is_named(sim, tmux, fleetview, monkeypatch):
    worker = worker_of(sim, fleetview, prompted=False)
    assert (plan(tmux, worker).resumes, plan(tmux, worker).gaps) == (False, ())
    unbound = replace(worker, transcript=None, latest_turn="t1")
    assert plan(tmux, unbound).gaps == ("its conversation, whose transcript was not found",)

    monkeypatch.setenv("PATH", sim.environment()["PATH"])
    older = plan(tmux, replace(worker, launch=Launch()))
    assert (older.ticket.argv, len(older.gaps)) == (("claude",), 1)
    assert older.ticket.variables["CLAUDE_CONFIG_DIR"] == str(sim.folder("claude").resolve())

    updated = replace(worker.launch, program=("nice", "node", "--quiet", "/gone/claude/versions/1/cli.js"))
    shutil.copy(shutil.which("true"), sim.bin / "nice")
    assert plan(tmux, replace(worker, launch=updated)).ticket.argv == ("nice", "claude")
    with pytest.raises(FleetviewError, match="no-such-jail is not on the PATH"):
        plan(tmux, replace(worker, launch=replace(worker.launch, program=("no-such-jail", "claude"))))
    with pytest.raises(FleetviewError, match="folder is gone"):
        plan(tmux, replace(worker, launch=replace(worker.launch, folder="/no/such/folder")))


def test_destinations_say_which_pool_each_is_in_and_what_speaks_against_it(sim, tmux, fleetview, monkeypatch):
    monkeypatch.setenv("PAID", KEY)
    settings = "[[credentials]]\nname = 'paid'\nagent = 'claude'\nkey_variable = 'PAID'\n"
    for account in "abcde":
        settings += (
            f"[[credentials]]\nname = '{account}'\nagent = 'claude'\nfolder = '{sim.folder('claude', account)}'\n"
        )
    fleetview.configure(f"{settings}pool = 'private'\n")
    worker = worker_of(sim, fleetview)
    (sim.folder("claude", "c") / "settings.json").write_text('{"permissions": {"allow": ["Bash"]}, "theme": "dark"}')
    copy = sim.folder("claude", "d").resolve() / Path(worker.transcript).relative_to(Path(worker.transcript).parents[2])
    copy.parent.mkdir(parents=True)
    copy.write_text('{"type": "user", "uuid": "1", "message": {"content": "its own"}}\n')

    with monitor_of(tmux) as monitor:
        monitor.poll()
        ledger = monitor.ledgers.writer()
        with ledger.transaction():
            found = {place.credential: place for place in destinations(monitor.context, ledger, worker)}
    assert {name for name, place in found.items() if not place.is_in_pool} == {"e", "paid"}
    objections = {name: place.objection for name, place in found.items() if place.objection}
    assert objections == {"c": "its own permission settings differ: permissions.allow"}
    assert [name for name, place in found.items() if place.obstacle] == ["d"]


def start(tmux, credential=None):
    with monitor_of(tmux) as monitor:
        monitor.poll()
        return plan_start(monitor, "claude", ["--bare"], credential, "/")


def test_a_fresh_install_starts_on_the_default_login_unless_that_is_quarantined(sim, tmux, fleetview, monkeypatch):
    tmux.spawn("sleep", "60")
    assert (start(tmux).argv, start(tmux).variables) == (("claude", "--bare"), {})

    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    fleetview("quarantine", worker_of(sim, fleetview, prompted=False, env={"ANTHROPIC_API_KEY": KEY}).credential)
    with pytest.raises(NoCredentialError, match="quarantined"):
        start(tmux)


def test_a_named_credential_must_be_known_and_healthy(sim, tmux, fleetview):
    tmux.spawn("sleep", "60")
    name_accounts(sim, fleetview, "claude", "ab")
    assert start(tmux, "claude-b").variables["CLAUDE_CONFIG_DIR"] == str(sim.folder("claude", "b"))
    with pytest.raises(UsageError):
        start(tmux, "claude-z")
    fleetview("quarantine", "claude-b")
    with pytest.raises(NoCredentialError):
        start(tmux, "claude-b")
