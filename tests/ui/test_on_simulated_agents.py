"""Workers, orders, answers and recovery from the console, on the real engine and simulated agents."""

import psutil
import pytest

from fleetview.core.model.enums import Outcome
from fleetview.demo.launchers import FOLDER_VARIABLES
from fleetview.settings.schema import NamedCredential, Settings
from fleetview.ui.answer_guard import READING_SECONDS
from tests.ui.piloting import piloted, running
from tests.ui.real_fleet import open_real_fleet


@pytest.fixture
def console(tmux, sim, monkeypatch):
    for name, value in sim.environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv(FOLDER_VARIABLES["claude"], raising=False)
    monkeypatch.chdir(sim.project)
    credentials = tuple(NamedCredential(f"claude-{each}", "claude", str(sim.folder("claude", each))) for each in "ab")
    settings = Settings(credentials=credentials)
    return lambda: running(lambda: open_real_fleet(tmux.socket, settings), settings)


def prompts(ui):
    return ui.ledger(lambda fleet: [(turn.prompt, turn.outcome) for turn in fleet.turns()])


@piloted
async def test_one_key_approves_and_the_queue_then_goes_in_its_changed_order(console, sim):
    sim.say(sim.start("claude", "api"), "clean up #permission")
    async with console() as ui:
        await ui.see("api asks")
        guard = ui.app.state.answer_guard
        readable_at = guard.clock() + READING_SECONDS
        for text in ("one #short", "two #short", "three #short"):
            await ui.press("p", *text, "enter")
        await ui.see("api", "3 waiting")
        await ui.press("O")
        await ui.see("waiting", "three #short")
        await ui.press("x", "G", "K")
        await ui.until(lambda: [order.text for order in ui.app.overlay.items] == ["three #short", "two #short"])
        await ui.until(lambda: guard.clock() > readable_at)
        await ui.press("escape", "Y")
        await ui.see("api", "DONE", "✓✓✓")
        texts = ("clean up #permission", "three #short", "two #short")
        assert prompts(ui) == [(text, Outcome.COMPLETED) for text in texts]


@pytest.mark.parametrize(("key", "offer", "keys"), [("r", "moves to claude-b", "m"), ("c", "not recorded", "jy")])
@piloted
async def test_stopped_work_moves_to_another_credential_in_its_own_pane(console, sim, key, offer, keys):
    pane = sim.start("claude", "api")
    sim.spend("claude")
    sim.say(pane, "fix it #short")
    async with console() as ui:
        await ui.see("claude-a", "QUARANTINED")
        await ui.see("api", "EXHAUSTED")
        await ui.press("space", key)
        await ui.see(offer)
        await ui.press(*keys)
        await ui.see("▸+ api", "DONE", "claude-b")
        assert list(ui.app.state.panes) == [pane]
        await ui.press("t")
        await ui.see("DONE", "continues t1")


@piloted
async def test_an_agent_is_started_with_no_server_renamed_lost_restored_and_closed(console, tmux):
    tmux.stop()
    async with console() as ui:
        await ui.see("Press S to start an agent")
        await ui.press("S", "down", *"job", *["down"] * 5, *"hello #short", "enter")
        await ui.see("▸", "job", "DONE")
        await ui.press("m", *"api", "enter")
        await ui.see("▸", "api", "DONE")
        tmux("kill-server")
        await ui.see("1 agent went with the tmux server")
        await ui.press("R")
        await ui.see("This brings back 1 agent")
        await ui.press("y")
        await ui.see("Restored 1 of 1 agent")
        await ui.see("▸", "api", "DONE")
        await ui.press("X", "y")
        await ui.see("Closed api")
        await ui.press("W")
        await ui.see("w1", "api", "closed")


@piloted
async def test_an_agent_that_crashes_with_its_pane_stays_listed_and_is_restarted(console, sim, tmux):
    pane = sim.start("claude", "api")
    tmux("set", "-p", "-t", pane, "remain-on-exit", "off")
    sim.say(pane, "think #hang")
    async with console() as ui:
        await ui.until(lambda: ui.app.state.pane and ui.app.state.pane.open_turn)
        psutil.Process(sim.pid(pane)).kill()
        await ui.see("api", "LOST", "work unfinished")
        await ui.see("1 needs you")
        await ui.press("t")
        await ui.see("DEAD", "think #hang")
        await ui.press("escape", "c", "i")
        await ui.see("Restarted api")
        await ui.until(lambda: ui.app.state.selected.startswith("%") and ui.app.state.selected != pane)
