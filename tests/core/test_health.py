import pytest
from msgspec.structs import replace

from fleetview.core.credentials.health import (
    after_clock_step,
    after_turn,
    blocking,
    blocking_pane,
    covers,
    describe,
    expired,
    quarantined,
    released,
    with_identity,
)
from fleetview.core.model.credential import CredentialState
from fleetview.core.model.enums import Cause, Outcome, State
from fleetview.core.model.turn import ForcedBy, Turn
from fleetview.core.model.values import Fault, Meter
from fleetview.core.model.view import Credential, Pane, Quarantine

NOW = 10_000.0
HEALTHY = CredentialState("team-a")


def failed(state, cause=Cause.SPENT, at=NOW - 10, reset_at=NOW + 500, model=None):
    outcome = Outcome.BACKEND_EXHAUSTED if cause is Cause.SPENT else Outcome.BACKEND_ERROR
    fault = Fault(cause, "refused", reset_at, model)
    turn = Turn("t1", "%1", "api", "claude", at - 1, model="claude-opus-5", outcome=outcome, fault=fault, settled_at=at)
    return after_turn(state, turn, NOW, 3600)


def completed(state, started_at, model="claude-opus-5", order=None):
    turn = Turn(
        "t2", "%2", "web", "claude", started_at, model=model, outcome=Outcome.COMPLETED, settled_at=NOW, forced_by=order
    )
    return after_turn(state, turn, NOW, 3600)


@pytest.mark.parametrize(
    ("cause", "is_quarantined", "is_suspect"),
    [
        (Cause.SPENT, True, False),
        (Cause.DOUBTFUL, False, True),
        (Cause.LOGIN, False, True),
        (Cause.THROTTLED, False, False),
        (Cause.CONTEXT, False, False),
        (Cause.OTHER, False, False),
    ],
)
def test_only_a_spent_allowance_quarantines(cause, is_quarantined, is_suspect):
    state = failed(HEALTHY, cause)
    assert (bool(state.in_force(NOW)), bool(state.suspect)) == (is_quarantined, is_suspect)


def test_a_quarantine_ends_at_the_reset():
    state = failed(HEALTHY)
    assert expired(state, NOW + 499).quarantines
    assert expired(state, NOW + 500).quarantines == ()


def test_with_no_reset_it_lasts_an_hour_from_the_notice_until_a_time_is_stated():
    guessed = failed(HEALTHY, reset_at=None)
    assert [(one.until, one.until_is_guess) for one in guessed.quarantines] == [(NOW - 10 + 3600, True)]
    stated = failed(failed(guessed), reset_at=None)
    assert [(one.until, one.until_is_guess) for one in stated.quarantines] == [(NOW + 500, False)]


def test_history_never_quarantines():
    assert not failed(HEALTHY, reset_at=NOW - 1).quarantines
    assert not failed(HEALTHY, at=NOW - 3601, reset_at=None).quarantines
    assert not failed(completed(HEALTHY, NOW - 5)).quarantines
    assert failed(completed(HEALTHY, NOW - 15)).quarantines


def test_a_release_sticks_until_there_is_new_evidence():
    freed = released(failed(HEALTHY), NOW - 5)
    assert not failed(freed).quarantines
    assert failed(freed, at=NOW - 1).quarantines


def test_only_a_turn_that_starts_later_and_really_completes_lifts_the_watchers_quarantine():
    limited = failed(HEALTHY)
    assert completed(limited, NOW - 15).quarantines
    assert completed(limited, NOW - 5, order=ForcedBy("operator", "")).quarantines
    assert not completed(limited, NOW - 5).quarantines


def test_no_turn_lifts_an_operators_quarantine():
    order = Quarantine("operator", "billing", NOW - 100)
    assert completed(failed(quarantined(HEALTHY, order)), NOW - 5).quarantines == (order,)


def test_a_limit_on_one_model_quarantines_that_model_only():
    limited = failed(HEALTHY, model="Opus")
    assert blocking(limited, "claude-opus-5", NOW)
    assert not blocking(limited, "claude-sonnet-5", NOW)
    assert completed(limited, NOW - 5, model="claude-sonnet-5").quarantines
    assert not completed(limited, NOW - 5).quarantines


@pytest.mark.parametrize(
    ("limited", "model", "expected"),
    [
        ("Fable 5", "claude-fable-5-1", True),
        ("claude-opus-5", "opus", True),
        ("gemini-2.5-flash", "gemini-2.5-flash-lite", False),
        ("gpt-5-mini", "gpt-5", False),
        ("Opus", None, False),
        (None, None, True),
    ],
)
def test_a_models_names(limited, model, expected):
    assert covers(limited, model) is expected


def test_a_suspect_is_cleared_by_its_next_good_turn():
    assert completed(failed(HEALTHY, Cause.LOGIN), NOW - 5).suspect is None


def test_a_change_of_account_turns_the_watchers_quarantine_into_suspicion():
    limited = failed(with_identity(HEALTHY, "one", 0))
    assert with_identity(limited, "one", NOW).quarantines
    changed = with_identity(limited, "two", NOW)
    assert (changed.quarantines, bool(changed.suspect)) == ((), True)


def test_an_earlier_reset_never_replaces_a_later_one():
    for resets in ([NOW + 500, NOW + 9000], [NOW + 9000, NOW + 500]):
        state = failed(failed(HEALTHY, reset_at=resets[0]), reset_at=resets[1])
        assert [quarantine.until for quarantine in state.quarantines] == [NOW + 9000]


def test_a_good_turn_or_a_release_that_lies_in_the_future_hides_no_limit():
    assert failed(completed(HEALTHY, NOW + 50)).quarantines
    assert failed(released(HEALTHY, NOW + 50)).quarantines


def pane(**fields):
    return Pane("%1", "api", "", "claude", State.IDLE, **fields)


def test_a_pane_whose_model_is_unknown_is_blocked_by_any_models_quarantine():
    limited = failed(HEALTHY, model="")
    assert [(limit.model, limit.reason) for limit in blocking_pane(limited, pane(), NOW)] == [
        ("claude-opus-5", "refused")
    ]
    assert blocking_pane(limited, pane(model="claude-opus-5"), NOW)
    assert not blocking_pane(limited, pane(model="claude-sonnet-5"), NOW)
    assert not blocking_pane(None, pane(), NOW)


def test_the_operator_sees_a_credentials_own_panes_and_only_what_has_not_run_out():
    meters = (Meter("5h", 99, NOW), Meter("7d", 10, NOW + 1), Meter("credit", 5))
    state = replace(failed(HEALTHY), agent="claude", suspect="429", tokens=7, meters=meters)
    panes = [pane(credential="team-a"), replace(pane(credential="team-b"), id="%2")]
    assert describe(state, panes, NOW) == Credential(
        name="team-a",
        agent="claude",
        quarantines=state.quarantines,
        suspect="429",
        panes=("%1",),
        tokens=7,
        meters=meters[1:],
    )


def test_a_good_turn_on_another_model_does_not_outdate_a_models_limit():
    assert failed(completed(HEALTHY, NOW - 5, model="claude-sonnet-5"), model="Opus").quarantines
    assert not failed(completed(HEALTHY, NOW - 5), model="Opus").quarantines


def test_a_good_turn_that_is_read_late_does_not_replace_a_newer_one():
    assert not failed(completed(completed(HEALTHY, NOW - 5), NOW - 50)).quarantines


def test_a_good_turn_replaces_one_that_lies_in_the_future():
    assert not failed(completed(completed(HEALTHY, NOW + 50), NOW - 5)).quarantines


def test_only_a_turn_that_starts_after_the_latest_failure_lifts_a_shared_quarantine():
    limited = failed(failed(HEALTHY, at=NOW - 30), at=NOW - 10)
    assert completed(limited, NOW - 20).quarantines
    assert completed(limited, NOW - 10).quarantines


def test_a_suspect_stays_one_after_a_turn_that_ended_before_its_failure_and_not_after_a_release():
    suspect = failed(HEALTHY, Cause.LOGIN, at=NOW + 1)
    assert completed(suspect, NOW - 5).suspect == "refused"
    assert released(suspect, NOW).suspect is None


def test_no_limit_of_the_former_account_quarantines_after_a_change_of_account():
    changed = with_identity(failed(with_identity(HEALTHY, "one", 0)), "two", NOW)
    assert (changed.identity, changed.suspect_since, failed(changed).quarantines) == ("two", NOW, ())


def test_setting_the_clock_back_moves_the_evidence_and_not_the_reset():
    state = failed(failed(released(completed(HEALTHY, NOW - 50), NOW - 40)), Cause.LOGIN, at=NOW - 5)
    moved = after_clock_step(state, 100)
    assert [(limit.since, limit.until) for limit in moved.quarantines] == [(NOW - 110, NOW + 500)]
    assert (moved.released_at, moved.suspect_since) == (NOW - 140, NOW - 105)
    assert moved.last_success == {"claude-opus-5": NOW - 150}


def test_a_turns_clock_offset_keeps_it_after_the_turn_before():
    later = Turn("t2", "%1", "api", "claude", NOW - 100, settled_at=NOW - 99, clock_offset=98)
    good = replace(later, outcome=Outcome.COMPLETED)
    lifted = after_turn(failed(failed(HEALTHY), Cause.LOGIN), good, NOW, 3600)
    assert (lifted.quarantines, lifted.suspect) == ((), None)
    limited = replace(later, outcome=Outcome.BACKEND_EXHAUSTED, fault=Fault(Cause.SPENT, ""))
    assert after_turn(completed(HEALTHY, NOW - 5), limited, NOW, 3600).quarantines[0].reason == "usage limit"
