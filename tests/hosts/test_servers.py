"""Every tmux server of this machine, as one fleet."""

import os
import signal

from fleetview.core.model.enums import State
from fleetview.core.model.subscription import Subscription
from fleetview.ui.lines.text import text_of
from tests.support.nights import configure, received, start_daemon
from tests.support.simulated import Simulated
from tests.support.sites import states, view_when
from tests.support.waiting import wait_for


def refs(fleetview, *before):
    return {pane["name"]: pane["ref"] for pane in fleetview.json(*before, "status")["panes"]}


def test_a_command_keeps_to_its_server_unless_it_is_given_all(here, fleetview):
    here.sim.start("claude", "api")
    work = here.add_server("work")
    work.start("codex", "docs")
    assert refs(fleetview) == {"api": "%0"}
    assert refs(fleetview, "--all") == refs(fleetview, "--host", "local") == {"api": "%0", "docs": "local/%0@work"}
    assert refs(fleetview, "-L", "work", "--all") == {"docs": "%0"}
    sources = fleetview.json("--all", "status")["sources"]
    assert [(each["host"], each["server"], each["state"]) for each in sources] == [
        ("local", here.tmux.socket, "live"),
        ("local", work.tmux.socket, "live"),
    ]


def test_status_and_doctor_mention_who_is_blocked_on_another_server(here, fleetview):
    work = here.add_server("work")
    work.say(work.start("claude", "docs"), "go #permission")
    wait_for(lambda: "1 agent needs you elsewhere: docs (needs_input, on work)" in fleetview("status").stderr)
    assert "needs you elsewhere: docs" in fleetview("doctor").stdout
    assert "elsewhere" not in fleetview("--all", "status").stderr
    here.tmux.stop()
    without_server = fleetview("status")
    assert (without_server.exit_code, "needs you elsewhere" in without_server.stderr) == (1, True)


def test_the_glance_at_other_servers_records_nothing(here, fleetview):
    work = here.add_server("work")
    work.start("claude", "docs")
    fleetview("status")
    work.tmux.stop()
    assert fleetview.json("--all", "workers") == []


def test_every_ref_leads_back_to_its_own_server(here, fleetview):
    here.sim.start("claude", "api")
    here.add_server("work").start("claude", "api")
    assert fleetview("send", "local/%0@work", "there #short").stdout == "local/t1@work\n"
    assert fleetview.json("--all", "send", "api", "here #short", "--wait")["ref"] == "t2"
    for word in ("local/t1@work", "local/t1", "local/api@work"):
        assert fleetview.json("wait", word)["prompt"] == "there #short"
    turns = fleetview.json("--all", "turns")
    assert [received(turn["transcript"]) for turn in turns] == [["there #short"], ["here #short"]]
    for worker in fleetview.json("--all", "workers"):
        assert fleetview.json("turns", worker["ref"])[0]["worker"] == worker["id"]


def test_a_name_on_two_other_servers_is_refused_with_both(here, fleetview):
    for server in ("one", "two"):
        here.add_server(server).start("claude", "api")
    refusal = fleetview("--all", "send", "api", "go")
    assert (refusal.exit_code, "local/api@one, local/api@two" in refusal.stderr) == (2, True)


def test_a_pane_id_never_falls_to_another_server(here, fleetview):
    here.add_server("work").start("claude", "docs")
    for words in (("--all", "send", "%0"), ("send", "local/%0")):
        assert fleetview(*words, "go").exit_code == 2
    assert fleetview.json("--all", "turns") == []


def test_a_server_outside_the_folder_is_found_once_the_ledger_has_seen_it(here, fleetview, tmux):
    Simulated(tmux, here.home).start("claude", "apart")
    assert refs(fleetview, "--all") == {}
    fleetview("-S", tmux.socket, "status")
    assert refs(fleetview, "--all") == {"apart": f"local/%0@{tmux.socket}"}
    assert fleetview("send", f"local/%0@{tmux.socket}", "go #short", "--wait").exit_code == 0


def test_the_console_finds_a_server_that_starts_later_and_draws_each_pane_from_its_own(here, console):
    here.sim.start("claude", "api")
    fleet = console()
    assert states(fleet.poll()) == {"local": "live"}
    work = here.add_server("work")
    work.say(work.start("codex", "docs"), "only here #permission")
    view = view_when(fleet, lambda view: any(pane.state is State.NEEDS_INPUT for pane in view.panes))
    assert [pane.id for pane in view.panes] == ["%0", "local/%0@work"]

    subscription = Subscription(mirrors=("%0", "local/%0@work"))
    screens = wait_for(lambda: len(found := fleet.fetch(subscription).screens) == 2 and found)
    shown = {pane: "only here" in "".join(map(text_of, screen.lines)) for pane, screen in screens.items()}
    assert shown == {"%0": False, "local/%0@work": True}


def test_a_server_that_hangs_keeps_its_rows_and_stops_no_other(here, console):
    api = here.sim.start("claude", "api")
    work = here.add_server("work")
    work.start("claude", "docs")
    fleet = console()
    view_when(fleet, lambda view: len(view.panes) == 2)
    server = int(work.tmux("display", "-p", "#{pid}"))
    os.kill(server, signal.SIGSTOP)
    try:
        view_when(fleet, lambda view: states(view)["local@work"] == "reconnecting")
        here.sim.say(api, "go #permission")
        view = view_when(fleet, lambda view: view.panes[0].state is State.NEEDS_INPUT)
        assert (view.stale, [pane.stale_since is not None for pane in view.panes]) == (None, [False, True])
    finally:
        os.kill(server, signal.SIGCONT)
    view_when(fleet, lambda view: view.panes[1].stale_since is None)


def test_the_daemon_carries_out_orders_on_a_server_that_starts_later(here, fleetview):
    configure(here.sim, fleetview, retry=True)
    start_daemon(fleetview)
    here.add_server("work").start("codex", "docs")
    wait_for(lambda: "docs" in refs(fleetview, "-L", "work"))
    order = fleetview.json("-L", "work", "send", "docs", "later #short", "--queue")
    wait_for(lambda: [each["state"] for each in fleetview.json("--all", "orders")] == ["done"])
    assert fleetview.json("wait", f"local/{order['id']}")["outcome"] == "completed"


def test_a_servers_own_daemon_goes_before_one_that_has_found_it(here, fleetview):
    configure(here.sim, fleetview, retry=True)
    here.add_server("work").start("codex", "docs")
    finder = fleetview.start("daemon")
    wait_for(lambda: f"daemon, process {finder.pid}" in fleetview("-L", "work", "doctor").stdout)
    own = fleetview.start("-L", "work", "daemon")
    wait_for(lambda: f"daemon, process {own.pid}" in fleetview("-L", "work", "doctor").stdout)
    second = fleetview.start("-L", "work", "daemon")
    assert (second.wait(30), "a daemon is running already" in second.stderr.read()) == (1, True)
    own.terminate()
    wait_for(lambda: f"daemon, process {finder.pid}" in fleetview("-L", "work", "doctor").stdout)


def test_a_daemon_that_is_given_a_server_keeps_to_it(here, fleetview):
    here.add_server("work").start("codex", "docs")
    daemon = fleetview.start("-L", "default", "daemon")
    assert "watching" in daemon.stderr.readline()
    assert "nothing is running" in fleetview("-L", "work", "send", "docs", "later", "--queue").stderr


def test_watch_reports_a_quarantine_once_however_many_servers_there_are(here, fleetview):
    here.sim.start("claude", "api")
    work = here.add_server("work")
    docs = work.start("claude", "docs")
    watch = fleetview.watch(before=["--all"])
    wait_for(lambda: len(watch.events) >= 2)
    fleetview("quarantine", "claude-a")
    here.sim.say("%0", "one #short")
    work.say(docs, "two #short")
    wait_for(lambda: [event["type"] for event in watch.events].count("turn_settled") == 2)
    assert [event["type"] for event in watch.events].count("quarantined") == 1
    assert fleetview("--all", "watch", "--after", "1").exit_code == 2


def test_status_says_that_it_leaves_out_the_agents_of_a_hung_server(here, fleetview):
    here.sim.start("claude", "api")
    work = here.add_server("work")
    work.start("codex", "docs")
    server = int(work.tmux("display-message", "-p", "#{pid}"))
    os.kill(server, signal.SIGSTOP)
    try:
        status = fleetview("--all", "status")
    finally:
        os.kill(server, signal.SIGCONT)
    assert ("api" in status.stdout, "docs" in status.stdout) == (True, False)
    assert "local@work: tmux did not answer within 3 s, so its agents are not listed" in status.stderr
