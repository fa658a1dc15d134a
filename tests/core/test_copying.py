"""The quick `replace` does what the standard one does."""

import dataclasses

import pytest

from fleetview.core.model.copying import replace
from fleetview.core.model.enums import State
from fleetview.core.model.turn import Turn, TurnProgress
from fleetview.core.model.view import Pane


@pytest.mark.parametrize(
    "original", [Turn("t1", "%1", "api", "claude", 1.0), TurnProgress(), Pane("%1", "api", "", "claude", State.IDLE)]
)
def test_it_changes_the_named_field_and_no_other(original):
    for field in dataclasses.fields(original):
        change = {field.name: "changed"}
        expected = dataclasses.replace(original, **change)
        assert dataclasses.astuple(replace(original, **change)) == dataclasses.astuple(expected)
