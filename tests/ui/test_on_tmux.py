"""The app under Textual's Pilot, on the real engine, a real tmux and a real ledger."""

import functools

import pytest

from fleetview.core.model.enums import Outcome
from fleetview.core.model.ids import Ref
from tests.ui.driving import click_events
from tests.ui.piloting import piloted, running
from tests.ui.real_fleet import open_real_fleet, start_agent


@pytest.fixture
def console(tmux):
    def run(settings=None):
        return running(lambda: open_real_fleet(tmux.socket, settings), settings)

    return run


@pytest.fixture
def agent(tmux, home):
    return functools.partial(start_agent, tmux, home)


@piloted
async def test_an_approval_reaches_its_own_pane_alone_even_when_panes_are_synchronised(console, agent, tmux):
    first = agent("first", "ask")
    second = agent("second", "ask", beside=first)
    tmux("set", "-w", "-t", first, "synchronize-panes", "on")
    tmux("copy-mode", "-t", second)
    async with console() as ui:
        await ui.see("second", "BLOCKED", "rm -rf build")
        await ui.press(*"/second", "enter", "i", "1")
        await ui.see("TYPING INTO", "second")
        await ui.see("You pressed 1.")
        await ui.press("ctrl+right_square_bracket", "escape")
        await ui.see("second", "DONE")
        await ui.see("first", "BLOCKED")
    assert "You pressed" not in tmux.show(first)


@piloted
async def test_a_limit_is_explained_acknowledged_released_and_quarantined_again(console, agent):
    agent("api", "limit")
    async with console() as ui:
        await ui.see("team-a", "QUARANTINED")
        await ui.press("e")
        await ui.see("outcome", "backend_exhausted")
        await ui.press("escape", "a")
        await ui.see("none needs you")
        await ui.press("u", "y")
        await ui.see("team-a", "✓ ok")
        await ui.press("x", "shift+tab", *"audit", "shift+tab", *"2h", "enter")
        await ui.see("until", "audit")
        quarantine = ui.ledger(lambda fleet: fleet.poll().credentials[0].quarantine)
        assert (quarantine.reason, round(quarantine.until - quarantine.since)) == ("audit", 7200)


@piloted
async def test_one_turn_is_settled_and_another_interrupted(console, agent, tmux):
    one, other = agent("one", "hang"), agent("other", "hang")
    async with console() as ui:
        await ui.until(lambda: sum(bool(pane.open_turn) for pane in ui.app.state.view.panes) == 2)
        await ui.press("g", "s", "f")
        await ui.see("one", "FAILED", "forced by")
        await ui.press(*":other", "enter", "I", "y")
        await ui.see("other", "STOPPED")
        outcomes = ui.ledger(lambda fleet: [fleet.turns(Ref(pane))[0].outcome for pane in (one, other)])
    assert outcomes == [Outcome.FAILED, Outcome.INTERRUPTED]
    assert "Pondering" in tmux.show(one)


@piloted
async def test_a_prompt_to_the_marked_shows_once_and_its_answer_is_copied_and_read(console, agent, tmux):
    panes = [agent("one"), agent("two")]
    async with console() as ui:
        await ui.until(lambda: sum("○ IDLE" in row and "claude" in row and "team-a" in row for row in ui.rows) == 2)
        await ui.press("g", "*", "p", *"sums", "enter")
        await ui.see("2 unread")
        await ui.see("▎ The answer to sums.")
        assert sum("▎ sums" in row for row in ui.rows) == 1
        await ui.press("y")
        assert ui.app.clipboard == "The answer to sums."
        await ui.see("1 unread")
        await ui.press("t")
        await ui.see("DONE", "sums")
    assert [tmux.show(pane).count("The answer to sums.") for pane in panes] == [1, 1]


@piloted
async def test_history_the_wall_the_mouse_and_a_resize(console, tmux):
    for name in ("counter", "other"):
        pane = tmux.spawn("sh", "-c", f"seq -f '{name} row %g.' 900; read line", name=name)
        tmux("set", "-p", "-t", pane, "@fleetview-agent", "generic")
    async with console() as ui:
        await ui.see("2 agents")
        await ui.press("g", "2", "g")
        await ui.see("counter row 1.")
        await ui.press("w")
        await ui.see("counter row 900.", "other row 900.")
        await ui.send(*click_events(150, 10))
        await ui.press("enter")
        await ui.pilot.resize_terminal(80, 24)
        await ui.see("2 Raw  3 Transcript", "other")
        assert [len(row) for row in ui.rows] == [80] * 24


@piloted
async def test_it_waits_for_a_server_and_picks_its_agents_up(console, agent, tmux):
    tmux.stop()
    async with console() as ui:
        await ui.see("No tmux server is running")
        tmux.start()
        agent("late", "hello")
        await ui.see("late", "DONE")
