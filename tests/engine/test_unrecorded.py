"""What a process finds while it cannot, or may not, write the ledger is never confused with what is stored."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing, contextmanager

import pytest

from fleetview.api import Fleet
from fleetview.engine.orders.wait import FollowedTurn
from fleetview.engine.resolve import find_turn
from tests.support.engine import monitor_of, one_server_of
from tests.support.scripted import Scripted, answer, at_rest, at_work, prompt
from tests.support.waiting import wait_for


def as_plain_user(fleetview, *words):
    """Root obeys a file's mode once it has given up the right to override it."""
    drop = ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner", "--inh-caps=-all"]
    argv = [*(drop if os.getuid() == 0 else []), *fleetview.argv(*words)]
    return subprocess.run(argv, capture_output=True, text=True, timeout=60, check=False)


def turn_id_of(status, name):
    return next(pane["turn"]["id"] for pane in json.loads(status)["panes"] if pane["name"] == name)


def turns_in(watch, kind):
    return [event["turn"] for event in watch.events if event["type"] == kind]


@contextmanager
def locked(fleetview):
    with closing(sqlite3.connect(fleetview.ledger, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


def test_an_id_that_was_given_under_a_read_only_file_never_names_another_turn(tmux, fleetview):
    first, second = Scripted(tmux, "first"), Scripted(tmux, "second")
    fleetview.panes()
    fleetview.ledger.chmod(0o400)
    second.write(prompt("two"), answer("Second."))
    turn = turn_id_of(as_plain_user(fleetview, "status", "--json").stdout, "second")
    first.write(prompt("one"), answer("First."))
    refusal = as_plain_user(fleetview, "wait", turn)
    assert (refusal.returncode, refusal.stdout, "is not recorded" in refusal.stderr) == (1, "", True)


def test_a_read_only_wait_warns_of_an_id_that_is_not_recorded(tmux, fleetview):
    api = Scripted(tmux, "api")
    api.write(prompt("one"), answer("1"))
    fleetview.panes()
    api.write(prompt("two"), answer("2"))
    assert "provisional" in fleetview("--read-only", "wait", "t2").stderr
    assert [fleetview("--read-only", "wait", name).stderr for name in ("t1", "api")] == ["", ""]


@pytest.mark.parametrize("length", [1, 99])
def test_a_truncated_ledger_is_not_taken_for_a_new_one(tmux, fleetview, length):
    Scripted(tmux, "api")
    fleetview("quarantine", "team-a")
    os.truncate(fleetview.ledger, length)
    assert (fleetview("pick").exit_code, fleetview("--read-only", "pick").exit_code) == (1, 1)
    assert fleetview.ledger.stat().st_size == length


def test_read_only_follows_the_quarantines_on_a_network_home(tmux, fleetview, monkeypatch, home):
    Scripted(tmux, "api")
    fleetview("quarantine", "team-a")
    monkeypatch.setattr("fleetview.host.mounts.file_systems", lambda: {str(home): "nfs4"})
    assert fleetview("--read-only", "pick").exit_code == 3
    with Fleet(tmux.socket, read_only=True) as fleet:
        assert fleet.status()["credentials"][0]["quarantined"]
        fleetview("unquarantine", "team-a")
        assert not fleet.status()["credentials"][0]["quarantined"]


def test_a_ledger_that_is_made_writable_again_works(tmux, fleetview):
    Scripted(tmux, "api")
    fleetview.panes()
    fleetview.ledger.chmod(0o400)
    as_plain_user(fleetview, "status")
    fleetview.ledger.chmod(0o600)
    assert as_plain_user(fleetview, "quarantine", "team-a").returncode == 0


def test_a_key_holds_when_the_ledger_is_moved_under_a_console(sim, tmux, fleetview):
    sim.start("claude", "api")
    fleetview.until("api", state="idle")
    assert fleetview("send", "api", "job", "--key", "k", "--wait").exit_code == 0
    with one_server_of(tmux, is_console=True) as console:
        console.poll()
        fleetview.ledger.rename(fleetview.ledger.with_name("moved"))
        console.poll()
    repeat = fleetview("send", "api", "job", "--key", "k", "--wait")
    assert (repeat.exit_code, "nothing was sent again" in repeat.stderr) == (1, True)


def test_the_start_and_the_end_of_a_turn_can_be_paired_through_a_lock(tmux, fleetview):
    api, watch = Scripted(tmux, "api"), fleetview.watch()
    wait_for(lambda: watch.events)
    with locked(fleetview):
        assert "nothing is being recorded" in watch.stderr.readline()
        api.write(prompt("go"))
        api.show(at_work("❯ go"))
        wait_for(lambda: turns_in(watch, "turn_started"))
    assert "works again" in watch.stderr.readline()
    api.write(answer("Done."))
    [settled] = wait_for(lambda: turns_in(watch, "turn_settled"))
    assert settled["id"] == turns_in(watch, "turn_started")[-1]["id"]


def test_resuming_after_an_event_that_was_never_recorded_says_so(tmux, fleetview):
    api, watch = Scripted(tmux, "api"), fleetview.watch()
    wait_for(lambda: watch.events)
    with locked(fleetview):
        assert "nothing is being recorded" in watch.stderr.readline()
        api.write(prompt("one"), answer("1"))
        wait_for(lambda: turns_in(watch, "turn_settled"))
        watch.terminate()
        watch.wait()
    api.write(prompt("two"), answer("2"), prompt("three"), answer("3"))
    resumed = fleetview.watch("--after", watch.events[-1]["seq"])
    wait_for(lambda: resumed.events or resumed.poll())
    assert resumed.poll() == 2
    assert "nothing was recorded" in resumed.stderr.readline()


def test_a_read_only_process_follows_a_turn_with_no_key_into_a_new_watchers_ledger(tmux, fleetview):
    Scripted(tmux, "another").write(prompt("else"), answer("Other."))
    api = Scripted(tmux, "api", at_work("❯ go"), bound=False)
    with monitor_of(tmux, read_only=True) as monitor:
        monitor.refresh()
        followed = FollowedTurn(monitor, find_turn(monitor, "api"))
        watch = fleetview.watch()
        wait_for(lambda: watch.events and monitor.poll() and monitor.ledgers.fallback is None)
        api.show(at_rest("❯ go", "", "● Done."))
        wait_for(lambda: not followed.current().is_open)
        assert followed.current().answer == "Done."


def test_a_read_only_fleet_sees_a_forced_settlement(tmux, fleetview):
    Scripted(tmux, "api", at_work("❯ go")).write(prompt("go"))
    fleetview.until("api", outcome="open")
    with Fleet(tmux.socket, read_only=True) as fleet:
        fleet.status()
        fleetview("settle", "t1", "--as", "failed")
        assert fleet.wait("t1", timeout=20)["outcome"] == "failed"
