"""Exactly which keys reach a real pane, and when none do."""

from contextlib import ExitStack

import pytest
from msgspec.structs import replace

from fleetview.core.model.enums import Activity
from fleetview.core.model.errors import FleetviewError, TimedOutError, TmuxError, UsageError
from fleetview.core.model.ids import Ref
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.nudge import NUDGE
from fleetview.engine.fleet import LONGEST_PROMPT, SendRequest
from fleetview.engine.orders.input import PaneInput
from fleetview.engine.orders.send import as_prompt, send
from fleetview.engine.resolve import find_pane
from fleetview.host.keyboard import Keyboard
from tests.support.engine import monitor_of
from tests.support.scripted import Scripted, answer, asking, at_rest, at_work, prompt
from tests.support.waiting import wait_for

ENTER = b"\r"
ESCAPE = b"\x1b"
END_MARK = "<end>"
SHORTLY = 0.2


def pasted(text):
    return b"\x1b[200~" + text.encode() + b"\x1b[201~"


def all_typed(pane):
    """A mark is typed behind it, so that no key can still be on its way."""
    pane.tmux("send-keys", "-t", pane.id, "-l", END_MARK)
    mark = END_MARK.encode()
    wait_for(lambda: pane.typed.endswith(mark))
    return pane.typed.replace(mark, b"")


@pytest.fixture
def monitor(tmux):
    with monitor_of(tmux) as opened:
        yield opened


@pytest.fixture
def on_enter(monkeypatch):
    """Lets the test play the agent, right after Enter has really been pressed."""
    press = Keyboard.press

    def register(react):
        def press_and_react(keyboard, keys):
            press(keyboard, keys)
            if keys == "\r":
                react()

        monkeypatch.setattr(Keyboard, "press", press_and_react)

    return register


def deliver(monitor, text="fix it", pane="api", timeout=20, **options):
    monitor.refresh()
    request = SendRequest(text, Ref(pane) if pane else None, timeout=timeout, **options)
    return send(monitor, request).turns


def input_of(monitor, name="api"):
    monitor.refresh()
    return PaneInput(monitor.context, monitor.checkpoint(find_pane(monitor, name)).run, name)


def stored_turns(monitor):
    return monitor.ledgers.current.turns.of_server(monitor.context.socket)


def working_pane(tmux, name="api", **options):
    pane = Scripted(tmux, name, at_work("❯ go"), **options)
    if options.get("bound", True):
        pane.write(prompt("go"))
    return pane


# The prompt


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\n\n X one\r\ntwo\rthree\tX \n", " X one\ntwo\nthree\tX "),
        ("X\x00\x1b\x7f\x9b\udcffX", "X␀␛␡��X"),
    ],
)
def test_a_prompt_keeps_its_words_and_loses_whatever_could_act_as_a_key(text, expected):
    assert as_prompt(text) == expected


def test_a_prompt_may_be_as_long_as_the_limit():
    assert len(as_prompt("x" * LONGEST_PROMPT)) == LONGEST_PROMPT


# A new turn


def test_a_turn_is_in_the_ledger_with_all_its_facts_before_enter_is_pressed(tmux, monitor, on_enter):
    api = Scripted(tmux, "api")
    api.write(prompt("earlier"), answer("Done."))
    at_enter = []

    def take_it():
        at_enter.append(stored_turns(monitor)[-1])
        api.write(prompt("fix it"))

    on_enter(take_it)
    [turn] = deliver(monitor)
    [recorded] = at_enter
    pane = find_pane(monitor, "api")
    assert all_typed(api) == pasted("fix it") + ENTER
    assert (turn.id, turn.phase, recorded.phase, recorded.prompt) == (recorded.id, "running", "sent", "fix it")
    assert (recorded.pane, recorded.name, recorded.agent, recorded.credential) == (api.id, "api", "claude", "team-a")
    assert (recorded.model, recorded.cwd, recorded.transcript) == ("claude-opus-5-6", pane.cwd, str(api.transcript))


def test_a_paste_that_tmux_refuses_fails_its_turn_and_no_other_pane_is_tried(tmux, monitor):
    panes = [Scripted(tmux, "one"), Scripted(tmux, "two")]
    for pane in panes:
        tmux("select-pane", "-d", "-t", pane.id)
    with pytest.raises(TmuxError, match="input turned off"):
        deliver(monitor, pane=None)
    assert [(turn.outcome, turn.diagnostics) for turn in stored_turns(monitor)] == [
        ("backend_error", ("PROMPT_NOT_TAKEN",))
    ]


def test_nothing_is_typed_while_another_sender_has_the_pane_and_other_panes_stay_free(tmux, monitor):
    api = Scripted(tmux, "api")
    Scripted(tmux, "web")
    with input_of(monitor).exclusively(), input_of(monitor, "web").exclusively() as has_other_pane:
        with pytest.raises(TimedOutError, match=r"^api stayed busy until the timeout, so nothing was sent$"):
            deliver(monitor, timeout=SHORTLY)
        assert has_other_pane
    assert (all_typed(api), stored_turns(monitor)) == (b"", [])


@pytest.mark.parametrize("steer", [False, True])
def test_nothing_is_typed_into_work_that_began_after_the_last_pass(tmux, monitor, steer):
    api = Scripted(tmux, "api")
    monitor.refresh()
    api.show(at_work("❯ go"))
    with pytest.raises(TimedOutError):
        send(monitor, SendRequest("fix it", Ref("api"), steer=steer, timeout=0))
    assert all_typed(api) == b""


def test_nothing_is_typed_into_an_open_turn_whose_screen_looks_idle(tmux, monitor):
    api = Scripted(tmux, "api")
    api.write(prompt("go"))
    with pytest.raises(TimedOutError):
        deliver(monitor, timeout=SHORTLY)
    assert all_typed(api) == b""


def test_an_unknown_screen_is_waited_for_at_first_and_then_refused(tmux, monitor, monkeypatch):
    api = Scripted(tmux, "api", ["Loading"])
    with pytest.raises(TimedOutError):
        deliver(monitor, timeout=SHORTLY)
    monkeypatch.setattr("fleetview.engine.orders.delivery._STARTING", 0)
    with pytest.raises(FleetviewError, match=r"^api shows no input box that fleetview recognises$"):
        deliver(monitor, timeout=SHORTLY)
    assert all_typed(api) == b""


def test_a_prompt_is_not_handed_to_the_next_agent_in_its_pane(tmux, monitor, monkeypatch):
    api = working_pane(tmux)
    advance = monitor.advance

    def advance_after_the_pane_has_gone(deadline):
        if api.id in tmux("list-panes", "-a", "-F", "#{pane_id}").split():
            tmux("kill-pane", "-t", api.id)
        return advance(deadline)

    Scripted(tmux, "web")
    monkeypatch.setattr(monitor, "advance", advance_after_the_pane_has_gone)
    # A pass may see the process end before it sees that the pane has closed.
    with pytest.raises(FleetviewError, match=r"the agent in api has gone, so nothing was sent|api is dead"):
        deliver(monitor)


@pytest.mark.parametrize(
    ("bound", "options"), [(False, {}), (True, {"steer": True}), (True, {"text": "/clear", "allow_command": True})]
)
def test_a_step_budget_is_refused_where_steps_cannot_be_counted(tmux, monitor, bound, options):
    api = Scripted(tmux, "api", bound=bound)
    with pytest.raises(UsageError, match="a step budget needs a turn of its own"):
        deliver(monitor, max_steps=3, wait=True, timeout=SHORTLY, **options)
    assert all_typed(api) == b""


# Choosing a pane


def test_a_pane_that_refuses_is_passed_over_for_one_that_fits_every_word(tmux, monitor, on_enter):
    others = [
        Scripted(tmux, "web-drafting", at_rest(draft="half a thought")),
        Scripted(tmux, "api"),
        Scripted(tmux, "web-elsewhere", credential="team-b"),
    ]
    web = Scripted(tmux, "web")
    on_enter(lambda: web.write(prompt("fix it")))
    [turn] = deliver(monitor, pane=None, filter="WEB team-a", agent="claude")
    assert (turn.name, [all_typed(pane) for pane in others]) == ("web", [b""] * 3)


def test_a_generic_program_gets_a_prompt_only_when_it_is_asked_for(tmux, monitor):
    program = Scripted(tmux, "api", ["> "], bound=False, agent="generic")
    with pytest.raises(FleetviewError, match=r"^no living agent matches$"):
        deliver(monitor, pane=None, timeout=SHORTLY)
    assert all_typed(program) == b""


# Steering and commands


def test_a_steering_prompt_is_typed_once_for_its_key_even_if_it_is_never_taken_up(tmux, monitor):
    api = working_pane(tmux)
    with pytest.raises(TimedOutError, match="api has not taken up the steering prompt yet"):
        deliver(monitor, steer=True, key="once", timeout=SHORTLY)
    [running] = deliver(monitor, steer=True, key="once", timeout=SHORTLY)
    assert (running.prompt, all_typed(api)) == ("go", pasted("fix it") + ENTER)


def test_a_steering_prompt_that_comes_too_late_returns_the_turn_that_it_opens(tmux, monitor, on_enter):
    api = working_pane(tmux)
    on_enter(lambda: api.write(answer("Done."), prompt("fix it")))
    for _ in range(2):
        [turn] = deliver(monitor, steer=True, key="once")
        assert turn.prompt == "fix it"
    assert all_typed(api) == pasted("fix it") + ENTER


def test_a_steering_prompt_does_not_return_someone_elses_next_turn(tmux, monitor, on_enter):
    api = working_pane(tmux)
    on_enter(lambda: api.write(answer("Done."), prompt("something else")))
    with pytest.raises(TimedOutError):
        deliver(monitor, steer=True, timeout=1)


def test_with_no_transcript_a_steering_prompt_returns_the_running_turn(tmux, monitor):
    working_pane(tmux, bound=False)
    [turn] = deliver(monitor, steer=True)
    assert turn.prompt == "go"


def test_a_command_that_starts_no_turn_is_typed_once_for_its_key(tmux, monitor, monkeypatch):
    monkeypatch.setattr("fleetview.engine.orders.delivery.COMMAND_WAIT", SHORTLY)
    api = Scripted(tmux, "api")
    api.write(prompt("earlier"), answer("Done."))
    for _ in range(2):
        assert deliver(monitor, "/clear", allow_command=True, key="once") == ()
    with pytest.raises(FleetviewError, match=r"^this key was used for a command that started no turn"):
        deliver(monitor, key="once")
    assert all_typed(api) == pasted("/clear") + ENTER


def test_a_command_returns_the_turn_that_it_starts(tmux, monitor, on_enter):
    api = Scripted(tmux, "api")
    on_enter(lambda: api.write(prompt("Review the branch")))
    [turn] = deliver(monitor, "/review", allow_command=True)
    assert turn.prompt == "Review the branch"


# Single keys


@pytest.mark.parametrize(("is_command", "expected"), [(True, ENTER), (False, b"")])
def test_enter_goes_to_a_menu_only_after_a_command(tmux, monitor, monkeypatch, is_command, expected):
    api = Scripted(tmux, "api")
    pane_input = input_of(monitor)
    monkeypatch.setattr(pane_input, "parse", lambda found, **options: ParsedScreen(Activity.DIALOG))
    with ExitStack() as expecting:
        if not is_command:
            expecting.enter_context(pytest.raises(FleetviewError, match="opened a dialog"))
        pane_input.submit(is_command)
    assert all_typed(api) == expected


@pytest.mark.parametrize(
    ("rows", "has_open_turn", "expected"),
    [
        (at_work("❯ go"), False, ESCAPE + b"x"),
        (asking("❯ go"), False, ESCAPE),
        (["Loading"], True, ESCAPE + b"x"),
        (["Loading"], False, b""),
        (at_rest(), True, b""),
    ],
)
def test_an_interrupt_presses_its_keys_only_where_they_stop_something(tmux, monitor, rows, has_open_turn, expected):
    api = Scripted(tmux, "api", rows)
    pane_input = input_of(monitor)
    pane_input.spec = replace(pane_input.spec, interrupt=("\x1b", "x"))
    assert (pane_input.interrupt(has_open_turn), all_typed(api)) == (bool(expected), expected)


@pytest.mark.parametrize(
    ("rows", "steerable", "expected"),
    [(at_work("❯ go"), True, pasted(NUDGE) + ENTER), (at_work("❯ go"), False, b""), (at_rest(), True, b"")],
)
def test_a_nudge_goes_only_into_work_that_it_can_steer(tmux, monitor, rows, steerable, expected):
    api = Scripted(tmux, "api", rows)
    pane_input = input_of(monitor)
    pane_input.spec = replace(pane_input.spec, steerable=steerable)
    pane_input.nudge()
    assert all_typed(api) == expected


def test_a_nudge_never_answers_a_dialog(tmux, monitor):
    api = Scripted(tmux, "api", asking("❯ go"))
    with pytest.raises(FleetviewError, match=r"^api shows a dialog: Do you want to proceed"):
        input_of(monitor).nudge()
    assert all_typed(api) == b""


def test_only_a_nudge_is_cleared_from_the_input_box_and_all_of_its_rows_are(tmux, monitor):
    api = Scripted(tmux, "api")
    pane_input = input_of(monitor)
    assert not pane_input.take_back_nudge(ParsedScreen(draft="half a thought"))
    assert pane_input.take_back_nudge(ParsedScreen(draft=NUDGE))
    assert all_typed(api) == b"\x15" * 4


@pytest.mark.parametrize(
    ("draft", "expected"),
    [
        ("fix the parser", ENTER),
        ("[Pasted text #1 +40 lines]", ENTER),
        ("fix the ********", ENTER),
        ("delete every branch except", b""),
        ("fix the parser, and then delete", b""),
        ("[Image #1] delete this", b""),
        ("f", b""),
    ],
)
def test_a_second_enter_goes_to_the_prompt_and_never_to_someone_elses_draft(tmux, monitor, draft, expected):
    api = Scripted(tmux, "api")
    pane_input = input_of(monitor)
    pane_input.paste("fix the parser")
    api.show(at_rest(draft=draft))
    wait_for(lambda: pane_input.parse_now().draft == draft)
    pane_input.submit_again()
    assert all_typed(api) == pasted("fix the parser") + expected


def test_a_secret_of_the_agent_is_masked_in_the_prompt_that_is_stored(tmux, monitor, on_enter):
    key = "Q7wErTy9uIoP3aSdFg5hJkLzXcVb8nM2"
    api = Scripted(tmux, "api", env={"DEPLOY_TOKEN": key})
    at_enter = []

    def take():
        at_enter.extend(turn.prompt for turn in stored_turns(monitor))
        api.write(prompt(f"use {key}"))

    on_enter(take)
    deliver(monitor, f"use {key}")
    assert at_enter == [f"use {'*' * len(key)}"]
