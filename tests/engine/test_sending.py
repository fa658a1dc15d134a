"""Handing work to the fleet."""

import json
import os
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from msgspec.structs import replace

from fleetview.api import Fleet, NoCredentialError
from fleetview.core.model.enums import Activity
from fleetview.core.nudge import NUDGE
from fleetview.demo.simulator.program import PACE_VARIABLE
from fleetview.engine.orders.input import PaneInput
from fleetview.host.keyboard import Keyboard
from tests.support.scripted import Scripted, answer, asking, at_rest, at_work, prompt, tool_step
from tests.support.waiting import wait_for

both = pytest.mark.parametrize("agent", ["claude", "codex"])


def outcomes(fleetview):
    return [turn["outcome"] for turn in fleetview.json("turns")]


@both
def test_any_text_arrives_whole_and_once(sim, fleetview, agent):
    sim.start(agent, "api")
    text = "#short Enter C-c; $(touch x) `id` 'it' \"is\" #{pid} 日本語\n" * 2000 + "end;"
    turn = json.loads(
        fleetview("send", "api", "-", "--wait", "--json", stdin="\ufeff" + text.replace("\n", "\r\n")).stdout
    )
    recorded = [
        line
        for line in Path(turn["transcript"]).read_text().splitlines()
        if json.dumps(text)[-30:] in json.dumps(json.loads(line))
    ]
    assert (turn["prompt"], outcomes(fleetview), turn["source"]) == (text, ["completed"], "transcript")
    assert recorded[0].count("C-c") == 2000


def test_control_characters_cannot_end_the_paste(tmux, fleetview):
    api = Scripted(tmux, "api")
    sender = fleetview.start("send", "api", "one\x1b[201~\rtwo\x03")
    wait_for(lambda: api.typed.endswith(b"\r"))
    assert api.typed.decode() == "\x1b[200~one␛[201~\rtwo␃\x1b[201~\r"
    api.write(prompt("one␛[201~\ntwo␃"))
    assert (sender.wait(), sender.stdout.read()) == (0, "t1\n")


@pytest.mark.parametrize(
    ("tag", "code"), [("short", 0), ("late-limit", 10), ("auth", 11), ("empty", 12), ("cut-off", 13)]
)
def test_wait_exits_with_the_outcomes_code_and_prints_only_an_answer(sim, fleetview, tag, code):
    sim.start("claude", "api")
    turn_id = fleetview("send", "api", f"go #{tag}").stdout.strip()
    waited = fleetview("wait", turn_id)
    assert (waited.exit_code, waited.stdout) == (code, "" if code else "Hi! Ready when you are.\n")
    assert ("Half of the migration" in waited.stderr) == (tag == "late-limit")


def test_wait_never_returns_the_turn_before(sim, fleetview):
    sim.start("codex", "api")
    fleetview("send", "api", "first #short", "--wait")
    fleetview("send", "api", "second #hang")
    assert fleetview("wait", "api", "--timeout", "0.3s").exit_code == 124
    assert fleetview("interrupt", "api").exit_code == 0
    assert fleetview("wait", "api").exit_code == 15


def test_wait_for_any_for_all_and_for_input(sim, fleetview):
    for name in ("asks", "quick"):
        sim.start("claude", name)
    asks, quick = (fleetview("send", *words).stdout.strip() for words in (("asks", "#permission"), ("quick", "#short")))
    assert fleetview.json("wait", asks, quick, "--any")["id"] == quick
    assert fleetview("wait", asks, "--until-input").exit_code == 18
    waiter = fleetview.start("wait", asks, quick, "--json")
    fleetview("settle", asks, "--as", "failed")
    assert ([turn["outcome"] for turn in json.load(waiter.stdout)], waiter.wait()) == (["failed", "completed"], 17)


def test_a_repeated_key_returns_its_first_turn(sim, fleetview):
    sim.start("claude", "api")
    senders = [fleetview.start("send", "api", "go #short", "--key", "job-1") for _ in range(3)]
    assert {sender.stdout.read() for sender in senders} == {"t1\n"}
    assert fleetview("send", "api", "go #short", "--key", "job-1", "--wait").exit_code == 0
    assert outcomes(fleetview) == ["completed"]


def test_senders_wait_their_turn_and_never_interleave(sim, fleetview):
    sim.start("codex", "api")
    senders = [fleetview.start("send", "api", f"task {n} #tools", "--wait", "--json") for n in range(4)]
    turns = [json.load(sender.stdout) for sender in senders]
    assert [(turn["prompt"], turn["outcome"]) for turn in turns] == [
        (f"task {n} #tools", "completed") for n in range(4)
    ]
    assert len(fleetview.json("turns")) == 4


@both
def test_steering_joins_the_running_turn(sim, fleetview, agent):
    sim.start(agent, "api")
    running = fleetview("send", "api", "go #loop").stdout
    assert fleetview("send", "api", "later", "--timeout", "0.2s").exit_code == 124
    assert fleetview("send", "api", "and mind the tests #loop", "--steer").stdout == running


@pytest.mark.parametrize(
    ("rows", "hinder", "text", "code", "cause"),
    [
        (asking("❯ go"), None, "hi", 1, "shows a dialog"),
        (at_rest(draft="half a thought"), None, "hi", 1, "draft"),
        (None, lambda pane, _: pane.tmux("copy-mode", "-t", pane.id), "hi", 1, "copy mode"),
        (None, lambda pane, _: pane.kill(), "hi", 1, "is dead"),
        (None, lambda _, fleetview: fleetview("quarantine", "team-a", "--for", "1h"), "hi", 3, "earliest reset is 20"),
        (None, None, " /clear", 2, "--allow-command"),
        (None, None, "!rm -rf x", 2, "--allow-command"),
        (None, None, " \n", 2, "empty"),
        (None, None, "x" * 2_000_001, 2, "limit is 2,000,000"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause_and_types_nothing(tmux, fleetview, rows, hinder, text, code, cause):
    api = Scripted(tmux, "api", rows)
    if hinder:
        hinder(api, fleetview)
    refusal = fleetview("send", "api", text)
    assert (refusal.exit_code, cause in refusal.stderr, api.typed, fleetview.json("turns")) == (code, True, b"", [])


def test_copy_mode_is_left_on_request(sim, tmux, fleetview):
    tmux("copy-mode", "-t", sim.start("claude", "api"))
    assert fleetview("send", "api", "one\ntwo\nthree #short", "--leave-copy-mode", "--wait").exit_code == 0
    assert outcomes(fleetview) == ["completed"]


def test_a_prompts_enter_approves_nothing_next_door(sim, tmux, fleetview):
    api = sim.start("claude", "api", size=(120, 80))
    tmux("set", "-p", "-t", api, "@fleetview-name", "api")
    neighbour = Scripted(tmux, "neighbour", asking("❯ go"))
    tmux("join-pane", "-s", neighbour.id, "-t", api)
    tmux("set", "-w", "-t", api, "synchronize-panes", "on")
    assert (fleetview("send", "api", "go #short", "--wait").exit_code, neighbour.typed) == (0, b"")


@pytest.mark.parametrize(("how", "cause"), [("headless", "headless"), ("suspended", "suspended")])
def test_no_text_goes_where_a_shell_would_run_it(sim, tmux, fleetview, how, cause):
    pane = sim.start("claude", "api", under_shell=True, args=["-p", "#hang"] if how == "headless" else [])
    fleetview.until("api", agent="claude")
    if how != "headless":
        sim.press(pane, "\x1a")
        fleetview.until("api", state="needs_input")
    refusal = fleetview("send", "api", "touch ran")
    assert (refusal.exit_code, cause in refusal.stderr, "touch ran" in tmux.show(pane)) == (1, True, False)


def test_no_text_goes_to_an_agent_in_the_background(sim, tmux, fleetview):
    (agent := sim.project / "claude").write_text("import time; time.sleep(1000)")
    pane = tmux.spawn("sh", "-i", name="api", cwd=sim.project)
    sim.press(pane, f"{sys.executable} {agent} &\r")
    fleetview.until("api", agent="claude")
    refusal = fleetview("send", "api", "touch ran")
    os.kill(sim.pid(pane), signal.SIGKILL)
    assert (refusal.exit_code, "foreground" in refusal.stderr, "touch ran" in tmux.show(pane)) == (1, True, False)


def test_a_prompt_that_is_not_taken_is_no_success_and_is_not_sent_again(tmux, fleetview):
    fleetview.configure("[timers]\ngrace = 0.5")
    api = Scripted(tmux, "api")
    for _ in range(2):
        refusal = fleetview("send", "api", "hello", "--key", "once \udcff")
        assert (refusal.exit_code, "did not take" in refusal.stderr, api.typed.count(b"hello")) == (1, True, 1)


def test_a_screen_alone_gives_the_receipt(tmux, fleetview):
    api = Scripted(tmux, "api", bound=False)
    sender = fleetview.start("send", "api", "fix it", "--wait")
    wait_for(lambda: api.typed.endswith(b"\r"))
    api.show(at_rest("❯ fix it", "", "● Fixed."))
    assert (sender.stdout.read(), sender.wait(), outcomes(fleetview)) == ("Fixed.\n", 0, ["completed"])


def test_an_agent_at_rest_gets_no_interrupt_key(tmux, fleetview):
    api = Scripted(tmux, "api")
    assert "nothing to interrupt" in fleetview("interrupt", "api").stderr
    api.show(at_work("❯ go"))
    fleetview("interrupt", "api")
    assert wait_for(lambda: api.typed) == b"\x1b"


@both
def test_a_spent_budget_interrupts_after_a_nudge_that_is_no_turn(sim, fleetview, agent):
    sim.start(agent, "api", env={PACE_VARIABLE: "0.4"})
    ended = fleetview("send", "api", "go #loop", "--max-steps", 6, "--wait", "--json")
    turn = json.loads(ended.stdout)
    assert (ended.exit_code, turn["partial"].startswith("Step 1"), turn["steps"] >= 6) == (14, True, True)
    assert NUDGE in Path(turn["transcript"]).read_text()
    fleetview.until("api", state="idle")
    assert fleetview("send", "api", "go #short", "--max-steps", 1, "--wait").exit_code == 0
    assert outcomes(fleetview) == ["turn_budget", "completed"]


def test_an_agent_that_misses_its_interrupt_gets_another(tmux, fleetview):
    api, _ = Scripted(tmux, "api"), fleetview.watch()
    sender = fleetview.start("send", "api", "go", "--max-steps", 1, "--wait")
    wait_for(lambda: api.typed.endswith(b"\r"))
    api.show(at_work("❯ go"))
    api.write(prompt("go"), tool_step("One."))
    assert sender.wait() == 14
    wait_for(lambda: api.typed.endswith(b"\r\x1b"))
    api.write(tool_step("Two."))
    wait_for(lambda: api.typed.endswith(b"\r\x1b\x1b"))


def test_a_nudge_that_was_put_back_in_the_input_box_is_cleared(tmux, fleetview):
    api = Scripted(tmux, "api", at_rest(draft=NUDGE))
    fleetview.start("send", "api", "next")
    wait_for(lambda: api.typed.startswith(b"\x15"))
    api.show(at_rest())
    wait_for(lambda: b"next" in api.typed)


def test_a_budget_needs_someone_to_enforce_it(sim, fleetview):
    sim.start("claude", "api")
    assert fleetview("send", "api", "go #loop", "--max-steps", 3).exit_code == 2
    watch = fleetview.watch()
    wait_for(lambda: watch.events)
    assert fleetview("send", "api", "go #loop", "--max-steps", 3).exit_code == 0
    wait_for(lambda: any(event.get("turn", {}).get("outcome") == "turn_budget" for event in watch.events))


def test_send_chooses_an_idle_healthy_pane(sim, fleetview):
    for name, agent, account in [
        ("benched", "claude", "a"),
        ("busy", "claude", "b"),
        ("other", "codex", "b"),
        ("free", "claude", "b"),
    ]:
        sim.start(agent, name, account)
    fleetview("quarantine", "claude-a")
    fleetview("send", "busy", "go #hang")
    assert fleetview.json("send", "--agent", "claude", "go #short")["name"] == "free"
    assert fleetview("send", "--filter", "benched", "go").exit_code == 3


def test_the_python_interface(sim, tmux):
    sim.start("claude", "api")
    with Fleet(tmux.socket) as fleet:
        events = fleet.events()
        assert next(events)["pane"]["name"] == fleet.status()["panes"][0]["name"] == "api"
        assert fleet.pick(agent="claude") == "claude-a"
        turn = fleet.wait(fleet.send("go #limit", pane="api")["id"])
        assert next(event["turn"] for event in events if event["type"] == "turn_settled") == turn
        with pytest.raises(NoCredentialError):
            fleet.pick()
        events.close()


def test_an_interface_that_has_rested_sees_what_happened_meanwhile_whoever_watched(tmux, fleetview):
    api = Scripted(tmux, "api")
    with Fleet(tmux.socket) as fleet:
        for number, others_look in enumerate([False, True, False]):
            fleet.status()
            api.write(prompt(f"task {number}"), answer(str(number)))
            api.show(asking() if number == 2 else at_rest())
            if others_look:
                fleetview.panes()
            assert fleet.status()["panes"][0]["turn"]["answer"] == str(number)
        assert fleet.status()["panes"][0]["state"] == "needs_input"
    assert outcomes(fleetview) == ["completed"] * 3


def test_the_work_queue_answers_every_task_once_while_an_account_runs_out(sim, tmux, fleetview):
    for agent, account in [("claude", "a"), ("codex", "b"), ("claude", "c")]:
        sim.start(agent, account, account)
    tasks, example = [f"task {n} #tools" for n in range(12)], Path(__file__).parents[2] / "docs/work_queue.py"
    with subprocess.Popen(
        [sys.executable, example, tmux.socket], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as queue:
        queue.stdin.write("\n".join(tasks))
        queue.stdin.close()
        first = queue.stdout.readline()
        sim.spend("claude", "c")
        results = [json.loads(line) for line in (first, *queue.stdout)]
    assert Counter((result["task"], result["outcome"]) for result in results) == Counter(
        (task, "completed") for task in tasks
    )
    assert [turn["outcome"] for turn in fleetview.json("turns", "c")][-1] == "backend_exhausted"
    assert (outcomes(fleetview).count("backend_exhausted"), fleetview.panes()["c"]["resumes_at"]) == (1, None)


@pytest.mark.parametrize("how", ["at rest", "steering", "a command"])
def test_enter_is_not_pressed_when_a_dialog_has_opened_since_the_paste(tmux, fleetview, monkeypatch, how):
    api = Scripted(tmux, "api", at_work("❯ go") if how == "steering" else at_rest())
    if how == "steering":
        api.write(prompt("go"))
    paste = Keyboard.paste

    def paste_as_a_dialog_opens(keyboard, text):
        paste(keyboard, text)
        api.show(asking("❯ go"))

    monkeypatch.setattr(Keyboard, "paste", paste_as_a_dialog_opens)
    text = "/compact" if how == "a command" else "next"
    refusal = fleetview("send", "api", text, "--steer", "--allow-command", "--timeout", "2s")
    api.show(asking("❯ everything typed so far has been read"))
    assert (refusal.exit_code, "opened a dialog" in refusal.stderr, b"\r" in api.typed) == (1, True, False)


@pytest.mark.parametrize(("activity", "enters"), [(Activity.READY, 2), (Activity.DIALOG, 1), (Activity.BUSY, 1)])
def test_enter_is_pressed_again_only_while_the_prompt_sits_in_an_idle_box(
    tmux, fleetview, monkeypatch, activity, enters
):
    """Some CLIs draw a dialog above their input box, so the prompt can still be seen there."""
    api, looks = Scripted(tmux, "api"), []
    parse = PaneInput.parse

    def parse_after_the_first_enter(pane_input, found, **options):
        looks.append(parse(pane_input, found, **options))
        if len(looks) <= 2:  # before the paste, and before the first Enter
            return looks[-1]
        api.write(prompt("next"))
        return replace(looks[-1], activity=activity, draft="next")

    monkeypatch.setattr(PaneInput, "parse", parse_after_the_first_enter)
    monkeypatch.setattr("fleetview.engine.orders.receipt.ENTER_AGAIN_AFTER", (0.05,))
    assert fleetview("send", "api", "next").exit_code == 0
    api.show(at_rest("everything typed so far has been read"))
    assert (len(looks), api.typed.count(b"\r")) == (3, enters)


def test_send_passes_over_a_pane_that_will_continue_by_itself(sim, fleetview):
    sim.start("claude", "waiting")
    fleetview("send", "waiting", "go #late-limit", "--wait")
    wait_for(lambda: fleetview.panes()["waiting"]["resumes_at"])
    fleetview("unquarantine", "claude-a")
    assert fleetview("send", "--agent", "claude", "next #short", "--timeout", "0.3s").exit_code == 124
    assert fleetview.panes()["waiting"]["resumes_at"]
