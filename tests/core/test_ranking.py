"""Which credential or pane gets the next piece of work."""

import pytest
from msgspec.structs import replace

from fleetview.core.credentials.ranking import Load, best_panes_first, is_free, least_loaded
from fleetview.core.model.credential import CredentialState
from fleetview.core.model.enums import State
from fleetview.core.model.view import Pane, Quarantine

NOW = 1000.0
A = CredentialState("a")
B = CredentialState("b")


def pane(name, credential, state=State.IDLE, **fields):
    return Pane(name, name, "", "claude", state, credential=credential, **fields)


def load_of(**states):
    load = Load()
    for credential, its_states in states.items():
        for state in its_states:
            load.count(credential, State(state))
    return load


@pytest.mark.parametrize(
    ("on_a", "on_b", "chosen"),
    [
        ([], [], "a"),
        (["idle", "idle"], ["idle"], "b"),
        (["working"], ["idle", "idle"], "b"),
        (["working"], ["idle", "idle", "idle"], "a"),
        (["stalled", "needs_input"], ["idle", "idle", "idle"], "b"),
        (["working", "working"], ["idle"] * 5, "a"),
    ],
)
def test_an_agent_counts_once_and_twice_while_it_works(on_a, on_b, chosen):
    assert least_loaded([B, A], load_of(a=on_a, b=on_b), None, NOW).name == chosen


def test_any_credential_goes_before_a_suspect_one():
    assert least_loaded([replace(A, suspect="429"), B], load_of(b=["working"]), None, NOW) == B


@pytest.mark.parametrize(("model", "chosen"), [(None, "b"), ("sonnet", "a")])
def test_a_credential_with_a_quarantined_model_goes_last_unless_another_model_is_asked_for(model, chosen):
    limited = replace(A, quarantines=(Quarantine("watcher", "limit", 0, model="opus"),))
    assert least_loaded([limited, B], load_of(b=["working"]), model, NOW).name == chosen


def test_a_pane_is_free_between_turns_unless_it_will_continue_by_itself():
    assert {state for state in State if is_free(pane("p", "a", state))} == {"idle", "error", "exhausted"}
    assert not is_free(pane("p", "a", State.EXHAUSTED, resumes_at=NOW))


def test_panes_go_by_suspicion_then_by_their_credentials_load_then_by_their_wait():
    free = [pane("suspect", "c"), pane("busy", "a"), pane("recent", "b", since=2), pane("longest", "b", since=1)]
    fleet = [*free, pane("at work", "a", State.WORKING)]
    credentials = {"a": A, "b": B, "c": CredentialState("c", suspect="429")}
    ranked = best_panes_first(free, fleet, credentials, NOW)
    assert [each.name for each in ranked] == ["longest", "recent", "busy", "suspect"]
