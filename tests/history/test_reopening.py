"""A past turn's conversation comes back as a new worker."""

from pathlib import Path

import psutil
import pytest

from tests.support.nights import configure, received_by
from tests.support.past import past, record


@pytest.fixture(autouse=True)
def caller(sim, monkeypatch):
    for name, value in sim.environment().items():
        monkeypatch.setenv(name, value)


def closed_after_a_turn(sim, fleetview, agent, **options):
    sim.start(agent, "other")
    sim.start(agent, "api", **options)
    turn = fleetview.json("send", "api", "remember 42 #short", "--wait")
    fleetview.json("close", "api")
    return turn


def states(fleetview):
    return [(worker["name"], worker["state"]) for worker in fleetview.json("workers") if worker["name"] != "other"]


@pytest.mark.parametrize(("agent", "option"), [("claude", "--permission-mode=plan"), ("codex", "--sandbox=read-only")])
def test_it_has_the_conversation_and_the_options_and_is_told_nothing(sim, fleetview, agent, option):
    turn = closed_after_a_turn(sim, fleetview, agent, args=[option])
    worker = fleetview.json("reopen", turn["id"])
    assert states(fleetview) == [("api", "closed"), ("api", "running")]
    assert option.partition("=")[2] in " ".join(psutil.Process(sim.pid(worker["pane"])).cmdline())

    later = fleetview.json("send", "api", "what was it #short", "--wait")
    assert (later["worker"], later["session_id"]) == (worker["id"], turn["session_id"])
    assert received_by(fleetview, "api") == ["remember 42 #short", "what was it #short"]
    assert len(fleetview.json("turns")) == 2

    again = fleetview("reopen", turn["id"])
    assert (again.exit_code, "which is running" in again.stderr, len(states(fleetview))) == (1, True, 2)


def test_it_takes_the_latest_copy_of_a_conversation_that_has_moved(sim, fleetview):
    first = closed_after_a_turn(sim, fleetview, "claude")
    sim.folder("claude", "b")
    configure(sim, fleetview, "claude", "ab")
    assert fleetview.json("reopen", first["id"], "--name", "moved", "--credential", "claude-b")["name"] == "moved"
    fleetview.json("send", "moved", "second #short", "--wait")
    fleetview.json("close", "moved")
    assert fleetview.json("reopen", first["id"])["credential"] == "claude-b"
    assert received_by(fleetview, "api") == ["remember 42 #short", "second #short"]


def test_a_failure_leaves_no_worker_behind(sim, fleetview):
    turn = closed_after_a_turn(sim, fleetview, "claude")
    [from_screen] = record(fleetview, past())
    refusals = [fleetview("reopen", from_screen), fleetview("reopen", turn["id"], "--credential", "nobody")]
    Path(turn["transcript"]).unlink()
    refusals.append(fleetview("reopen", turn["id"]))
    causes = ["screen alone", "nobody", "no longer on disk"]
    assert [cause in refusal.stderr for cause, refusal in zip(causes, refusals, strict=True)] == [True] * 3
    assert states(fleetview) == [("api", "closed")]


def test_it_takes_the_latest_copy_also_after_its_worker_has_begun_another_conversation(sim, fleetview):
    sim.start("claude", "api")
    first = fleetview.json("send", "api", "one #short", "--wait")
    sim.folder("claude", "b")
    configure(sim, fleetview, "claude", "ab")
    fleetview.json("restart", "api", "--credential", "claude-b")
    for words in (("two #short", "--wait"), ("/clear", "--allow-command"), ("three #short", "--wait")):
        assert fleetview("send", "api", *words).exit_code == 0
    fleetview.json("reopen", first["id"], "--name", "old")
    assert received_by(fleetview, "old")[:2] == ["one #short", "two #short"]


def test_a_key_that_is_named_after_its_worker_has_closed_lets_it_come_back(sim, fleetview, monkeypatch):
    key = "sk-ant-" + "x9Kp" * 8
    turn = closed_after_a_turn(sim, fleetview, "claude", account="k", env={"ANTHROPIC_API_KEY": key})
    assert "key_variable" in fleetview("reopen", turn["id"]).stderr
    fleetview.configure("[[credentials]]\nname = 'paid'\nagent = 'claude'\nkey_variable = 'PAID_KEY'")
    monkeypatch.setenv("PAID_KEY", key)
    assert fleetview.json("reopen", turn["id"])["credential"] == "paid"
