"""Queued prompts go in order, once each, whatever becomes of the process that carries them out."""

import json

import pytest

from fleetview import api
from tests.support.nights import configure, kill, killed_at, orders, received_by, start_daemon, until_orders
from tests.support.waiting import wait_for


def queue(fleetview, *words):
    result = fleetview("send", *words, "--queue")
    assert result.exit_code == 0, result.output
    return result.stdout.strip()


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_prompts_outlive_their_senders_and_go_in_order_one_turn_at_a_time(sim, fleetview, agent):
    sim.start(agent, "api")
    prompts = [f"task {number} #tools" for number in range(4)]
    ids = [queue(fleetview, "api", prompt) for prompt in prompts]
    assert orders(fleetview, "id", "state") == [(order, "waiting") for order in ids]
    assert "nothing is running" in fleetview("orders").stderr

    last = json.loads(fleetview("wait", ids[-1], "--json").stdout)
    turns = fleetview.json("turns")
    assert (last["prompt"], received_by(fleetview, "api")) == (prompts[-1], prompts)
    assert [(turn["id"], "done") for turn in turns] == orders(fleetview, "turn", "state")
    assert {turn["outcome"] for turn in turns} == {"completed"}


def test_a_command_that_passes_by_carries_out_nothing(sim, fleetview):
    sim.start("claude", "api")
    queue(fleetview, "api", "task #short")
    fleetview("send", sim.start("claude", "other"), "hello #tools", "--wait")
    assert orders(fleetview, "state") == [("waiting",)]


def test_a_watch_takes_the_lease_from_a_command_that_only_waits(sim, fleetview):
    sim.start("claude", "api")
    fleetview.start("send", sim.start("claude", "other"), "for ever #hang", "--wait")
    fleetview.until("other", state="working")
    fleetview.watch()
    queue(fleetview, "api", "task #short")
    until_orders(fleetview, [("prompt", "done")])


@pytest.mark.parametrize("tag", ["overloaded", "empty", "cut-off"])
def test_prompts_are_held_after_any_outcome_but_completed_until_they_are_released(sim, fleetview, tag):
    sim.start("claude", "api")
    first = queue(fleetview, "api", f"first #{tag}")
    second = queue(fleetview, "api", "second #short")
    assert fleetview("wait", first).exit_code != 0
    assert fleetview("wait", second, "--timeout", "1s").exit_code == 124
    assert orders(fleetview, "state", "held") == [("done", False), ("waiting", True)]
    assert fleetview.panes()["api"]["needs_operator"]

    assert [order["id"] for order in fleetview.json("orders", "--release", "api")] == [second]
    assert fleetview("wait", second).exit_code == 0


def test_a_release_in_a_turn_does_not_cover_its_failure(sim, fleetview):
    sim.start("claude", "api")
    fleetview("send", "api", "first #hang")
    queue(fleetview, "api", "second #short")
    fleetview("orders", "--release", "api")
    fleetview("settle", "api", "--as", "failed")
    assert orders(fleetview, "held") == [(True,)]


def test_a_prompt_can_be_queued_on_a_quarantined_credential_and_waits_for_it(sim, fleetview):
    sim.start("claude", "api")
    fleetview("quarantine", "claude-a", "--for", "1h")
    order = queue(fleetview, "api", "task #short")
    start_daemon(fleetview)
    until_orders(fleetview, [("waiting", "claude-a is quarantined")], "state", "waits_for")
    fleetview("unquarantine", "claude-a")
    assert fleetview("wait", order).exit_code == 0


def test_a_draft_is_never_touched(sim, tmux, fleetview):
    pane = sim.start("claude", "api")
    sim.press(pane, "half a thought")
    tmux.wait_to_show(pane, "half a thought")
    order = queue(fleetview, "api", "task #short")
    start_daemon(fleetview)
    wait_for(lambda: "draft" in (fleetview.json("orders")[0]["waits_for"] or ""))
    assert fleetview.panes()["api"]["needs_operator"]
    sim.press(pane, "\x15")
    assert (fleetview("wait", order).exit_code, received_by(fleetview, "api")) == (0, ["task #short"])


def test_an_order_is_cancelled_only_until_it_has_run(sim, fleetview):
    sim.start("claude", "api")
    first, second, third = (queue(fleetview, "api", f"task {number} #short") for number in range(3))
    assert fleetview.json("cancel", second)[0]["state"] == "cancelled"
    assert (fleetview("wait", second).exit_code, fleetview("wait", third).exit_code) == (1, 0)
    assert received_by(fleetview, "api") == ["task 0 #short", "task 2 #short"]
    later = queue(fleetview, "api", "later")
    assert (fleetview("cancel", later, first).exit_code, fleetview("cancel", "o99").exit_code) == (1, 2)
    assert orders(fleetview, "state")[-1] == ("waiting",)


def test_a_key_queues_once_and_is_shared_with_direct_prompts(sim, fleetview):
    sim.start("claude", "api")
    assert queue(fleetview, "api", "task #short", "--key", "k") == queue(fleetview, "api", "task #short", "--key", "k")
    assert fleetview("send", "api", "task #short", "--key", "k").exit_code == 1
    fleetview("send", "api", "direct #short", "--key", "d", "--wait")
    assert fleetview("send", "api", "direct #short", "--key", "d", "--queue").exit_code == 1
    assert len(fleetview.json("orders")) == 1


def test_what_could_not_be_typed_or_stored_is_refused_at_once(sim, fleetview, monkeypatch):
    secret = "sk-ant-" + "q7Zr" * 8
    monkeypatch.setenv("SOME_API_KEY", secret)
    sim.start("claude", "api")
    for words in (["/clear"], [f"use {secret}"], [" "], ["task", "--steer"]):
        assert fleetview("send", "api", *words, "--queue").exit_code == 2
    assert fleetview.json("orders") == []


def test_prompts_for_any_agent_go_to_the_shortest_queue(sim, fleetview):
    sim.start("claude", "one")
    sim.start("claude", "two")
    for number in range(4):
        queue(fleetview, "--agent", "claude", f"task {number}")
    assert sorted(orders(fleetview, "name")) == [("one",), ("one",), ("two",), ("two",)]


def test_the_queue_can_be_reordered_and_edited(sim, tmux, fleetview):
    from fleetview.core.model.ids import Ref
    from tests.support.engine import fleet_of

    sim.start("claude", "api")
    first, second, third = (queue(fleetview, "api", f"task {number} #short") for number in range(3))
    with fleet_of(tmux) as fleet:
        fleet.move_order(Ref(third), -5)
        fleet.edit_order(Ref(first), "changed #short")
    assert orders(fleetview, "id") == [(third,), (first,), (second,)]
    fleetview("wait", second)
    assert received_by(fleetview, "api") == ["task 2 #short", "changed #short", "task 1 #short"]


def test_the_python_interface_queues_waits_and_sends_a_command(sim, tmux, fleetview):
    sim.start("claude", "api")
    with api.Fleet(tmux.socket) as fleet:
        order = fleet.queue("task #short", pane="api")
        turn = fleet.wait(order["id"])
        assert (turn["outcome"], turn["worker"]) == ("completed", order["worker"])
        assert fleet.send("/clear", pane=order["worker"], allow_command=True) is None
        assert [order["state"] for order in fleet.orders()] == ["done"]


def test_new_kinds_of_event_reach_only_an_extended_watch(sim, fleetview):
    sim.start("claude", "api")
    fleetview("wait", queue(fleetview, "api", "task #short"))
    plain = fleetview.watch("--after", 0)
    extended = fleetview.watch("--after", 0, "--extended")
    for watch in (plain, extended):
        wait_for(lambda watch=watch: any(event["type"] == "turn_settled" for event in watch.events))
    wait_for(lambda: [event["order"]["state"] for event in extended.events if "order" in event] == ["waiting", "done"])
    assert {event["type"] for event in plain.events} <= {"state", "turn_started", "turn_settled"}


# A prompt is two writes: its paste, and Enter.
@pytest.mark.parametrize(("number", "when"), [(1, "before"), (1, "after"), (2, "after"), (3, "before")])
def test_a_prompt_arrives_once_wherever_its_carrier_is_killed(sim, fleetview, number, when):
    sim.start("claude", "api")
    ids = [queue(fleetview, "api", f"task {task} #short") for task in range(3)]
    killed_at(sim, fleetview, "load-buffer", number, when)
    assert fleetview("wait", ids[-1], "--timeout", "60s").exit_code == 0
    assert received_by(fleetview, "api") == [f"task {task} #short" for task in range(3)]
    assert orders(fleetview, "state") == [("done",)] * 3


def test_a_prompt_is_typed_after_all_when_its_turn_has_timed_out_meanwhile(sim, fleetview):
    configure(sim, fleetview, "claude", extra="[timers]\ngrace = 1")
    sim.start("claude", "api")
    fleetview("send", "api", "hello #short", "--wait")
    order = queue(fleetview, "api", "task #short")
    killed_at(sim, fleetview, "load-buffer", 1, "before")
    fleetview.until("api", outcome="backend_error")
    assert fleetview("wait", order, "--timeout", "60s").exit_code == 0
    assert received_by(fleetview, "api") == ["hello #short", "task #short"]


def test_in_doubt_it_fails_and_says_so_and_the_rest_are_held(sim, tmux, fleetview):
    configure(sim, fleetview, "claude", extra="[timers]\ngrace = 1")
    pane = sim.start("claude", "api")
    queue(fleetview, "api", "first #short")
    queue(fleetview, "api", "second #short")
    killed_at(sim, fleetview, "load-buffer", 1, "after")
    sim.press(pane, " and more")
    tmux.wait_to_show(pane, "and more")
    start_daemon(fleetview)
    failed, _ = until_orders(fleetview, [("failed", False), ("waiting", True)], "state", "held")
    assert ("not typed again" in failed["error"], "first #short and more" in tmux.show(pane)) == (True, True)


def test_a_second_daemon_exits_and_a_daemon_takes_the_lease_from_a_watch(sim, fleetview):
    sim.start("claude", "api")
    watch = fleetview.watch()
    wait_for(lambda: watch.events)
    daemon = start_daemon(fleetview)
    assert f"process {daemon.pid} watches it" in fleetview("doctor").stdout
    second = fleetview.start("daemon")
    assert (second.wait(timeout=30), "already" in second.stderr.read()) == (1, True)
    kill(daemon.pid)
    queue(fleetview, "api", "task #short")
    until_orders(fleetview, [("prompt", "done")])
