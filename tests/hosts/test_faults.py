"""Links that stall, break and lie, through a real sshd and a proxy."""

import json
import os
import signal
import sys
import threading

import psutil
import pytest

from fleetview.core.model.enums import State
from fleetview.core.model.errors import FleetviewError, UnreachableError
from fleetview.engine.fleet import SendRequest
from fleetview.engine.hosts import link
from tests.support.nights import received
from tests.support.processes import living
from tests.support.sites import states, view_when
from tests.support.waiting import wait_for


def own_ssh_processes():
    return living(psutil.Process().children(), lambda child: child.name() == "ssh")


def serving(site):
    return living(site.ssh.processes(), lambda process: process.cmdline()[-2:] == ["serve", "--stdio"])[0]


def in_background(call):
    """Returns a list that gets its result, or its error."""
    ended = []

    def run():
        try:
            ended.append(call())
        except FleetviewError as error:
            ended.append(error)

    threading.Thread(target=run, daemon=True).start()
    return ended


def test_a_half_open_link_is_noticed_stops_no_other_host_and_leaves_nothing_behind(add_host, console):
    hung, other = add_host("hung"), add_host("other")
    typed_into = hung.sim.start("claude", "api")
    other.sim.start("claude", "docs")
    fleet = console()
    view_when(fleet, lambda view: len(view.panes) == 2)
    hung.proxy.stall()
    hung.proxy.refuse()
    late_key = in_background(lambda: console().type(fleet.poll().panes[0].ref, "late"))

    other.sim.say("%0", "go #permission")
    view_when(fleet, lambda view: view.panes[1].state is State.NEEDS_INPUT)
    view = view_when(fleet, lambda view: states(view)["hung"] == "reconnecting")
    assert [(pane.id, pane.stale_since is not None) for pane in view.panes] == [("hung/%0", True), ("other/%0", False)]
    assert isinstance(wait_for(lambda: late_key)[0], UnreachableError)
    with pytest.raises(UnreachableError):
        console().type(view.panes[0].ref, "refused")
    wait_for(lambda: not living(hung.ssh.processes(), lambda process: "serve" in process.cmdline()))
    wait_for(lambda: len(own_ssh_processes()) == 1)

    hung.proxy.resume()
    view_when(fleet, lambda view: states(view)["hung"] == "live" and view.panes[0].stale_since is None)
    assert not {"late", "refused"} & set(hung.tmux.show(typed_into).split())


def test_a_host_that_wakes_from_a_long_sleep_drops_what_was_sent_meanwhile(build, console):
    pane = build.sim.start("claude", "api")
    fleet = console()
    [shown] = view_when(fleet, lambda view: view.panes).panes
    asleep = serving(build)
    asleep.suspend()
    with pytest.raises(UnreachableError):
        console().type(shown.ref, "late")
    asleep.resume()
    wait_for(lambda: not asleep.is_running() or asleep.status() == "zombie")
    assert "late" not in build.tmux.show(pane)


def test_a_killed_console_leaves_no_process_on_either_side(build, fleetview):
    build.sim.start("claude", "api")
    watch = fleetview.watch(before=["--all"])
    wait_for(lambda: watch.events)
    [ssh] = psutil.Process(watch.pid).children()
    os.kill(watch.pid, signal.SIGKILL)
    wait_for(lambda: not build.ssh.processes() and not living([ssh]))


def test_a_row_that_went_while_the_link_was_down_does_not_come_back(build, console):
    going = build.sim.start("claude", "going")
    build.sim.start("claude", "staying")
    fleet = console()
    view_when(fleet, lambda view: len(view.panes) == 2)
    build.proxy.stall("down")
    build.sim.say(going, "its push is held up #permission")
    wait_for(lambda: build.json("status")["panes"][0]["state"] == "needs_input")
    build.tmux("kill-pane", "-t", going)
    wait_for(lambda: len(build.json("status")["panes"]) == 1)
    build.proxy.cut()
    build.proxy.resume()
    view = view_when(fleet, lambda view: build.ssh.connections == 2 and len(view.panes) == 1)
    assert (view.panes[0].name, view.panes[0].stale_since) == ("staying", None)


@pytest.mark.parametrize("lost", ["reply", "request"])
def test_an_action_whose_link_breaks_is_done_once_or_said_not_to_be(build, console, lost):
    build.sim.start("claude", "api")
    fleet = console()
    [pane] = view_when(fleet, lambda view: view.panes).panes
    build.proxy.stall("down" if lost == "reply" else "up")
    ended = in_background(lambda: console().send(SendRequest("once #short", pane.ref)))
    if lost == "reply":
        wait_for(lambda: build.json("turns"))
    else:
        wait_for(lambda: any(each._connection and each._connection._pending for each in link._links.values()))
        build.json("status")
    build.proxy.cut()
    build.proxy.resume()

    [result] = wait_for(lambda: ended)
    if lost == "reply":
        assert received(result.turns[0].transcript or build.json("wait", "t1")["transcript"]) == ["once #short"]
    else:
        assert ("nothing was done" in str(result), build.json("turns")) == (True, [])


def test_a_wait_goes_on_through_a_broken_link(build, fleetview):
    build.sim.start("claude", "api")
    sender = fleetview.start("send", "build/api", "go #permission", "--wait")
    wait_for(lambda: build.json("status")["panes"][0]["dialog"])
    build.proxy.cut()
    build.json("answer", "api", "yes")
    assert sender.wait(30) == 0
    assert (build.ssh.connections, len(build.json("turns"))) == (2, 1)


def test_a_prompt_that_waits_for_a_busy_pane_is_given_up_with_its_link(build, fleetview):
    build.sim.start("claude", "api")
    build.json("send", "api", "go #hang")
    sender = fleetview.start("send", "build/api", "too late")
    wait_for(lambda: list(build.home.glob(".local/state/fleetview/requests/*")))
    build.proxy.cut()
    assert (sender.wait(30), "nothing was sent" in sender.stderr.read()) == (1, True)


def watch_that_has_lost(build, fleetview):
    build.sim.start("claude", "api")
    watch = fleetview.watch(before=["--all"])
    wait_for(lambda: watch.events)
    build.proxy.refuse()
    build.proxy.cut()
    assert "build cannot be reached" in watch.stderr.readline()
    return watch


def test_watch_misses_no_event_of_a_host_that_was_away(build, fleetview):
    watch = watch_that_has_lost(build, fleetview)
    build.json("send", "api", "meanwhile #short", "--wait")
    build.proxy.resume()
    wait_for(lambda: any(event["type"] == "turn_settled" for event in watch.events))
    turns = [(event["type"], event["host"], event["turn"]["ref"]) for event in watch.events if "turn" in event]
    assert turns == [("turn_started", "build", "build/t1"), ("turn_settled", "build", "build/t1")]


def test_watch_misses_no_event_of_a_server_that_started_while_its_host_was_away(build, fleetview):
    watch = watch_that_has_lost(build, fleetview)
    build.add_server("late").start("claude", "docs")
    build.json("-L", "late", "send", "docs", "meanwhile #short", "--wait")
    build.proxy.resume()
    wait_for(lambda: any(event["type"] == "turn_settled" for event in watch.events))
    assert [event["type"] for event in watch.events if "turn" in event] == ["turn_started", "turn_settled"]


def without_fleetview(site):
    site.ssh.set_environment(PATH="/usr/bin:/bin")


MENDS = {
    "an unknown key": (lambda site: site.ssh.forget_host_key(), "host key is not known", "`ssh build` once"),
    "a changed key": (lambda site: site.ssh.change_host_key(), "host key has changed", "ssh-keygen -f"),
    "a refused login": (lambda site: site.ssh.revoke_key(), "refused the login", "ssh-copy-id build"),
    "a second factor": (lambda site: site.ssh.demand_second_factor(), "second factor", "ssh -fNM build"),
    "no fleetview": (without_fleetview, "fleetview is not found", "pipx install"),
    "wrong settings": (lambda site: site.configure("colour = 1"), "unknown field `colour`", "fleetview doctor"),
    "another command": (lambda site: site.ssh.force_command("echo hello"), "ended with 0", "--version"),
}


@pytest.mark.parametrize("fault", MENDS)
def test_what_only_a_person_can_mend_is_said_with_its_command(build, fleetview, fault):
    cause, error, advice = MENDS[fault]
    cause(build)
    done = fleetview.start("hosts", "--json")
    printed, complaints = done.communicate(timeout=60)
    report = json.loads(printed)[1]
    assert (done.returncode, report["state"], complaints) == (1, "attention", "")
    assert error in report["error"]
    assert advice in report["advice"]


def test_a_refused_login_is_not_tried_again_until_the_operator_asks(add_host, console, monkeypatch):
    monkeypatch.setattr(link, "FIRST_PAUSE", 0.01)
    refusing, flapping = add_host("refusing"), add_host("flapping")
    refusing.ssh.revoke_key()
    flapping.ssh.force_command("exit 255")
    fleet = console()
    view_when(fleet, lambda view: states(view)["refusing"] == "attention")
    seen = flapping.ssh.connections
    wait_for(lambda: flapping.ssh.connections >= seen + 3)
    assert refusing.ssh.connections == 1

    refusing.ssh.authorize_key()
    assert console().hosts()[1].state == "live"
    view_when(fleet, lambda view: states(view)["refusing"] == "live")


def test_a_banner_and_a_fleetview_that_only_a_login_shell_finds(build, fleetview):
    build.sim.start("claude", "api")
    (build.home / ".profile").write_text(f"echo Welcome; export PATH={build.environment['PATH']}")
    build.ssh.print_banner('Welcome \x1b[31m{"type":"Hello"}\nfleetview serve\nno line feed at the end')
    without_fleetview(build)
    assert [pane["ref"] for pane in fleetview.json("--all", "status")["panes"]] == ["build/%0"]


def test_the_settings_can_say_where_fleetview_is(here, build, fleetview):
    without_fleetview(build)
    (build.home / "my tools").mkdir()
    (build.home / "my tools/python").symlink_to(sys.executable)
    (build.home / "my tools/run").write_text(f'#!/bin/sh\nexec {sys.executable} -m fleetview "$@"')
    (build.home / "my tools/run").chmod(0o700)
    here.configure(build.entry + 'program = ["~/my tools/run"]')
    assert fleetview("hosts").exit_code == 0
