"""What goes wrong with files, tmux, the ledger and the clock costs no turn, and stops no other pane."""

import os
import random
import signal
import sqlite3
import time
from contextlib import closing, contextmanager

import pytest

from fleetview.core.model.observation import Timers
from fleetview.engine.resolve import list_turns
from fleetview.settings.schema import Settings
from tests.support.engine import monitor_of
from tests.support.scripted import Scripted, answer, as_bytes, asking, at_rest, at_work, limit, prompt, row, tool_step
from tests.support.tmux import PrivateTmux
from tests.support.waiting import wait_for


@contextmanager
def suspended(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def answers(fleetview):
    return [turn["answer"] for turn in fleetview.json("turns")]


def test_torn_and_unknown_rows_are_counted_and_the_rest_is_read(tmux, fleetview):
    api = Scripted(tmux, "api")
    api.transcript.write_bytes(
        as_bytes(prompt("go")) + b'{"type": "assis\n' + as_bytes([row("novelty")], answer("Done."))
    )
    pane = fleetview.until("api", outcome="completed")
    assert pane["diagnostics"] == ["skipped 1 unreadable transcript row"]
    assert "skipped 1 unknown transcript row" in fleetview("doctor").stdout


def test_the_screen_takes_over_from_a_format_that_no_longer_parses(tmux, fleetview):
    api = Scripted(tmux, "api", at_work("❯ go"))
    api.transcript.write_text('{"v": 9, "kind": "new"}\n' * 5)
    assert "the screen decides" in fleetview.until("api", outcome="open")["diagnostics"][0]
    api.show(at_rest("❯ go", "", "● Done."))
    assert fleetview.until("api", outcome="completed")["turn"]["source"] == "screen"


@pytest.mark.parametrize("replacement", [os.mkfifo, os.mkdir, lambda _: None])
def test_a_transcript_that_cannot_be_read_concerns_its_own_pane(tmux, fleetview, replacement):
    bad, good = Scripted(tmux, "bad"), Scripted(tmux, "good")
    bad.write(prompt("go"), answer("Before."))
    fleetview.until("bad", outcome="completed")
    bad.transcript.unlink()
    replacement(bad.transcript)
    good.write(prompt("go"), answer("Good."))
    panes = fleetview.panes()
    assert "cannot read" in panes["bad"]["diagnostics"][0]
    assert (panes["good"]["diagnostics"], answers(fleetview)) == ([], ["Before.", "Good."])


def test_a_transcript_that_is_truncated_or_replaced_repeats_no_turn(tmux, fleetview):
    api, first = Scripted(tmux, "api"), as_bytes(prompt("one"), answer("1"))
    fleetview.panes()
    api.transcript.write_bytes(first + as_bytes(prompt("two"), answer("2")))
    assert answers(fleetview) == ["1", "2"]
    api.transcript.write_bytes(first)
    assert answers(fleetview) == ["1", "2"]
    api.transcript.unlink()
    api.write(prompt("three"), answer("3" * 2000))
    assert answers(fleetview) == ["1", "2", "3" * 2000]


@pytest.mark.parametrize("is_seen_empty", [True, False])
def test_a_turn_outlives_the_truncation_of_its_transcript(tmux, fleetview, is_seen_empty):
    api = Scripted(tmux, "api", at_work("❯ go"))
    api.write(prompt("go"), tool_step("Looking."))
    fleetview.until("api", outcome="open")
    api.transcript.write_bytes(b"")
    if is_seen_empty:
        fleetview.panes()
    api.write(answer("Done."))
    assert answers(fleetview) == ["Done."]


def test_a_row_of_20_mb_is_read(tmux, fleetview):
    api = Scripted(tmux, "api")
    result = [{"type": "tool_result", "tool_use_id": "c", "content": "x" * 20_000_000}]
    api.write(prompt("go"), [row("user", result)], answer("Done."))
    assert fleetview.until("api", outcome="completed")["diagnostics"] == []


@pytest.mark.parametrize("command", ["yes flood", "cat /dev/urandom"])
def test_a_pane_that_floods_leaves_the_others_live(tmux, fleetview, command):
    tmux("set", "-p", "-t", tmux.spawn("sh", "-c", f"exec {command}", name="flood"), "@fleetview-agent", "claude")
    api, watch = Scripted(tmux, "api"), fleetview.watch()
    wait_for(lambda: watch.events)
    api.show(asking("❯ go"))
    wait_for(lambda: any(event.get("pane", {}).get("state") == "needs_input" for event in watch.events))
    assert fleetview.panes()["flood"]["diagnostics"] == []


def test_watchers_that_are_killed_and_suspended_record_every_turn_once(tmux, fleetview):
    chance, panes = random.Random(7), [Scripted(tmux, f"p{number}") for number in range(3)]
    fleetview.panes()
    watchers, stopped = [fleetview.watch() for _ in range(3)], None
    wait_for(lambda: all(watcher.events for watcher in watchers))
    for number in range(18):
        pane, data = panes[number % 3], as_bytes(prompt(f"täsk {number}"), answer(f"→ {number}"))
        with pane.transcript.open("ab", 0) as file:
            while data:
                data = data[file.write(data[: chance.randint(1, 40)]) :]
                time.sleep(0.004)  # the writer's pace, so that reads fall inside rows and inside characters
        victim = chance.randrange(3)
        if stopped:
            stopped.send_signal(signal.SIGCONT)
            stopped = None
        elif chance.random() < 0.5:
            (stopped := watchers[victim]).send_signal(signal.SIGSTOP)
        else:
            watchers[victim].kill()
            watchers[victim] = fleetview.watch()
        if number == 9:
            wait_for(lambda: fleetview("quarantine", "team-a").exit_code == 0 or stopped.send_signal(signal.SIGCONT))  # noqa: B023
    for watcher in watchers:
        watcher.kill()
    wait_for(lambda: "→ 17" in answers(fleetview))  # its turn is listed while it is still open
    assert answers(fleetview) == [f"→ {number}" for number in range(18)]
    assert fleetview.quarantined() == ["team-a"]
    with closing(sqlite3.connect(fleetview.ledger)) as ledger:
        assert ledger.execute("SELECT count(*) FROM events WHERE type = 'turn_settled'").fetchone() == (18,)


def test_a_suspended_watcher_loses_its_lease_and_then_writes_nothing(tmux, fleetview):
    api, first = Scripted(tmux, "api"), fleetview.watch()
    wait_for(lambda: first.events)
    with closing(sqlite3.connect(fleetview.ledger, isolation_level=None)) as ledger:
        ledger.execute("BEGIN IMMEDIATE")  # so that it is not stopped with the write lock in its hands
        first.send_signal(signal.SIGSTOP)
    api.write(prompt("one"), answer("1"))
    wait_for(lambda: answers(fleetview) == ["1"])
    first.send_signal(signal.SIGCONT)
    api.write(prompt("two"), answer("2"))
    settled = lambda: [event["turn"]["answer"] for event in first.events if event["type"] == "turn_settled"]  # noqa: E731
    wait_for(lambda: "2" in settled())
    assert settled() == answers(fleetview) == ["1", "2"]


def test_a_new_server_with_the_same_pane_ids_inherits_nothing(tmux, fleetview):
    old = Scripted(tmux, "old", at_work("❯ go"))
    old.write(prompt("go"))
    fleetview.until("old", outcome="open")
    pid = int(tmux("display", "-p", "#{pid}"))
    tmux.stop()
    wait_for(lambda: not os.path.exists(f"/proc/{pid}/fd/0"))  # noqa: PTH110
    wait_for(lambda: fleetview.json("turns")[0]["outcome"] == "worker_exited")
    assert fleetview("status").exit_code == 1
    tmux.start()
    assert Scripted(tmux, "new").id == old.id
    assert (fleetview.until("new", state="idle")["turn"], fleetview.json("turns", old.id)) == (None, [])


def test_two_servers_share_quarantines_and_nothing_else(tmux, fleetview):
    with closing(PrivateTmux()) as other:
        here, there = Scripted(tmux, "here"), Scripted(other, "there")
        there.write(prompt("go"), limit())
        assert here.id == there.id
        assert fleetview("-S", other.socket, "status").exit_code == 0
        assert (list(fleetview.panes()), fleetview.json("turns"), fleetview.quarantined()) == (["here"], [], ["team-a"])


def test_a_hung_tmux_is_no_news(tmux, fleetview, monkeypatch):
    monkeypatch.setattr("fleetview.host.tmux.TIMEOUT", 0.5)
    Scripted(tmux, "api", at_rest("❯ go")).write(prompt("go"))
    with monitor_of(tmux, Settings(timers=Timers(grace=1.0))) as monitor:
        monitor.refresh()
        with suspended(int(tmux("display", "-p", "#{pid}"))):
            views = [monitor.refresh(needs_server=False) for _ in range(4)]
        assert {(view.stale, view.panes[0].turn.outcome) for view in views} == {
            ("tmux did not answer within 0.5 s", "open")
        }
        back = wait_for(lambda: not (view := monitor.refresh(needs_server=False)).stale and view)
        assert back.panes[0].turn.outcome == "open"


def test_a_server_whose_socket_is_deleted_has_not_lost_its_panes(tmux, fleetview):
    Scripted(tmux, "api", at_work("❯ go"), bound=False)
    fleetview.until("api", outcome="open")
    os.rename(tmux.socket, hidden := f"{tmux.socket}.hidden")  # noqa: PTH104
    refusal = fleetview("status")
    os.rename(hidden, tmux.socket)  # noqa: PTH104
    assert (refusal.exit_code, "does not answer" in refusal.stderr) == (1, True)
    assert len(fleetview.json("turns")) == 1


def test_sessions_that_come_and_go_harm_neither_tmux_nor_a_turn(tmux, fleetview):
    api, watch = Scripted(tmux, "api", at_work("❯ go")), fleetview.watch()
    api.write(prompt("go"))
    tmux("set", "-g", "@fleetview-agent", "generic")
    wait_for(lambda: watch.events)
    passing = [tmux.spawn("cat") for _ in range(5)]
    while sum(event.get("pane", {}).get("state") == "dead" for event in watch.events) < 12:
        passing.append(tmux.spawn("cat"))
        tmux("kill-pane", "-t", passing.pop(0))
        assert watch.poll() is None
    api.write(answer("Done."))
    fleetview.until("api", outcome="completed")
    assert (answers(fleetview), tmux("list-clients")) == (["Done."], "")


@pytest.mark.parametrize("jump", [8 * 3600, -3600])
def test_a_clock_jump_restarts_the_timers(tmux, monkeypatch, jump):
    Scripted(tmux, "busy", at_work("❯ go")).write(prompt("go"))
    resting = Scripted(tmux, "resting", at_rest("❯ go"))
    resting.write(prompt("go"))
    with monitor_of(tmux) as monitor:
        monitor.refresh()
        real = time.time
        monkeypatch.setattr(time, "time", lambda: real() + jump)
        assert {(pane.state, pane.turn.outcome) for _ in range(3) for pane in monitor.refresh().panes} == {
            ("working", "open")
        }
        resting.show(asking("❯ go"))
        assert monitor.refresh().panes[1].state == "needs_input"


def _corrupt(path):
    path.write_bytes(b"not a database, and someone may yet want it" * 100)


def _from_a_newer_release(path):
    with closing(sqlite3.connect(path)) as ledger:
        ledger.execute("PRAGMA user_version = 999")


@pytest.mark.parametrize(("spoil", "cause"), [(_corrupt, "not a database"), (_from_a_newer_release, "newer release")])
def test_watching_goes_on_without_a_ledger_which_is_left_as_it_is(tmux, fleetview, spoil, cause):
    api = Scripted(tmux, "api")
    fleetview.panes()
    spoil(fleetview.ledger)
    before = fleetview.ledger.read_bytes()
    api.write(prompt("go"), answer("Done."))
    assert cause in fleetview("status").stderr
    assert fleetview.panes()["api"]["turn"]["answer"] == "Done."
    refusal = fleetview("quarantine", "team-a")
    assert (refusal.exit_code, cause in refusal.stderr, fleetview("doctor").exit_code) == (1, True, 1)
    assert fleetview.ledger.read_bytes() == before


def test_a_locked_ledger_catches_up_when_it_is_free(tmux, fleetview, monkeypatch):
    monkeypatch.setattr("fleetview.ledger.database.BUSY_TIMEOUT", 0.05)
    api = Scripted(tmux, "api")
    fleetview("quarantine", "team-a")
    with closing(sqlite3.connect(fleetview.ledger, isolation_level=None)) as lock:
        lock.execute("BEGIN IMMEDIATE")
        api.write(prompt("one"), answer("1"), prompt("two"), answer("2"))
        assert (answers(fleetview), fleetview.quarantined()) == (["1", "2"], ["team-a"])
        assert "locked" in fleetview("unquarantine", "team-a").stderr
    assert (answers(fleetview), fleetview.quarantined()) == (["1", "2"], ["team-a"])


def test_a_full_disk_loses_no_turn(tmux, fleetview):
    api = Scripted(tmux, "api")
    long_answer = random.Random(1).randbytes(50_000).hex()
    with monitor_of(tmux) as monitor:
        monitor.refresh()
        database = monitor.ledgers.current.database
        database.rows("PRAGMA max_page_count = 1")
        api.write(prompt("go"), answer(long_answer))
        view = monitor.refresh()
        assert ("full" in view.ledger_trouble, view.panes[0].turn.outcome) == (True, "completed")
        # The limit belongs to the connection, which the next try replaces.
        wait_for(lambda: monitor.refresh().ledger_trouble is None)
    assert answers(fleetview) == [long_answer]


def test_a_damaged_row_does_not_stop_the_others(tmux, fleetview):
    one, two = Scripted(tmux, "one"), Scripted(tmux, "two")
    one.write(prompt("go"), answer("1"))
    two.write(prompt("go"), answer("2"))
    fleetview.panes()
    with closing(sqlite3.connect(fleetview.ledger)) as ledger, ledger:
        ledger.execute("UPDATE checkpoints SET details = '[' WHERE run = 1")
        ledger.execute("UPDATE turns SET details = '[' WHERE id = 1")
    assert (list(fleetview.panes()), answers(fleetview), fleetview("status").stderr) == (["one", "two"], ["1", "2"], "")


def test_a_turn_that_was_told_while_the_ledger_was_locked_is_not_told_again(tmux, fleetview):
    api, watch = Scripted(tmux, "api"), fleetview.watch()
    wait_for(lambda: watch.events)

    def settled():
        return [event["turn"]["answer"] for event in watch.events if event["type"] == "turn_settled"]

    with closing(sqlite3.connect(fleetview.ledger, isolation_level=None)) as lock:
        lock.execute("BEGIN IMMEDIATE")
        api.write(prompt("one"), answer("1"))
        wait_for(settled)
    assert "locked" in watch.stderr.readline()
    assert "works again" in watch.stderr.readline()
    api.write(prompt("two"), answer("2"))
    wait_for(lambda: "2" in settled())
    assert settled() == ["1", "2"]


def test_a_watcher_whose_lease_was_taken_stops_at_its_next_write(tmux, monkeypatch):
    api = Scripted(tmux, "api")
    with monitor_of(tmux) as late, monitor_of(tmux) as heir:
        late.refresh()
        with monkeypatch.context() as impatient:
            impatient.setattr("fleetview.ledger.leases.LATE", 0)
            heir.refresh()
        api.write(prompt("go"), answer("Done."))
        late.leadership.step(sweep=True)
        assert (late.leadership.watcher, list_turns(heir)) == (None, [])
        assert heir.refresh().panes[0].turn.answer == "Done."
