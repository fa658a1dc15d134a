"""The top line: how the fleet stands, and whether this picture of it can be trusted."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from fleetview.core.model.enums import State
from fleetview.core.model.screen import Line, Span
from fleetview.ui.format.orders import PLAN_SIGN, QUEUE_SIGN
from fleetview.ui.format.phrases import count
from fleetview.ui.lines.styles import ACCENT, BAD, GOOD, MUTED, PLAIN, TITLE, WARNING, WORKING, bold, inverse
from fleetview.ui.lines.text import fit, gap, join_spans, on_background, safe_span, spread, width_of
from fleetview.ui.roster import is_lost, will_go_on
from fleetview.ui.state import UiState


class _Part(NamedTuple):
    span: Span
    expendable: int = 0  # The highest is dropped first when the line is too long, and 0 is never dropped.


def status_line(state: UiState, width: int) -> Line:
    counts = list(_counts(state))
    conditions = list(_conditions(state))
    most_expendable = max(part.expendable for part in counts + conditions)
    for limit in range(most_expendable, -1, -1):
        left = _kept(counts, limit)
        right = _kept(conditions, limit)
        if width_of(left) + width_of(right) + 4 <= width:
            break
    return on_background("surface", fit(spread((gap(), *left), (*right, gap()), width), width))


def _kept(parts: list[_Part], limit: int) -> Line:
    return join_spans((part.span for part in parts if part.expendable <= limit), gap(2))


def _counts(state: UiState) -> Iterator[_Part]:
    panes = state.roster
    yield _Part(Span("fleetview", TITLE), 2)
    yield _Part(Span(count(len(panes), "agent"), PLAIN), 1)

    in_need = [pane for pane in panes if pane.needs_operator]
    if in_need:
        verb = "needs" if len(in_need) == 1 else "need"
        yield _Part(Span(f"◆ {len(in_need)} {verb} you", bold(WARNING)))
    elif panes and not state.stale_reason:
        yield _Part(Span("✓ none needs you", GOOD))

    incidents = Counter(pane.incident for pane in in_need if pane.incident)
    shared = [size for size in incidents.values() if size > 1]
    if shared:
        yield _Part(Span(f"({sum(shared)} in {count(len(shared), 'incident')})", WARNING), 5)

    working = [pane for pane in panes if pane.state is State.WORKING]
    if working:
        yield _Part(Span(f"● {len(working)} working", WORKING), 3)

    planned = [pane for pane in panes if will_go_on(pane)]
    if planned:
        yield _Part(Span(f"{PLAN_SIGN} {len(planned)} will go on", WORKING), 4)

    lost = [pane for pane in panes if is_lost(pane)]
    if lost:
        yield _Part(Span(f"† {len(lost)} lost", BAD), 5)

    prompts = sum(pane.waiting_prompts for pane in panes)
    if prompts:
        yield _Part(Span(f"{QUEUE_SIGN} {count(prompts, 'prompt')}", ACCENT), 5)

    unread = [pane for pane in panes if pane.unread]
    if unread:
        yield _Part(Span(f"• {len(unread)} unread", ACCENT), 4)

    quarantined = [credential for credential in state.view.credentials if credential.quarantine]
    if quarantined:
        yield _Part(Span(f"■ {len(quarantined)} quarantined", BAD), 1)


def _conditions(state: UiState) -> Iterator[_Part]:
    view = state.view
    if state.under_way:
        yield _Part(Span(f"{state.under_way} under way", WORKING), 1)
    if view.at:
        watcher = f"pid {view.watcher}" if view.watcher else "this console"
        yield _Part(safe_span(f"tmux: {view.server}", MUTED), 6)
        yield _Part(Span(f"watcher: {watcher}", MUTED), 7)
    if state.simulated:
        yield _Part(Span(" SIMULATED ", inverse(ACCENT)))
    if state.read_only:
        yield _Part(Span(" READ-ONLY ", inverse(WORKING)))
    if view.ledger_trouble:
        yield _Part(Span(" NOT RECORDING ", inverse(BAD)))
    yield _Part(_liveness(state))


def _liveness(state: UiState) -> Span:
    if state.view.no_server and not state.view.panes:
        return Span("○ no server", WARNING)
    if state.stale_reason:
        return Span(" ▲ STALE ", inverse(WARNING))
    return Span("● live", GOOD) if state.view.at else Span("○ starting", MUTED)
