"""Screens that other monitors got wrong. A model rebuilt and labelled each from the report that its index links."""

from pathlib import Path

from fleetview.core.model.observation import Timers
from fleetview.diagnose.explain import Explainer
from fleetview.diagnose.score import score_cases


def test_every_reported_screen_is_judged_rightly():
    results = score_cases(Explainer(Timers()), Path(__file__).parent / "reported")
    assert [result for result in results if result.verdict != "right"] == []
    assert len(results) == 31
