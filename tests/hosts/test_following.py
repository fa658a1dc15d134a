"""What a console, a `watch` and the daemon get of a host."""

import json

from msgspec.structs import replace

from fleetview.core.model.enums import State
from fleetview.core.model.subscription import HistoryRequest, Subscription
from fleetview.ui.lines.text import text_of
from tests.support.nights import start_daemon
from tests.support.sites import view_when
from tests.support.waiting import wait_for


def fetched(fleet, subscription, is_so):
    return wait_for(lambda: fleet.poll() and is_so(update := fleet.fetch(subscription)) and update)


def shown(screen):
    return "\n".join(map(text_of, screen.lines)) if screen else ""


def test_a_pane_is_drawn_typed_into_and_read(build, console):
    build.sim.start("claude", "api")
    fleet = console()
    [pane] = view_when(fleet, lambda view: view.panes).panes
    subscription = Subscription(mirrors=(pane.id,), conversation=pane.id)
    jobs = console()
    for keys in ("go #", "short"):
        jobs.type(pane.ref, keys)
    fetched(fleet, subscription, lambda update: "go #short" in shown(update.screens.get(pane.id)))
    jobs.type(pane.ref, "\r")

    update = fetched(fleet, subscription, lambda update: update.conversation and len(update.conversation.messages) == 2)
    assert [message.text for message in update.conversation.messages] == ["go #short", "Hi! Ready when you are."]
    with_history = replace(subscription, history=HistoryRequest(pane.id, 100, 1))
    assert "go #short" in shown(fetched(fleet, with_history, lambda update: update.history).history)
    assert build.ssh.connections == 1


def test_one_panes_conversation_never_shows_for_another(build, console):
    for name in ("api", "docs"):
        build.sim.say(build.sim.start("claude", name), f"for {name} #short")
    fleet = console()
    api, docs = view_when(fleet, lambda view: len(view.panes) == 2 and all(pane.turn for pane in view.panes)).panes
    fetched(fleet, Subscription(mirrors=(api.id,), conversation=api.id), lambda update: update.conversation)
    build.proxy.stall()
    update = fleet.fetch(Subscription(mirrors=(docs.id,), conversation=docs.id))
    assert (update.conversation, update.screens) == (None, {})
    build.proxy.resume()


def test_a_dialog_on_a_host_notifies_here(build, console):
    pane = build.sim.start("claude", "api")
    fleet = console()
    view_when(fleet, lambda view: view.panes)
    build.sim.say(pane, "go #permission")
    [alert] = wait_for(fleet.alerts)
    assert (alert.kind, alert.title) == ("needs_input", "build/api: waiting for you")


def test_each_machine_runs_its_own_notification_command(here, build, fleetview):
    def settings(site):
        command = json.dumps(["sh", "-c", f"cat >> {site.home}/told"])
        return f"[notifications]\ndebounce = 0\ncommand = {command}\n"

    def told(site):
        path = site.home / "told"
        return [json.loads(line)["pane"]["ref"] for line in path.read_text().splitlines()] if path.exists() else []

    pane = build.sim.start("claude", "api")
    here.configure(settings(here) + build.entry)
    build.configure(settings(build))
    start_daemon(fleetview)
    wait_for(lambda: "watches it" in (said := build.run("doctor").stdout) and "nothing else" not in said)
    build.sim.say(pane, "go #permission")
    wait_for(lambda: (told(here), told(build)) == (["build/%0"], ["%0"]))


def test_a_console_carries_out_a_hosts_orders(build, console, fleetview):
    build.sim.start("claude", "api")
    fleet = console()
    view_when(fleet, lambda view: view.panes)
    assert fleetview("send", "build/api", "go #short", "--queue").stderr == ""
    view = view_when(fleet, lambda view: view.panes[0].turn and view.panes[0].state is State.IDLE)
    assert (view.panes[0].turn.id, view.panes[0].turn.prompt) == ("build/t1", "go #short")


def test_a_snapshot_waits_for_a_hosts_pane(build, fleetview, tmp_path):
    build.sim.say(build.sim.start("claude", "api"), "far away #short")
    build.proxy.delay(0.1)
    wait_for(lambda: build.json("turns"))
    assert fleetview("snapshot", tmp_path / "fleet.txt", "--pane", "build/api").exit_code == 0
    assert (tmp_path / "fleet.txt").read_text().count("far away #short") >= 2
    assert build.ssh.connections == 1
