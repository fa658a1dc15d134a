"""Choosing a credential, and starting an agent under it."""

from collections import Counter
from datetime import datetime

from tests.support.launches import name_accounts, run_in_pane
from tests.support.scripted import Scripted, at_work, failure, limit, prompt
from tests.support.waiting import wait_for


def test_pick_prefers_the_least_load_then_avoids_the_suspect_and_the_quarantined(tmux, fleetview):
    Scripted(tmux, "one", at_work("❯ go"), credential="busy")
    calm = Scripted(tmux, "two", credential="calm")
    assert fleetview("pick").stdout == "calm\n"
    calm.write(prompt("go"), failure("Please run /login", "authentication_failed"))
    assert fleetview("pick").stdout == "busy\n"
    soon = fleetview.json("quarantine", "busy", "--for", "1h")["until"]
    assert fleetview("pick").stdout == "calm\n"
    fleetview("quarantine", "calm", "--for", "2h")
    refusal = fleetview("pick")
    assert (refusal.exit_code, soon in refusal.stderr, datetime.fromisoformat(soon).year > 2000) == (3, True, True)


def test_pick_honours_one_models_quarantine(tmux, fleetview):
    Scripted(tmux, "api").write(prompt("go"), limit("You've hit your Opus limit"))
    assert fleetview("pick", "--model", "claude-opus-5-6").exit_code == 3
    assert fleetview("pick", "--model", "sonnet").stdout == "team-a\n"


def test_pick_waits_for_a_reset(tmux, fleetview):
    Scripted(tmux, "api")
    fleetview("quarantine", "team-a", "--for", "1s")
    assert fleetview("pick", "--wait").stdout == "team-a\n"


def test_ten_runs_at_once_spread_evenly(sim, fleetview):
    name_accounts(sim, fleetview, "claude", "abc")
    fleetview("quarantine", "claude-c")
    for number in range(10):
        run_in_pane(sim, fleetview, f"p{number}", "claude")

    def credentials():
        return [pane["credential"] for pane in fleetview.panes().values() if pane["credential"]]

    wait_for(lambda: len(credentials()) == 10, timeout=90)
    assert Counter(credentials()) == {"claude-a": 5, "claude-b": 5}


def test_run_hands_over_a_named_key_and_no_stray_key_outranks_a_login(sim, fleetview, monkeypatch):
    monkeypatch.setenv("WORK_KEY", key := "made-up-0123456789abcdef")
    fleetview.configure(
        f"[[credentials]]\nname = 'login'\nagent = 'claude'\nfolder = '{sim.folder('claude')}'\n"
        "[[credentials]]\nname = 'work'\nagent = 'claude'\nkey_variable = 'WORK_KEY'"
    )
    for name in ("login", "work"):
        run_in_pane(
            sim, fleetview, name, "claude", env={"WORK_KEY": key, "ANTHROPIC_AUTH_TOKEN": "made-up-stray-token"}
        )
        fleetview.until(name, credential=name)
