from pathlib import Path

import pytest

from fleetview.core.model.enums import Outcome, State
from fleetview.core.status.badge import BadgeKind, outcome_badge_kind, pane_badge_kind
from fleetview.ui.format.badges import BADGES

KINDS = {(state, outcome): pane_badge_kind(state, outcome) for state in State for outcome in (None, *Outcome)}


@pytest.mark.parametrize(
    ("state", "outcome", "kind"),
    [
        (State.NEEDS_INPUT, Outcome.OPEN, BadgeKind.BLOCKED),
        (State.IDLE, Outcome.COMPLETED, BadgeKind.DONE),
        (State.IDLE, None, BadgeKind.IDLE),
        (State.IDLE, Outcome.INTERRUPTED, BadgeKind.STOPPED),
        (State.IDLE, Outcome.BACKEND_EXHAUSTED, BadgeKind.IDLE),
        (State.ERROR, Outcome.EMPTY_RESULT, BadgeKind.EMPTY),
        (State.ERROR, Outcome.CUT_OFF, BadgeKind.CUT_OFF),
        (State.ERROR, Outcome.COMPLETED, BadgeKind.ERROR),
        (State.UNKNOWN, Outcome.COMPLETED, BadgeKind.UNKNOWN),
        (State.DEAD, Outcome.COMPLETED, BadgeKind.DEAD),
    ],
)
def test_a_panes_badge(state, outcome, kind):
    assert pane_badge_kind(state, outcome) is kind


def test_only_a_completed_turn_is_done_and_only_in_an_idle_pane():
    assert [case for case, kind in KINDS.items() if kind is BadgeKind.DONE] == [(State.IDLE, Outcome.COMPLETED)]
    assert [outcome for outcome in Outcome if outcome_badge_kind(outcome) is BadgeKind.DONE] == [Outcome.COMPLETED]


def test_every_kind_can_occur_and_has_a_look():
    assert set(KINDS.values()) == set(BadgeKind) == set(BADGES)


@pytest.mark.parametrize("kind", BadgeKind)
def test_the_manual_gives_each_badges_states(kind):
    manual = (Path(__file__).parents[2] / "docs/console.md").read_text()
    states = dict.fromkeys(f"`{state}`" for (state, _), found in KINDS.items() if found is kind)
    assert f"| `{BADGES[kind].span().text}` | {' or '.join(states)} |" in manual
