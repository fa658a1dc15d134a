"""Which other agents a binding must exclude, and which panes are told that they share a conversation."""

import gc
import os
import weakref
from contextlib import closing

import pytest

from fleetview.agents.base import Agent
from fleetview.core.model.checkpoint import Checkpoint, Run, TranscriptPosition
from fleetview.core.model.enums import Activity
from fleetview.core.model.ids import ProcessId, TranscriptRef
from fleetview.core.model.observation import ProcessStatus
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.engine.paneless.panes import NotedRuns
from fleetview.engine.watch import peers
from fleetview.engine.watch.holders import Holders
from fleetview.engine.watch.peers import Peers
from fleetview.engine.watch.tracked import TrackedAgent
from fleetview.host.processes import Process
from fleetview.ledger.ledger import Ledger
from tests.support.scripted import Scripted

TALK, OTHER_TALK = TranscriptRef("/talk.jsonl"), TranscriptRef("/other.jsonl")
PROCESS = Process.find(os.getpid())
START = PROCESS.id.started_at


def agent_in(pane, conversation=None, cli="claude"):
    tracked = TrackedAgent(Agent(), Run("server", pane, "1", cli, START), PROCESS)
    bind(tracked, conversation)
    return tracked


def bind(tracked, conversation):
    tracked.transcript.position = TranscriptPosition(conversation, is_bound=conversation is not None)


def die(tracked, at=START + 1):
    tracked.liveness.status = ProcessStatus.GONE
    tracked.run.died_at = at


# Peers


@pytest.fixture
def ledger(tmp_path):
    with closing(Ledger.open(tmp_path / "ledger.sqlite")) as opened:
        yield opened


def bindings(requests):
    return {request.pane: request.binding for request in requests}


def test_the_others_are_those_of_the_same_cli_as_they_are_bound_now(ledger):
    first, second, third = agents = [agent_in("%1"), agent_in("%2"), agent_in("%3")]
    of_pass = Peers([*agents, agent_in("%4", cli="codex")], NotedRuns(ledger), START)
    assert bindings(of_pass.others(first)) == {"%2": None, "%3": None}
    bind(first, TALK)
    of_pass.update(first)
    assert bindings(of_pass.others(second)) == {"%1": TALK, "%3": None}
    die(second, at=START - 1)
    of_pass.update(second)
    assert bindings(of_pass.others(third)) == {"%1": TALK}


def test_nothing_is_worked_out_for_a_binding_that_does_not_ask_for_the_others(ledger, monkeypatch):
    asked = []
    monkeypatch.setattr(peers, "bind_request", lambda tracked, even_if_dead: asked.append(tracked))
    agents = [agent_in("%1"), agent_in("%2")]
    of_pass = Peers(agents, NotedRuns(ledger), START)
    others = of_pass.others(agents[0])
    of_pass.update(agents[0])
    assert asked == []
    assert (list(others), asked) == ([], agents)


@pytest.mark.parametrize(
    ("screen", "died_after", "age", "is_excluded"),
    [
        (Activity.UNKNOWN, 1, 5, True),
        (Activity.READY, 1, 5, False),  # it drew an interface, so it was no short run
        (Activity.UNKNOWN, 1, 100, False),
        (Activity.UNKNOWN, -1, 5, False),  # the living one began later, and may have resumed its conversation
    ],
)
def test_a_dead_agent_counts_only_as_a_recent_short_run_that_overlapped(ledger, screen, died_after, age, is_excluded):
    living, dead = agent_in("%1"), agent_in("%2", TALK)
    dead.screen.parsed = ParsedScreen(screen)
    die(dead, at=START + died_after)
    others = Peers([living, dead], NotedRuns(ledger), START + age).others(living)
    assert bindings(others) == ({"%2": TALK} if is_excluded else {})


@pytest.mark.parametrize("is_alive", [True, False])
def test_a_run_outside_tmux_counts_while_it_lives(ledger, is_alive):
    process = PROCESS.id if is_alive else ProcessId(PROCESS.pid, 1.0)
    ledger.paneless.add(Checkpoint(Run("", "", "", "claude", START, process), TranscriptPosition(TALK)))
    alone = agent_in("%1")
    others = Peers([alone], NotedRuns(ledger), START).others(alone)
    assert [request.binding for request in others] == ([TALK] if is_alive else [])


# Holders


def is_told_of_sharing(holders, tracked):
    holders.note_sharing(tracked)
    return "sharing" in tracked.diagnostics


def move_on(tracked):
    bind(tracked, OTHER_TALK)


def lose_binding(tracked):
    tracked.transcript.position.is_bound = False


def leave_pane(tracked):
    tracked.run.left_pane = True


@pytest.mark.parametrize("let_go", [move_on, lose_binding, leave_pane, die])
def test_a_pane_is_told_of_its_rival_until_that_lets_go(let_go):
    first, rival = agent_in("%1", TALK), agent_in("%2", TALK)
    holders = Holders([first, rival])
    assert is_told_of_sharing(holders, first)
    assert first.diagnostics["sharing"].startswith("pane %2 ")
    let_go(rival)
    holders.update(rival)
    assert not is_told_of_sharing(holders, first)


def test_two_panes_on_one_daemon_are_no_rivals():
    agents = [agent_in("%1", TALK), agent_in("%2", TALK)]
    for tracked in agents:
        tracked.transcript.position.daemon = PROCESS.id
    assert not is_told_of_sharing(Holders(agents), agents[0])


def test_an_agent_that_has_left_its_pane_is_not_kept_in_memory():
    tracked = agent_in("%1", TALK)
    kept = weakref.ref(tracked.agent)
    holders = Holders([tracked])
    leave_pane(tracked)
    holders.update(tracked)
    del tracked
    gc.collect()
    assert kept() is None


def test_each_new_watcher_knows_which_panes_share_a_conversation(tmux, fleetview):
    api, web = Scripted(tmux, "api"), Scripted(tmux, "web")
    tmux("set", "-p", "-t", web.id, "@fleetview-transcript", api.transcript)
    fleetview.panes()
    panes = fleetview.panes()
    assert [panes[name]["diagnostics"][0].split()[1] for name in ("api", "web")] == [web.id, api.id]
    tmux("kill-pane", "-t", web.id)
    assert fleetview.panes()["api"]["diagnostics"] == []
