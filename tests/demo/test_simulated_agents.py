"""The simulated agents are only of use if fleetview reads them as it reads the real ones."""

import time

import pytest

from fleetview.demo.simulator import account, behaviours, continuing
from fleetview.engine.orders.input import PaneInput
from fleetview.engine.resolve import find_pane
from tests.support.nights import GO_ON, kill
from tests.support.waiting import wait_for

pytestmark = pytest.mark.parametrize("agent", ["claude", "codex"])

ESCAPE = "\x1b"
ENDINGS = {
    "short": ("idle", "completed", "finished"),
    "tools": ("idle", "completed", "finished"),
    "slow": ("idle", "completed", "finished"),
    "quote": ("idle", "completed", "finished"),
    "delegate": ("idle", "completed", "finished"),
    "delegate-auth": ("idle", "completed", "finished"),
    "limit": ("exhausted", "backend_exhausted", "failed"),
    "late-limit": ("exhausted", "backend_exhausted", "failed"),
    "credit": ("exhausted", "backend_exhausted", "failed"),
    "auth": ("error", "backend_error", "failed"),
    "overloaded": ("error", "backend_error", "failed"),
    "empty": ("error", "empty_result", "finished"),
    "cut-off": ("idle", "cut_off", "cut_off"),
}


def seen(monitor, pane, state, outcome=None):
    def look():
        found = next((one for one in monitor.poll().panes if one.id == pane), None)
        return found and found.state == state and (found.turn and found.turn.outcome) == outcome and found

    try:
        return wait_for(look, 15)
    except AssertionError:
        pytest.fail(f"expected {state} and {outcome}, and saw {find_pane(monitor, pane)}")


def reading(monitor, pane):
    found = find_pane(monitor, pane)
    return PaneInput(monitor.context, monitor.checkpoint(found).run, found.name).parse_now()


def test_every_tag_ends_alike_on_the_screen_and_in_the_transcript(sim, monitor, agent):
    panes = {tag: sim.start(agent, account=tag, args=[f"fix it #{tag}"]) for tag in ENDINGS}
    for tag, (state, outcome, ending) in ENDINGS.items():
        found = seen(monitor, panes[tag], state, outcome)
        assert (found.turn.prompt, found.turn.source) == (f"fix it #{tag}", "transcript")
        assert (found.credential, found.diagnostics, found.answers_differ) == (f"{agent}-{tag}", (), False)
        assert wait_for(lambda: reading(monitor, panes[tag]).ending) == ending, tag  # noqa: B023
    for tag, outcome in (("delegate", "completed"), ("delegate-auth", "backend_error")):
        wait_for(lambda: seen(monitor, panes[tag], "idle", "completed").turn.subagents[0].outcome == outcome)  # noqa: B023
    benched = {credential.name for credential in monitor.poll().credentials if credential.quarantine}
    assert benched == {f"{agent}-{tag}" for tag in ("limit", "late-limit", "credit")}


def test_typed_text_is_a_draft_until_enter_and_survives_a_resize(sim, monitor, tmux, agent):
    pane = sim.start(agent)
    seen(monitor, pane, "idle")
    sim.press(pane, "rename the exporterr\x7f")
    tmux("resize-window", "-t", pane, "-x", 45, "-y", 14)
    tmux.wait_to_show(pane, f"exporter\n{'─' * 45}\n")
    assert reading(monitor, pane).draft == "rename the exporter"
    sim.press(pane, "\r")
    assert "src/exporter.py" in seen(monitor, pane, "idle", "completed").turn.answer


@pytest.mark.parametrize(
    ("keys", "outcome"), [("\r", "completed"), ("\x1b[A\r", "interrupted"), (ESCAPE, "interrupted")]
)
def test_a_dialog_waits_for_its_keys(sim, monitor, agent, keys, outcome):
    pane = sim.start(agent, args=["#permission"])
    seen(monitor, pane, "needs_input", "open")
    sim.press(pane, keys)
    seen(monitor, pane, "idle", outcome)


def test_a_prompt_during_tool_calls_steers(sim, monitor, agent):
    pane = sim.start(agent, args=["#loop"])
    seen(monitor, pane, "working", "open")
    sim.say(pane, "enough\nnow #short")
    turn = seen(monitor, pane, "idle", "completed").turn
    assert (turn.prompt, turn.steers, turn.answer) == ("#loop", 1, behaviours.SHORT)


def test_it_can_be_suspended_continued_and_interrupted(sim, monitor, tmux, agent):
    pane = sim.start(agent, under_shell=True, args=["#loop"])
    seen(monitor, pane, "working", "open")
    sim.press(pane, "\x1a")
    seen(monitor, pane, "needs_input", "open")
    sim.press(pane, "fg\r")
    seen(monitor, pane, "working", "open")
    tmux.wait_to_show(pane, "still checking")
    sim.press(pane, ESCAPE)
    seen(monitor, pane, "idle", "interrupted")


def test_a_spent_account_stops_any_prompt_and_a_resume_goes_on(sim, monitor, tmux, agent):
    resets_at = int(time.time()) + 5000
    sim.spend(agent, "a", resets_at)
    pane = sim.start(agent, args=["tidy the imports"])
    stopped = seen(monitor, pane, "exhausted", "backend_exhausted")
    assert monitor.poll().credentials[0].quarantine.until == resets_at
    assert wait_for(lambda: reading(monitor, pane).resumes == (agent == "claude"))
    sim.press(pane, ESCAPE)
    wait_for(lambda: not reading(monitor, pane).resumes)
    sim.press(pane, "\x04")
    seen(monitor, pane, "dead", "backend_exhausted")
    sim.refill(agent, "a")
    again = sim.start(agent, args=["--resume" if agent == "claude" else "resume", stopped.session_id, "#short"])
    assert seen(monitor, again, "idle", "completed").transcript == stopped.transcript
    assert "tidy the imports" in tmux.show(again)


def test_a_continuation_takes_up_the_task_once_also_after_a_resume(sim, monitor, tmux, agent):
    overload = sim.folder(agent) / account.OVERLOADED_MARKER
    overload.write_text(str(time.time() + 5000))
    sim.spend(agent, "a", time.time() - 1)
    pane = sim.start(agent, args=["task 7 #task"])
    stopped = seen(monitor, pane, "error", "backend_error")
    kill(sim.pid(pane))
    overload.write_text(str(time.time() - 1))
    again = sim.start(agent, args=["--resume" if agent == "claude" else "resume", stopped.session_id, GO_ON])
    assert seen(monitor, again, "idle", "completed").turn.answer == "Finished task 7"
    sim.say(again, GO_ON)
    tmux.wait_to_show(again, continuing.NOTHING_LEFT)


def test_a_headless_run_prints_its_answer(sim, tmux, agent):
    pane = sim.start(agent, under_shell=True, args=["-p" if agent == "claude" else "exec", "#short"])
    tmux.wait_to_show(pane, f"{behaviours.SHORT}\n$")
