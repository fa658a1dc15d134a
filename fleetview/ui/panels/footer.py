"""The bottom line: the keys that apply at the moment, or the way out of typing."""

from textual.geometry import Region

from fleetview.core.model.enums import State
from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Pane
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.actions.panes import can_interrupt
from fleetview.ui.actions.recovery import is_stopped
from fleetview.ui.actions.table import is_allowed, perform
from fleetview.ui.format.sources import source_label
from fleetview.ui.lines.frame import Tile
from fleetview.ui.lines.styles import PLAIN, TITLE, WARNING, inverse
from fleetview.ui.lines.text import fit, gap, on_background, safe_span, text_of, width_of
from fleetview.ui.navigation import Navigation
from fleetview.ui.roster import has_pane, is_lost, is_stale
from fleetview.ui.sources import is_connecting
from fleetview.ui.state import PanelId, UiState
from fleetview.ui.typed_keys import Typing

_WORDS = {"next": "next in need", "go_to": "go to", "acknowledge": "ack", "explain": "why"}
_ALWAYS_SHOWN = ("help", "quit")


def footer_tile(context: ActionContext, region: Region) -> Tile:
    typing = context.state.typing
    if typing:
        return Tile(region, [_typing_banner(context.state, typing, region.width)])
    hints = _hints_that_fit(context, region.width)
    line = tuple(span for _, hint in hints for span in hint)

    def click(x: int, y: int) -> None:
        for action, hint in hints:
            if action and 0 <= x < width_of(hint):
                perform(context, action)
            x -= width_of(hint)

    return Tile(region, [on_background("surface", fit(line, region.width))], click)


def _typing_banner(state: UiState, typing: Typing, width: int) -> Line:
    name = safe_span(typing.pane.name[:30]).text
    if typing.pane_has_gone:
        destination = f"{name} has gone, and keys go nowhere"
    elif typing.has_been_stale:
        destination = safe_span(f"{source_label(typing.pane.source_id)} was cut off, and keys go nowhere").text
    elif typing.key_has_failed:
        destination = f"a key did not reach {name}, and keys go nowhere"
    else:
        destination = f"every key goes to {name}"
    banner = Span(f" TYPING   {state.keymap.label('stop_typing')} stops   {destination}", PLAIN)
    return (Span(text_of(fit((banner,), width)), inverse(WARNING)),)


def _hints_that_fit(context: ActionContext, width: int) -> list[tuple[str | None, Line]]:
    """Each action with its hint, from left to right. The gap before the last hints has no action."""
    state = context.state
    last_hints = [(action, _hint(context.navigation, action)) for action in _ALWAYS_SHOWN]
    room = width - sum(width_of(hint) for _, hint in last_hints)
    hints: list[tuple[str | None, Line]] = []
    for action in _applicable_actions(context.navigation):
        if not is_allowed(state, action) or not state.keymap.keys[action]:
            continue
        hint = _hint(context.navigation, action)
        hint_width = width_of(hint)
        if hint_width <= room:
            hints.append((action, hint))
            room -= hint_width
    hints.append((None, (gap(max(0, room)),)))
    return [*hints, *last_hints]


def _hint(navigation: Navigation, action: str) -> Line:
    key = navigation.state.keymap.label(action)
    return (gap(), Span(key, TITLE), Span(f" {_word_for(navigation, action)} ", PLAIN))


def _word_for(navigation: Navigation, action: str) -> str:
    in_transcript = navigation.state.focus is PanelId.TRANSCRIPT
    if action == "next" and navigation.is_searching:
        return "next match"
    if action == "filter" and in_transcript:
        return "search"
    if action == "fold":
        is_folded = not navigation.transcript.unfolded if in_transcript else navigation.state.folds_incidents
        return "unfold" if is_folded else "fold"
    return _WORDS.get(action, action)


def _applicable_actions(navigation: Navigation) -> list[str]:
    """The most pressing come first, because a narrow terminal shows only the first few."""
    sources = navigation.state.sources
    actions = _actions_for_cursor(navigation)
    if any(not is_connecting(source) for source in sources.silent.values()):
        actions.insert(1, "hosts")
    elif sources.are_named:
        actions.insert(actions.index("start") if "start" in actions else len(actions), "hosts")
    return actions


def _actions_for_cursor(navigation: Navigation) -> list[str]:
    state = navigation.state
    is_quarantined = any(account.credential.quarantine for account in state.target_accounts)
    if state.focus is PanelId.CREDENTIALS:
        release = ["release"] if is_quarantined else []
        return ["open", *release, "quarantine", "mark", "back", "zoom", "palette"]
    if state.pane is None:
        return ["back", "filter", "history"] if state.filter else ["start", "workers", "history", "digest", "palette"]
    if is_stale(state.pane):
        back = ["back"] if state.marked or state.filter or state.focus is not PanelId.FLEET else []
        return ["next", *back, "filter", "wall", "start", "view", "zoom", "group", "palette"]
    if not has_pane(state.pane):
        return _actions_without_pane(state, state.pane)
    return _actions_for_pane(navigation, state.pane, is_quarantined)


def _actions_without_pane(state: UiState, pane: Pane) -> list[str]:
    candidates = [
        ("next", bool(state.tally.in_need)),
        ("back", bool(state.marked or state.filter) or state.focus is not PanelId.FLEET),
        ("restore", any(worker.went_with_server for worker in state.lost_in_reach)),
        ("restart", is_lost(pane)),
        ("close", is_lost(pane)),
        ("acknowledge", is_lost(pane)),
        ("queue", bool(pane.planned or pane.waiting_prompts)),
    ]
    applicable = [action for action, applies in candidates if applies]
    return [*applicable, "turns", "start", "workers", "filter", "mark", "palette"]


def _actions_for_pane(navigation: Navigation, pane: Pane, is_quarantined: bool) -> list[str]:
    state = navigation.state
    targets = state.targets
    is_blocked = pane.state is State.NEEDS_INPUT
    has_stopped = any(target.state in (State.EXHAUSTED, State.DEAD) for target in targets)
    has_narrowed = navigation.layout.zoomed or bool(state.marked or state.filter)
    candidates = [
        ("next", True),
        ("back", has_narrowed or state.focus is not PanelId.FLEET),
        ("approve", pane.dialog is not None),
        ("deny", pane.dialog is not None),
        ("type", is_blocked),
        ("settle", any(target.state is State.STALLED and target.open_turn for target in targets)),
        ("recover", any(is_stopped(target) and not target.planned for target in targets)),
        ("restart", has_stopped),
        ("queue", bool(pane.planned or pane.waiting_prompts)),
        ("release", is_quarantined),
        ("diff", bool(pane.changes and pane.changes.files)),
        ("close", pane.state is State.DEAD),
        ("explain", True),
        ("acknowledge", any(target.needs_operator for target in targets)),
        ("filter", True),
        ("fold", state.focus is PanelId.TRANSCRIPT or len(state.under_cursor) > 1 or not state.folds_incidents),
        ("copy", bool(pane.turn and pane.turn.answer)),
        ("prompt", not is_blocked and not has_stopped),
        ("interrupt", any(can_interrupt(target) for target in targets)),
        ("wall", True),
        ("type", not is_blocked),
        ("go_to", True),
        ("turns", True),
        ("history", True),
        ("digest", True),
        ("quarantine", not is_quarantined),
    ]
    applicable = [action for action, applies in candidates if applies]
    return [*applicable, "start", "mark", "view", "zoom", "group", "palette"]
