"""Keeping actions from stale agents. Each check tells the operator what it refuses, and returns whether to go on."""

from collections.abc import Sequence

from fleetview.core.model.view import Pane
from fleetview.ui.format.phrases import name_panes
from fleetview.ui.format.sources import unreachable
from fleetview.ui.roster import is_stale
from fleetview.ui.state import PanelId, UiState


def reaches(state: UiState, panes: Sequence[Pane]) -> bool:
    """An action goes on if any of them is left."""
    stale = [pane for pane in panes if is_stale(pane)]
    if not stale:
        return True
    if len(stale) < len(panes):
        state.warn(f"Leaving out {name_panes(stale)}: {unreachable(stale)}")
        return True
    state.refuse(f"Nothing can be done with {name_panes(stale)}: {unreachable(stale)}. {hosts_hint(state)}")
    return False


def reaches_selected(state: UiState) -> bool:
    return reaches(state, [state.pane] if state.pane else [])


def reaches_targets(state: UiState) -> bool:
    return reaches(state, state.chosen)


def reaches_credentials(state: UiState) -> bool:
    """In their own panel, no agent is involved."""
    return state.focus is PanelId.CREDENTIALS or reaches_targets(state)


def hosts_hint(state: UiState) -> str:
    return f"{state.keymap.label('hosts')} shows why"
