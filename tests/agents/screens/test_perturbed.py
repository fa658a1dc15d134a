"""Every saved screen, changed as another set-up would change it. The verdict stays, or becomes unknown."""

import random

import pytest

from fleetview.agents.rulebooks import load_rulebook
from fleetview.core.screen.reader import read_screen, screen_parts
from tests.agents.screens.cases import AGENTS, CASES
from tests.agents.screens.perturbations import PERTURBATIONS, survey

SEEDS = 6


def verdict(reading):
    if reading.fault and (reading.fault.cause == "spent" or reading.activity != "busy"):
        return "exhausted" if reading.fault.cause == "spent" else "error"
    return reading.activity.value


def changed_verdicts(agent, perturb):
    """Also how many screens were changed, and how many of those became unknown."""
    rulebook = load_rulebook(agent)
    wrong, tried, lost = [], 0, 0
    for case in (case for case in CASES if case.agent == agent):
        before = verdict(read_screen(case.screen, rulebook))
        parts = screen_parts(case.screen, rulebook)
        for seed in range(SEEDS):
            screen = perturb(case.screen, parts, random.Random(f"{case.name} {seed}"))
            after = verdict(read_screen(screen, rulebook))
            tried += screen.rows != case.screen.rows
            lost += after == "unknown" != before
            if after not in (before, "unknown"):
                wrong.append(f"{case.name} went from {before} to {after}:\n" + "\n".join(screen.rows))
    return wrong, tried, lost


@pytest.mark.parametrize("perturb", PERTURBATIONS, ids=lambda perturb: perturb.__name__)
def test_a_changed_screen_never_gets_another_verdict(perturb):
    # A generic program has no frame, so any row that is put in is its output.
    results = [changed_verdicts(agent, perturb) for agent in AGENTS if agent != "generic"]
    assert [screen for wrong, _, _ in results for screen in wrong] == []
    tried = sum(tried for _, tried, _ in results)
    assert tried > 50
    assert sum(lost for _, _, lost in results) < tried / 100


def test_a_survey_changes_no_verdict():
    wrong, tried, lost = changed_verdicts("claude", survey)
    assert (wrong, lost) == ([], 0)
    assert tried > 50
