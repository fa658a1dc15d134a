"""The recovery policy's decisions, one at a time."""

import pytest
from msgspec.structs import replace

from fleetview.core.credentials.names import Credentials
from fleetview.core.model.credential import CredentialState
from fleetview.core.model.enums import Cause, Outcome, State
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.launch import Launch
from fleetview.core.model.order import RECOVERY, Order, OrderKind, OrderState, Stage
from fleetview.core.model.recovery import Destination, Recovery
from fleetview.core.model.turn import PROMPT_NOT_TAKEN, Turn
from fleetview.core.model.values import Fault
from fleetview.core.model.view import WATCHER, Pane, Quarantine
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.core.orders.lifecycle import at_stage, ended
from fleetview.core.recovery.case import Case
from fleetview.core.recovery.policy import Declined, decide, has_failed_to_move
from fleetview.core.recovery.revision import Revision, revise
from fleetview.core.recovery.stagger import why_wait
from fleetview.core.recovery.stops import Stop, stop_of

NOW = 100_000.0
HOUR = 3600.0
ALL = Recovery(resume=True, retry=True, restart=True, failover=True, restore=True)
RESUME = Recovery(resume=True)
WORKER = Worker("api", "claude", "w1", pane="%1", credential="a", session_id="s", launch=Launch(("claude",)))
WORKER = replace(WORKER, latest_turn="t1", unfinished=True)
TURN = Turn("t1", "%1", "api", "claude", NOW - 5, "migrate", "key", "a", settled_at=NOW, transcript="/t")


def failed(cause, text, **fields):
    outcome = Outcome.BACKEND_EXHAUSTED if cause is Cause.SPENT else Outcome.BACKEND_ERROR
    return replace(TURN, outcome=outcome, fault=Fault(cause, text, fields.pop("reset_at", None)), **fields)


def accounts(spent_until=None, is_guess=False, **changes):
    quarantines = (Quarantine(WATCHER, "limit", NOW, spent_until, is_guess),) if spent_until else ()
    states = {"a": CredentialState("a", quarantines=quarantines), "b": CredentialState("b")}
    return Credentials({name: replace(state, **changes.get(name, {})) for name, state in states.items()}, {})


def limited(reset_in=2 * HOUR, **fields):
    turn = failed(Cause.SPENT, "limit", reset_at=NOW + reset_in)
    case = Case(WORKER, accounts(NOW + reset_in), turn, destinations=(Destination("a"), Destination("b")))
    return replace(case, **fields)


def crashed(**fields):
    worker = replace(WORKER, state=WorkerState.LOST, ended_at=NOW, **fields)
    return Case(worker, accounts(), replace(TURN, outcome=Outcome.WORKER_EXITED))


def ran(order, turn_id="t2"):
    return replace(order, state=OrderState.DONE, started_at=NOW, ended_at=NOW, turn=turn_id)


def after(case, order, turn):
    """The case once this order has opened that turn."""
    turn = replace(turn, id=f"t{int(case.turn.id[1:]) + 1}", continues=case.turn.id)
    worker = replace(case.worker, latest_turn=turn.id, credential=order.credential)
    return replace(case, worker=worker, turn=turn, earlier=(*case.earlier, ran(order, turn.id)))


@pytest.mark.parametrize("switch", ["resume", "retry", "restart", "failover", "restore"])
def test_each_switch_attends_to_its_own_kind_of_stop_and_to_no_other(switch):
    cases = {
        "limit": limited(),
        "overload": Case(WORKER, accounts(), failed(Cause.OTHER, "API Error: 529 Overloaded")),
        "death": crashed(),
        "reboot": replace(crashed(pane=None, went_with_server=True), has_rebooted=True),
    }
    attended = [
        name for name, case in cases.items() if isinstance(decide(case, Recovery(**{switch: True}), NOW), Order)
    ]
    expected = {"resume": "limit", "retry": "overload", "restart": "death", "failover": "limit", "restore": "reboot"}
    assert attended == [expected[switch]]


@pytest.mark.parametrize(
    ("cause", "text", "stop"),
    [
        (Cause.OTHER, "API Error: 529 Overloaded. This is a server-side issue", Stop.PASSING),
        (Cause.OTHER, "Selected model is at capacity. Please try a different model.", Stop.PASSING),
        (Cause.OTHER, "stream disconnected before completion", Stop.PASSING),
        (Cause.OTHER, "API Error: Connection closed mid-response.", Stop.PASSING),
        (Cause.OTHER, "503 The model is overloaded", Stop.PASSING),
        (Cause.OTHER, "unexpected status 502 Bad Gateway", Stop.PASSING),
        (Cause.OTHER, "terminated", Stop.PASSING),
        (Cause.OTHER, "the model's response broke off before its end", Stop.PASSING),
        (Cause.OTHER, "Premature close", Stop.PASSING),
        (Cause.OTHER, "the response ended with 'content-filter'", Stop.OTHER),
        (Cause.OTHER, "Model stream ended with finish reason SAFETY", Stop.OTHER),
        (Cause.THROTTLED, "slow down", Stop.PASSING),
        (Cause.DOUBTFUL, "429", Stop.PASSING),
        (Cause.OTHER, "API Error: 400 invalid_request_error: tools.0.connection is not allowed", Stop.OTHER),
        (Cause.OTHER, "The model claude-500 does not exist", Stop.OTHER),
        (Cause.LOGIN, "connection refused the token", Stop.OTHER),
        (Cause.CONTEXT, "prompt is too long", Stop.OTHER),
        (Cause.OTHER, '{"code": "invalid_encrypted_content"}', Stop.FOREIGN_REASONING),
    ],
)
def test_only_an_error_that_passes_is_retried(cause, text, stop):
    assert stop_of(failed(cause, text)) is stop


def test_work_is_continued_a_margin_after_the_reset_or_three_minutes_after_it_for_a_cli_that_goes_on_by_itself():
    reset = NOW + 2 * HOUR
    assert decide(limited(), RESUME, NOW).due_at == reset + 60
    pane = Pane("%1", "api", "api:0.0", "claude", State.EXHAUSTED, resumes_at=reset)
    planned = decide(limited(pane=pane), RESUME, NOW)
    assert planned.due_at == reset + 180
    assert revise(limited(waiting=planned), RESUME, reset + 1) == Revision(), "its notice has vanished"


def test_a_release_brings_the_continuation_forward():
    planned = decide(limited(), RESUME, NOW)
    case = limited(waiting=planned, credentials=accounts(a={"released_at": NOW + 5}))
    assert revise(case, RESUME, NOW + 6).update.due_at <= NOW + 6


@pytest.mark.parametrize(
    "changes",
    [
        {"destinations": (Destination("b", is_in_pool=False),)},
        {"destinations": (Destination("b", objection="its permissions differ"),)},
        {"destinations": (Destination("b", obstacle="it has another copy"),)},
        {"credentials": accounts(NOW + 2 * HOUR, b={"suspect": "its login was refused"})},
        {"credentials": accounts(NOW + 2 * HOUR, b={"quarantines": (Quarantine("me", "billing", NOW),)})},
        {"worker": replace(WORKER, unmovable_session="s")},
        {"worker": replace(WORKER, launch=Launch(("claude",), gaps=("the option --novel",)))},
        {"worker": replace(WORKER, is_declared=True)},
    ],
)
def test_it_waits_for_the_reset_where_it_must_not_move(changes):
    assert (decide(limited(), ALL, NOW).kind, decide(limited(), ALL, NOW).credential) == (OrderKind.RESTART, "b")
    assert (decide(limited(**changes), ALL, NOW).kind) is OrderKind.CONTINUE
    assert isinstance(decide(limited(**changes), Recovery(failover=True), NOW), Declined)


def test_a_reset_that_is_near_is_waited_for():
    assert [decide(limited(reset_in), ALL, NOW).kind for reset_in in (599, 601)] == ["continue", "restart"]


def test_the_continuation_after_a_restart_is_the_same_attempt_and_can_still_be_moved():
    restart = decide(crashed(), replace(ALL, attempts=1), NOW)
    follow_up = replace(restart, kind=OrderKind.CONTINUE, follows_restart=True, is_restore=True)
    back = replace(crashed(), worker=replace(WORKER, is_resumed=True), earlier=(ran(restart, None),), waiting=follow_up)
    assert revise(back, replace(ALL, attempts=1), NOW) == Revision()

    spent = replace(back, credentials=accounts(NOW + 2 * HOUR), destinations=(Destination("b"),))
    move = revise(spent, ALL, NOW).give
    assert (move.credential, revise(replace(spent, waiting=move), ALL, NOW)) == ("b", Revision())


def test_a_conversation_that_its_new_account_cannot_read_goes_back():
    moved = replace(decide(limited(), ALL, NOW), kind=OrderKind.CONTINUE)
    case = after(limited(), moved, failed(Cause.OTHER, "invalid_encrypted_content", credential="b"))
    back = decide(case, ALL, NOW)
    assert (has_failed_to_move(case), back.kind, back.credential) == (True, OrderKind.RESTART, "a")


def test_the_backoff_doubles_and_it_gives_up_unless_the_model_makes_progress():
    overloaded = failed(Cause.OTHER, "overloaded")
    case = Case(WORKER, accounts(), overloaded)
    for attempt in range(1, 6):
        order = decide(case, ALL, NOW)
        assert (order.attempt, 1 <= (order.due_at - NOW) / (30 * 2 ** (attempt - 1)) <= 1.25) == (attempt, True)
        before, case = case, after(case, order, overloaded)
    assert decide(case, ALL, NOW).error == "recovery gave up after 5 attempts"
    assert decide(after(before, order, replace(overloaded, steps=1, tokens=9)), ALL, NOW).attempt == 1


def test_a_guessed_reset_costs_no_attempt_and_its_wait_doubles_for_a_day():
    case = Case(WORKER, accounts(NOW + HOUR, is_guess=True), failed(Cause.SPENT, "no credit"))
    settings = replace(RESUME, margin=0, attempts=1)
    hours = []
    while (order := decide(case, settings, case.turn.settled_at)).state is OrderState.WAITING:
        hours.append((order.due_at - NOW) / HOUR)
        case = after(case, order, failed(Cause.SPENT, "no credit", settled_at=order.due_at))
        case = replace(case, credentials=accounts(order.due_at + HOUR, is_guess=True))
    assert (hours, "24 hours" in order.error) == ([1, 3, 7, 15, 24], True)


@pytest.mark.parametrize(
    ("text", "switches", "hours"),
    [
        ("429 This request would exceed your account's rate limit.", {"resume", "retry"}, [0, 0, 1, 3, 7, 15, 24]),
        ("You have hit your ChatGPT usage limit.", {"resume"}, [1, 3, 7, 15, 24]),
        ("429 This request would exceed your account's rate limit.", {"retry"}, [0, 0]),
        ("429 Too Many Requests", {"resume", "retry"}, [0, 0]),
    ],
)
def test_what_may_be_a_limit_is_waited_out_as_one_when_no_retry_is_left(text, switches, hours):
    case = Case(WORKER, accounts(), failed(Cause.DOUBTFUL, text))
    settings = Recovery(margin=0, attempts=2, **dict.fromkeys(switches, True))
    tried = []
    while (order := decide(case, settings, case.turn.settled_at)).state is OrderState.WAITING:
        tried.append(round((order.due_at - NOW) / HOUR))
        case = after(case, order, failed(Cause.DOUBTFUL, text, settled_at=order.due_at))
    assert tried == hours


def test_a_prompt_that_was_never_recorded_is_sent_again_if_it_is_known_to_the_letter():
    lost = replace(crashed().turn, key=None, sent=True, diagnostics=(PROMPT_NOT_TAKEN,))
    texts = [
        decide(replace(crashed(), turn=turn), ALL, NOW).text
        for turn in (crashed().turn, lost, replace(lost, sent=False), replace(lost, prompt="use ********"))
    ]
    assert texts == [ALL.prompt, "migrate", None, None]


@pytest.mark.parametrize(
    "fields",
    [
        *(
            {"exit_status": status}
            for status in ("signal SIGTERM", "signal SIGINT", "signal SIGHUP", "exit status 143")
        ),
        {"is_headless": True},
        {"is_declared": True},
        {"is_exempt": True},
        {"launch": Launch()},
        {"pane": None},
        {"dismissed_turn": "t1"},
        {"is_closed_by_order": True},
        {"went_with_server": True},
    ],
)
def test_what_is_never_restarted(fields):
    assert decide(crashed(exit_status="signal SIGKILL"), ALL, NOW).kind is OrderKind.RESTART
    assert isinstance(decide(crashed(**fields), ALL, NOW), Declined)


def test_a_server_that_was_killed_stays_dead_through_a_later_reboot():
    case = replace(crashed(pane=None, went_with_server=True, was_left_dead=True), has_rebooted=True)
    assert isinstance(decide(case, ALL, NOW), Declined)


def test_switching_recovery_off_cancels_its_plans_and_no_operators():
    planned = decide(limited(), RESUME, NOW)
    assert revise(limited(waiting=planned), Recovery(), NOW).cancel
    assert revise(limited(waiting=replace(planned, by="me")), Recovery(), NOW) == Revision()


def test_one_tries_first_and_the_others_follow_a_stagger_apart_once_it_is_answered():
    second = Order(OrderKind.CONTINUE, "w2", RECOVERY, NOW, credential="a")
    first = ran(replace(second, worker="w1", name="api"))
    silent = replace(TURN, id="t2")
    answered = replace(silent, steps=1, tokens=9)
    refused = failed(Cause.OTHER, "overloaded", id="t2")
    retry = replace(second, worker="w1", continues="t2", due_at=NOW + 30)

    def waits(turn, seconds, *others):
        return bool(why_wait(second, [first, *others], {"t2": turn}, 8, NOW + seconds))

    assert [waits(silent, 9), waits(silent, 121), waits(answered, 7), waits(answered, 9)] == [True, False, True, False]
    assert [waits(refused, 29, retry), waits(refused, 29)] == [True, False]


@pytest.mark.parametrize("state", OrderState)
def test_an_order_never_goes_back_and_is_cancelled_only_while_it_waits(state):
    order = Order(OrderKind.PROMPT, "w1", "me", NOW, state=state)

    def is_allowed(change, *arguments):
        try:
            return bool(change(order, *arguments, NOW))
        except FleetviewError:
            return False

    assert is_allowed(at_stage, Stage.TYPING) == order.is_live
    assert is_allowed(ended, OrderState.CANCELLED) == (state is OrderState.WAITING)
    assert is_allowed(ended, OrderState.DONE) == (state is OrderState.RUNNING)
    assert not is_allowed(ended, OrderState.WAITING)
