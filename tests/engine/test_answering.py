"""`answer`, and the dialogs that recovery closes: what is typed, and above all what is not."""

import json
import sys

import pytest

from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.ids import Ref
from fleetview.engine.orders import dialog_keys
from fleetview.engine.orders.input import PaneInput
from fleetview.engine.orders.known_dialogs import close_limit_menu, keep_whole_conversation
from fleetview.host.keyboard import Keyboard
from tests.support.engine import monitor_of, one_server_of
from tests.support.scripted import LIMIT, RULE, Scripted, asking, at_rest, prompt, tool_step
from tests.support.waiting import wait_for

DOWN = "\x1b[B"
UP = "\x1b[A"
RIGHT = "\x1b[C"


def next_dialog(fleetview, after=None):
    def look():
        dialog = fleetview.panes().get("api", {}).get("dialog")
        return dialog if dialog and dialog != after else None

    return wait_for(look)


def pushing():
    return [row.replace("rm -rf build", "git push --force") for row in asking("❯ go")]


def react(monkeypatch, pane, *screens):
    """Each key brings up the next screen. Returns the list of keys, which grows."""
    pressed = []

    def press(_keyboard, key):
        pane.show(screens[min(len(pressed), len(screens) - 1)])
        pressed.append(key)

    monkeypatch.setattr(Keyboard, "press", press)
    return pressed


@pytest.mark.parametrize("agent", ["claude", "codex"])
@pytest.mark.parametrize(
    ("choice", "label", "outcome"),
    [("yes", "Yes", "completed"), ("no", "No", "interrupted"), ("2", "Yes, and don't", "completed")],
)
def test_a_choice_is_made(sim, fleetview, agent, choice, label, outcome):
    sim.start(agent, "api", args=["#permission"])
    dialog = next_dialog(fleetview)
    assert "rm -rf build" in dialog["question"]
    answered = fleetview.json("answer", "api", choice)
    assert (answered["name"], answered["dialog"], answered["choice"][: len(label)]) == ("api", dialog, label)
    assert fleetview.until("api", state="idle", outcome=outcome)["dialog"] is None


def test_yes_moves_a_cursor_that_someone_left_elsewhere(sim, tmux, fleetview):
    pane = sim.start("claude", "api", args=["#permission"])
    dialog = next_dialog(fleetview)
    sim.press(pane, UP)
    tmux("resize-window", "-t", pane, "-x", 40, "-y", 30)
    tmux.wait_to_show(pane, "❯ 4. No")
    assert fleetview("answer", "api", "yes", "--dialog", dialog["id"]).exit_code == 0
    fleetview.until("api", outcome="completed")


@pytest.mark.parametrize("tag", ["#two-permissions", "#same-permission-twice"])
def test_of_several_answers_to_one_dialog_none_reaches_the_next(sim, fleetview, tag):
    sim.start("claude", "api", args=[tag])
    first = next_dialog(fleetview)
    answers = [fleetview.start("answer", "api", "yes", "--dialog", first["id"]) for _ in range(3)]
    assert sorted(answer.wait() for answer in answers) == [0, 1, 1]
    second = next_dialog(fleetview, after=first)
    assert fleetview("answer", "api", "yes", "--dialog", first["id"]).exit_code == 1
    assert fleetview("answer", "api", "no", "--dialog", second["id"]).exit_code == 0
    fleetview.until("api", outcome="interrupted")


def test_two_panes_never_share_an_id(tmux, fleetview):
    for name in ("api", "web"):
        Scripted(tmux, name, asking("❯ go"))
    assert len({pane["dialog"]["id"] for pane in fleetview.panes().values()}) == 2


@pytest.mark.parametrize(
    ("rows", "choice", "code", "words"),
    [(at_rest(), "yes", 1, "shows no dialog"), (asking("❯ go"), "3", 2, "The choices: 1. Yes; 2. No")],
)
def test_a_refusal_types_nothing(tmux, fleetview, rows, choice, code, words):
    api = Scripted(tmux, "api", rows)
    refusal = fleetview("answer", "api", choice)
    assert (refusal.exit_code, words in refusal.stderr, api.typed) == (code, True, b"")


@pytest.mark.parametrize("change", ["command", "call"])
def test_a_view_that_is_behind_answers_nothing(tmux, change):
    api = Scripted(tmux, "api", asking("❯ go"))
    api.write(prompt("go"), tool_step("Cleaning.", "rm -rf build"))
    with one_server_of(tmux) as fleet:
        assert fleet.poll().panes[0].dialog
        if change == "call":
            api.write(tool_step("Once more.", "rm -rf build"))
        else:
            api.show(pushing())
        with pytest.raises(FleetviewError, match="no longer shows"):
            fleet.answer(Ref("api"), "yes")
    assert api.typed == b""


@pytest.mark.parametrize("then", [at_rest(), [row.replace("❯ 1", "  1").replace("  2.", "❯ 2.") for row in pushing()]])
def test_enter_is_held_back_when_the_screen_changes_after_an_arrow(tmux, fleetview, monkeypatch, then):
    monkeypatch.setattr(dialog_keys, "_PATIENCE", 0.2)
    pressed = react(monkeypatch, Scripted(tmux, "api", asking("❯ go")), then)
    refusal = fleetview("answer", "api", "no")
    assert (refusal.exit_code, pressed) == (1, [DOWN])


def test_a_dialog_that_stays_is_a_failure_and_gets_no_second_key(tmux, fleetview, monkeypatch):
    monkeypatch.setattr(dialog_keys, "_PATIENCE", 0.2)
    api = Scripted(tmux, "api", asking("❯ go"))
    failure = fleetview("answer", "api", "yes")
    assert (failure.exit_code, "still shows the dialog" in failure.stderr) == (1, True)
    assert wait_for(lambda: api.typed) == b"\r"


def test_a_question_on_one_row_gets_a_letter_and_enter(tmux, fleetview):
    program = "print('got', input('Remove build? [y/N] ')); input()"
    pane = tmux.spawn(sys.executable, "-c", program, name="api")
    tmux("set", "-p", "-t", pane, "@fleetview-agent", "generic")
    next_dialog(fleetview)
    assert fleetview("answer", "api", "yes").exit_code == 0
    tmux.wait_to_show(pane, "got y")


def test_each_dialog_is_notified_with_its_id(sim, fleetview, home):
    told = home / "told"
    command = json.dumps(["sh", "-c", 'cat >> "$0"', str(told)])
    fleetview.configure(f"[notifications]\ncommand = {command}\ndebounce = 0\n")
    pane = sim.start("claude", "api")
    watch = fleetview.watch()
    wait_for(lambda: watch.events)
    sim.say(pane, "#same-permission-twice")
    for count in (1, 2):
        wait_for(lambda count=count: told.exists() and told.read_text().count("\n") == count)
        dialog = json.loads(told.read_text().splitlines()[-1])["pane"]["dialog"]
        assert fleetview("answer", "api", "yes", "--dialog", dialog["id"]).exit_code == 0
    fleetview.until("api", outcome="completed")


def menu(above, question, labels, cursor):
    rows = [f"  {'❯' if index == cursor else ' '} {index + 1}. {label}" for index, label in enumerate(labels)]
    return [*above, "", RULE, f"  {question}", "", *rows, "", "  Enter to confirm · Esc to cancel"]


LIMITED = ["❯ go", f"  ⎿  {LIMIT}"]
RESUME = ["Resume from summary (recommended)", "Resume full session as-is", "Don't ask me again"]
LIMIT_MENU = ["Switch to extra usage", "Stop and wait for limit to reset", "Upgrade your plan"]


@pytest.mark.parametrize("action", [keep_whole_conversation, close_limit_menu])
@pytest.mark.parametrize(
    ("above", "question", "labels", "meant_for"),
    [
        ([], "This session is 2d old and 157.9k tokens.", RESUME, keep_whole_conversation),
        (LIMITED, "What do you want to do?", LIMIT_MENU, close_limit_menu),
        (LIMITED, "Trust this folder?", ["Yes", "No, exit"], None),
        (["❯ go"], "Which?", [*RESUME, "Stop", "Type something."], None),
    ],
)
def test_recovery_answers_only_its_own_dialogs(tmux, monkeypatch, action, above, question, labels, meant_for):
    api = Scripted(tmux, "api", menu(above, question, labels, 0))
    pressed = react(monkeypatch, api, menu(above, question, labels, 1), at_rest())
    with monitor_of(tmux) as monitor:
        [pane] = monitor.refresh().panes
        pane_input = PaneInput(monitor.context, monitor.checkpoint(pane).run, pane.name)
        was_answered = action(pane_input, pane_input.parse_now())
    assert (was_answered, pressed) == ((True, [DOWN, "\r"]) if action is meant_for else (False, []))


def test_the_cursor_passes_over_a_choice_that_hides_the_question(tmux, fleetview, monkeypatch):
    def permission(body, cursor):
        labels = ["Allow once", "Always allow", "Reject"]
        labels[cursor] = f"\x1b[7m{labels[cursor]}\x1b[0m"
        rows = [
            "",
            "  △ Permission required",
            "",
            f"  {body}",
            "",
            f"   {'   '.join(labels)}   ⇆ select  enter confirm",
            "",
        ]
        return [f"  ┃{row}" for row in rows]

    api = Scripted(tmux, "api", permission("$ rm -r build", 0), agent="opencode", bound=False)
    screens = permission("This will always allow rm *", 1), permission("$ rm -r build", 2), [""]
    pressed = react(monkeypatch, api, *screens)
    assert (fleetview("answer", "api", "no").exit_code, pressed) == (0, [RIGHT, RIGHT, "\r"])
