"""Whatever becomes of the ledger, a command gives the stored truth or a failure that names the cause."""

import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from fleetview.core.model.ids import Machine, turn_number
from fleetview.demo.simulator.program import PACE_VARIABLE
from fleetview.host.machine import this_machine
from tests.ledger.released import sql
from tests.support.engine import fleet_of, one_server_of
from tests.support.scripted import Scripted, answer, at_rest, at_work, prompt, tool_step
from tests.support.waiting import wait_for


def settled_in(watch):
    return [event["turn"] for event in watch.events if event["type"] == "turn_settled"]


@pytest.fixture
def history(tmux, fleetview):
    """`t1` is an old turn of the second pane, and the credential that `pick` would prefer is quarantined."""
    first = Scripted(tmux, "first", credential="team-a")
    second = Scripted(tmux, "second", credential="team-b")
    fleetview.panes()
    second.write(prompt("one"), answer("Stored."), prompt("two"), answer("Later."))
    fleetview("quarantine", "team-a")
    first.write(prompt("three"), answer("Unrecorded."))
    return first


def with_no_room():
    """As on a full disk: no file of this process can grow."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


def finished(process):
    stdout, stderr = process.communicate(timeout=60)
    return SimpleNamespace(exit_code=process.returncode, stdout=stdout, stderr=stderr)


def test_on_a_full_disk_commands_give_the_stored_truth(history, fleetview):
    def run(*words):
        return finished(fleetview.start(*words, preexec_fn=with_no_room))

    waited = run("wait", "t1")
    assert (waited.exit_code, waited.stdout, "nothing is being recorded" in waited.stderr) == (0, "Stored.\n", True)
    assert (run("pick").stdout, run("wait", "first").stdout) == ("team-b\n", "Unrecorded.\n")
    unrecorded = run("wait", "t3")
    assert (unrecorded.exit_code, unrecorded.stdout, "cannot be used" in unrecorded.stderr) == (1, "", True)
    assert fleetview("wait", "t3").stdout == "Unrecorded.\n"


def test_a_read_only_ledger_gives_the_stored_truth_and_no_id_that_a_later_turn_will_get(history, fleetview):
    # Root ignores permissions. A later write version in its header makes SQLite take the file for read-only too.
    with fleetview.ledger.open("r+b") as file:
        file.seek(18)
        file.write(b"\3")
    assert (fleetview("wait", "t1").stdout, fleetview("pick").stdout) == ("Stored.\n", "team-b\n")
    *stored, provisional = [turn_number(turn["id"]) for turn in fleetview.json("turns")]
    assert (stored, provisional > 10**9) == ([1, 2], True)
    refusal = fleetview("send", "second", "more")
    assert (refusal.exit_code, "readonly" in refusal.stderr) == (1, True)


def overwrite(path):
    path.write_bytes(b"not a database" * 500)


def cut_short(path):
    os.truncate(path, 8192)


def garble_tables(path):
    with path.open("r+b") as file:
        file.seek(4096 * 3)
        file.write(b"\xff" * 4096 * 20)


@pytest.mark.parametrize("spoil", [overwrite, cut_short, garble_tables])
def test_a_command_that_needs_a_corrupt_ledger_fails(history, fleetview, spoil):
    spoil(fleetview.ledger)
    for words in (["wait", "t1"], ["wait", "first"], ["pick"], ["turns"], ["credentials"], ["watch", "--after", "1"]):
        refusal = fleetview(*words)
        assert (refusal.exit_code, refusal.stdout, "ledger" in refusal.stderr) == (1, "", True), words
        assert len(refusal.stderr.splitlines()) == 1, words
    assert fleetview("status", "--summary").stdout.endswith(", not recording\n")
    status = fleetview.json("status")
    assert [turn_number(pane["turn"]["id"]) > 10**9 for pane in status["panes"]] == [True, True]
    assert [credential["suspect"] for credential in status["credentials"]] == [True, True]


def remove_file(ledger):
    ledger.unlink()


def move_file(ledger):
    ledger.rename(ledger.with_name("aside.sqlite"))


def remove_folder(ledger):
    shutil.rmtree(ledger.parent)


@pytest.mark.parametrize("take_away", [remove_file, move_file, remove_folder])
@pytest.mark.parametrize("watcher_goes_first", [True, False])
def test_a_ledger_that_is_taken_from_under_a_console_is_opened_again(tmux, fleetview, take_away, watcher_goes_first):
    api = Scripted(tmux, "api")
    api.write(prompt("one"), answer("1"))
    with one_server_of(tmux, is_console=True) as console:
        console.poll()
        take_away(fleetview.ledger)
        if watcher_goes_first:
            console.poll()
        quarantining = fleetview.start("quarantine", "team-a", "--reason", "billing")
        wait_for(lambda: console.poll() and quarantining.poll() is not None)
        view = wait_for(lambda: console.poll().credentials[0].quarantine and console.poll())
        assert (view.ledger_trouble, view.events[-1].reason, quarantining.returncode) == (None, "billing", 0)
    if take_away is move_file:
        assert sql(fleetview.ledger.with_name("aside.sqlite"), "SELECT outcome FROM turns") == [("completed",)]


def test_a_watch_goes_on_with_rising_numbers_in_a_new_ledger(tmux, fleetview):
    api, watch = Scripted(tmux, "api"), fleetview.watch()
    wait_for(lambda: watch.events)
    api.write(prompt("one"), answer("1"))
    wait_for(lambda: settled_in(watch))
    with closing(sqlite3.connect(fleetview.ledger, isolation_level=None)) as ledger:
        ledger.execute("BEGIN IMMEDIATE")  # so that it is not stopped with the write lock in its hands
        watch.send_signal(signal.SIGSTOP)
    shutil.rmtree(fleetview.ledger.parent)
    fleetview("quarantine", "team-a")
    watch.send_signal(signal.SIGCONT)

    wait_for(lambda: any(event["type"] == "quarantined" for event in watch.events))
    api.write(prompt("two"), answer("2"))
    wait_for(lambda: settled_in(watch)[-1]["answer"] == "2")
    numbers = [event["seq"] for event in watch.events]
    assert numbers == sorted(set(numbers))


def test_a_wait_keeps_to_its_own_turn_when_the_ledger_is_replaced(tmux, fleetview):
    other, api = Scripted(tmux, "another"), Scripted(tmux, "api", at_work("❯ go"))
    api.write(prompt("go"))
    assert fleetview.until("api", outcome="open")["turn"]["id"] == "t1"
    waiter = fleetview.start("wait", "t1")
    wait_for(lambda: "process" in fleetview("doctor").stdout)
    with closing(sqlite3.connect(fleetview.ledger, isolation_level=None)) as ledger:
        ledger.execute("BEGIN IMMEDIATE")
        waiter.send_signal(signal.SIGSTOP)
    shutil.rmtree(fleetview.ledger.parent)
    other.write(prompt("else"), answer("Another pane's."))
    assert fleetview.until("another", outcome="completed")["turn"]["id"] == "t1"
    waiter.send_signal(signal.SIGCONT)
    api.write(answer("Mine."))
    assert finished(waiter).stdout == "Mine.\n"


def test_a_running_watcher_stops_writing_once_the_ledger_is_upgraded(tmux, fleetview):
    api, watch = Scripted(tmux, "api"), fleetview.watch()
    wait_for(lambda: watch.events)
    [(version,)] = sql(fleetview.ledger, "PRAGMA user_version")
    sql(fleetview.ledger, f"PRAGMA user_version = {version + 1}")
    api.write(prompt("go"), answer("Done."))
    wait_for(lambda: settled_in(watch))
    assert sql(fleetview.ledger, "SELECT count(*) FROM turns") == [(0,)]
    assert "newer release" in watch.stderr.readline()


@pytest.mark.parametrize("damage", ["""replace(details, '"first_seen"', '"seen_first"')""", "'['"])
def test_an_open_turn_settles_although_its_checkpoint_is_damaged(tmux, fleetview, damage):
    api = Scripted(tmux, "api", at_work("❯ go"))
    api.write(prompt("go"), tool_step("Looking."))
    fleetview.until("api", outcome="open")
    sql(fleetview.ledger, f"UPDATE checkpoints SET details = {damage}")
    api.write(answer("Done."), prompt("next"), answer("Next."))
    api.show(at_rest("❯ next", "", "● Next."))
    fleetview.until("api", state="idle", outcome="completed")
    assert [(turn["id"], turn["answer"]) for turn in fleetview.json("turns")] == [("t1", "Done."), ("t2", "Next.")]


def test_an_open_turn_whose_checkpoint_and_pane_are_both_gone_settles(tmux, fleetview):
    Scripted(tmux, "other")
    api = Scripted(tmux, "api", at_work("❯ go"))
    api.write(prompt("go"))
    fleetview.until("api", outcome="open")
    sql(fleetview.ledger, "DELETE FROM checkpoints")
    tmux("kill-pane", "-t", api.id)
    assert fleetview("wait", "t1").exit_code == 16


def test_what_a_restore_needs_outlives_the_server(sim, tmux, fleetview):
    sim.start("claude", "api")
    sim.tmux.kill(quitter := sim.start("claude", "quit"))
    sim.start("codex", "busy", env={PACE_VARIABLE: "1"})
    turn = fleetview.json("send", "api", "go #short", "--wait")
    tmux("kill-pane", "-t", quitter)
    fleetview.panes()
    tmux.stop()
    wait_for(lambda: fleetview("turns") and sql(fleetview.ledger, "SELECT count(*) FROM runs") == [(0,)])

    columns = "state, pane, target, cwd, credential, session_id, transcript"
    assert sql(fleetview.ledger, f"SELECT {columns} FROM workers WHERE name = 'api'") == [
        ("lost", None, "api:0.0", str(sim.project), "claude-a", turn["session_id"], turn["transcript"])
    ]
    assert sql(fleetview.ledger, "SELECT name FROM workers WHERE state = 'closed'") == [("quit",)]
    assert sql(fleetview.ledger, "SELECT workers.name FROM turns JOIN workers ON worker = workers.id") == [("api",)]


def in_container(fleetview, *words, hides_socket):
    """With process ids of its own, and perhaps a /tmp of its own, but the same home folder."""
    hide = f"mount -t tmpfs none {fleetview.tmux.folder}" if hides_socket else "true"
    unshare = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("this system allows no process namespaces")
    command = [*unshare, "sh", "-c", f'{hide} && "$@"', "sh", *fleetview.argv(*words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


@pytest.mark.parametrize("hides_socket", [True, False])
def test_a_container_that_shares_the_home_folder_leaves_the_hosts_turns_alone(tmux, fleetview, hides_socket):
    api = Scripted(tmux, "api", at_work("❯ go"))
    api.write(prompt("go"))
    fleetview.until("api", outcome="open")
    fleetview("quarantine", "team-a")

    assert in_container(fleetview, "status", hides_socket=hides_socket).returncode == int(hides_socket)
    assert in_container(fleetview, "pick", hides_socket=hides_socket).returncode == 3
    waited = in_container(fleetview, "wait", "t1", "--timeout", "0.1s", hides_socket=hides_socket)
    assert (waited.returncode, "runs in another container" in waited.stderr) == (124, True)
    assert list(fleetview.panes()) == ["api"]
    api.write(answer("Done."))
    assert [turn["answer"] for turn in fleetview.json("turns")] == ["Done."]


def test_after_a_reboot_the_turns_of_the_last_boot_have_lost_their_workers(tmux, fleetview, monkeypatch):
    api = Scripted(tmux, "api", at_work("❯ go"))
    api.write(prompt("go"))
    fleetview.until("api", outcome="open")
    api.kill()
    tmux("kill-pane", "-t", api.id)
    monkeypatch.setattr("fleetview.ledger.ledger.this_machine", lambda: Machine(this_machine().name, "next", "other"))
    assert fleetview("wait", "t1").exit_code == 16


def test_on_a_network_home_each_machine_has_its_own_ledger_which_starts_from_the_common_one(
    tmux, fleetview, monkeypatch, home
):
    Scripted(tmux, "api")
    fleetview("quarantine", "team-a")
    monkeypatch.setattr("fleetview.host.mounts.file_systems", lambda: {"/": "ext4", str(home): "nfs4"})

    def on(name):
        monkeypatch.setattr("fleetview.settings.paths.this_machine", lambda: Machine(name, name, ""))
        return fleetview

    on("left")("unquarantine", "team-a")
    assert (on("right").quarantined(), on("left").quarantined()) == (["team-a"], [])
    names = sorted(path.name for path in fleetview.ledger.parent.glob("*.sqlite"))
    assert names == ["ledger-left.sqlite", "ledger-right.sqlite", "ledger.sqlite"]


def prune_everything(fleetview):
    fleetview.configure("[history]\nkeep_days = 1")
    sql(fleetview.ledger, "UPDATE events SET at = at - 200000")
    sql(fleetview.ledger, "UPDATE turns SET started_at = started_at - 200000")
    fleetview.panes()


def test_watch_says_so_when_it_cannot_resume_because_events_were_pruned(tmux, fleetview):
    api = Scripted(tmux, "api")
    api.write(prompt("one"), answer("1"))
    fleetview.panes()
    [(last,)] = sql(fleetview.ledger, "SELECT max(seq) FROM events")
    prune_everything(fleetview)
    refusal = finished(fleetview.start("watch", "--after", last - 1))
    assert (refusal.exit_code, "pruned" in refusal.stderr, f"--after {last}" in refusal.stderr) == (2, True, True)

    api.write(prompt("two"), answer("2"))
    resumed, from_the_start = fleetview.watch("--after", last), fleetview.watch("--after", 0)
    wait_for(lambda: settled_in(resumed) and settled_in(from_the_start))
    assert "pruned" in from_the_start.stderr.readline()


def test_a_read_only_watch_replays_stored_events(tmux, fleetview):
    Scripted(tmux, "api").write(prompt("one"), answer("1"))
    fleetview.panes()
    watch = fleetview.watch("--after", 0, before=["--read-only"])
    assert [turn["answer"] for turn in wait_for(lambda: settled_in(watch))] == ["1"]


def test_a_key_whose_turn_was_pruned_never_sends_again(sim, fleetview):
    sim.start("claude", "api")
    fleetview("send", "api", "first #short", "--key", "job-1", "--wait")
    fleetview("send", "api", "second #short", "--wait")
    prune_everything(fleetview)
    refusal = fleetview("send", "api", "first #short", "--key", "job-1")
    assert (refusal.exit_code, "pruned" in refusal.stderr) == (1, True)
    assert [turn["prompt"] for turn in fleetview.json("turns")] == ["second #short"]


def test_a_key_holds_for_a_command_that_starts_no_turn(tmux, fleetview, monkeypatch):
    monkeypatch.setattr("fleetview.engine.orders.delivery.COMMAND_WAIT", 0.1)
    api = Scripted(tmux, "api")
    codes = [fleetview("send", "api", "/clear", "--allow-command", "--key", "once").exit_code for _ in range(2)]
    api.show(at_rest("everything typed so far has been read"))
    assert (codes, api.typed.count(b"/clear")) == ([0, 0], 1)


def test_a_watcher_that_runs_out_of_descriptors_ends_no_turn(tmux, fleetview):
    api = Scripted(tmux, "api", at_work("❯ go"))
    api.write(prompt("go"))
    watch = fleetview.watch()
    wait_for(lambda: watch.events)
    limits = resource.prlimit(watch.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(watch.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    api.show(at_work("❯ go", "", "● Still here."))
    began = time.time()
    query = "SELECT details ->> 'trouble' FROM leases WHERE details ->> 'passed_at' > ?"
    [(trouble,)] = wait_for(lambda: sql(fleetview.ledger, query, began + 2))
    assert "Too many open files" in trouble

    resource.prlimit(watch.pid, resource.RLIMIT_NOFILE, limits)
    api.write(answer("Done."))
    assert [turn["outcome"] for turn in wait_for(lambda: settled_in(watch))] == ["completed"]


def test_a_read_only_console_knows_the_quarantines_again_once_the_ledger_can_be_read(history, tmux, fleetview):
    sound = fleetview.ledger.read_bytes()
    overwrite(fleetview.ledger)
    with fleet_of(tmux, read_only=True) as console:
        assert "not a database" in console.poll().ledger_trouble
        fleetview.ledger.write_bytes(sound)
        wait_for(lambda: console.poll().ledger_trouble is None)
        assert [credential.name for credential in console.credentials() if credential.quarantine] == ["team-a"]
