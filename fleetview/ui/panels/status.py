"""The top line: how the fleet stands, and whether this picture of it can be trusted."""

from collections.abc import Iterator
from typing import NamedTuple

from fleetview.core.model.screen import CellStyle, Line, Span
from fleetview.core.text.format import count
from fleetview.ui.format.orders import PLAN_SIGN, QUEUE_SIGN
from fleetview.ui.format.phrases import coarse_duration
from fleetview.ui.format.sources import STALE_SIGN, name_sources
from fleetview.ui.lines.styles import ACCENT, BAD, GOOD, MUTED, PLAIN, TITLE, WARNING, WORKING, bold, inverse
from fleetview.ui.lines.text import fit, gap, join_spans, on_background, safe_span, spread, width_of
from fleetview.ui.sources import is_connecting
from fleetview.ui.state import UiState


class _Part(NamedTuple):
    span: Span
    expendable: int = 0  # The highest is dropped first when the line is too long, and 0 is never dropped.
    short: str = ""  # What it shrinks to once all that is expendable has gone.


def status_line(state: UiState, width: int) -> Line:
    counts = list(_counts(state))
    conditions = list(_conditions(state))
    most_expendable = max(part.expendable for part in counts + conditions)
    for limit in range(most_expendable, -2, -1):
        left = _kept(counts, limit)
        right = _kept(conditions, limit)
        if width_of(left) + width_of(right) + 4 <= width:
            break
    return on_background("surface", fit(spread((gap(), *left), (*right, gap()), width), width))


def _kept(parts: list[_Part], limit: int) -> Line:
    if limit < 0:
        kept = [Span(part.short or part.span.text, part.span.ink) for part in parts if not part.expendable]
        return join_spans(kept, gap(1 if any(part.short for part in parts) else 2))
    return join_spans((part.span for part in parts if part.expendable <= limit), gap(2))


def _counts(state: UiState) -> Iterator[_Part]:
    tally = state.tally
    yield _Part(Span("fleetview", TITLE), 2)
    yield _Part(Span(count(len(state.roster), "agent"), PLAIN), 1)
    yield from _need(state)
    if tally.incidents:
        yield _Part(Span(f"({sum(tally.incidents)} in {count(len(tally.incidents), 'incident')})", WARNING), 5)
    if tally.stale:
        in_need = f" ({tally.stale_in_need} in need)" if tally.stale_in_need else ""
        yield _Part(Span(f"{STALE_SIGN} {tally.stale} stale{in_need}", WARNING), 2)
    if tally.working:
        yield _Part(Span(f"● {tally.working} working", WORKING), 3)
    if tally.planned:
        yield _Part(Span(f"{PLAN_SIGN} {tally.planned} will go on", WORKING), 4)
    if tally.lost:
        yield _Part(Span(f"† {tally.lost} lost", BAD), 5)
    if tally.prompts:
        yield _Part(Span(f"{QUEUE_SIGN} {count(tally.prompts, 'prompt')}", ACCENT), 5)
    if tally.unread:
        yield _Part(Span(f"• {tally.unread} unread", ACCENT), 4)
    quarantined = [account for account in state.accounts.all if account.credential.quarantine]
    if quarantined:
        yield _Part(Span(f"■ {len(quarantined)} quarantined", BAD), 1)


def _need(state: UiState) -> Iterator[_Part]:
    """That nobody needs the operator is said only while every source gives news."""
    tally = state.tally
    if tally.in_need:
        verb = "needs" if tally.in_need == 1 else "need"
        short = f"◆ {tally.in_need}" if state.sources.silent else ""
        yield _Part(Span(f"◆ {tally.in_need} {verb} you", bold(WARNING)), short=short)
    elif state.roster and not (state.stale_reason or state.sources.silent or tally.stale):
        yield _Part(Span("✓ none needs you", GOOD))


def _conditions(state: UiState) -> Iterator[_Part]:
    view = state.view
    if state.under_way:
        yield _Part(Span(f"{state.under_way} under way", WORKING), 1)
    if view.at:
        yield from _scope(state)
    if state.simulated:
        yield _Part(Span(" SIMULATED ", inverse(ACCENT)), short=" SIM " if state.sources.silent else "")
    if state.read_only:
        yield _Part(Span(" READ-ONLY ", inverse(WORKING)), short=" RO " if state.sources.silent else "")
    if view.ledger_trouble:
        yield _Part(Span(" NOT RECORDING ", inverse(BAD)))
    if state.sources.silent and not state.stale_reason:
        yield from _silent_sources(state)
    else:
        yield _Part(_liveness(state))


def _scope(state: UiState) -> Iterator[_Part]:
    view = state.view
    sources = state.sources
    if not sources.are_named:
        # The only agents may be on another server than the one that commands use.
        server = state.roster[0].server if state.roster and len(sources.all) > 1 else None
        watcher = f"pid {view.watcher}" if view.watcher else "this console"
        yield _Part(safe_span(f"tmux: {server or view.server}", MUTED), 6)
        yield _Part(Span(f"watcher: {watcher}", MUTED), 7)
        return
    if len(sources.hosts) > 1:
        yield _Part(Span(count(len(sources.hosts), "host"), MUTED), 6)
    if len(sources.all) > len(sources.hosts):
        servers = [source for source in sources.all if source.socket]
        yield _Part(Span(count(len(servers), "tmux server"), MUTED), 7)


def _silent_sources(state: UiState) -> Iterator[_Part]:
    """These stand in the place of "live"."""
    silent = state.sources.silent.values()
    in_need = [source.id for source in state.sources.needing_operator]
    connecting = [source.id for source in silent if is_connecting(source)]
    lost = {source.id: source.since for source in silent if source.id not in (*in_need, *connecting)}
    if connecting:
        yield _Part(safe_span(f"○ connecting to {name_sources(connecting)}", MUTED), short=f"○ {len(connecting)}")
    if lost:
        age = coarse_duration(state.now - min(lost.values()))
        chip = _chip(f"▲ {name_sources(lost)} UNREACHABLE {age}", WARNING)
        yield _Part(chip, short=f" ▲ {len(lost)} DOWN ")
    if in_need:
        verb = "NEEDS" if len(in_need) == 1 else "NEED"
        yield _Part(_chip(f"◆ {name_sources(in_need)} {verb} YOU", BAD), short=f" ◆ {len(in_need)} DOWN ")


def _chip(text: str, style: CellStyle) -> Span:
    return Span(f" {safe_span(text).text} ", inverse(style))


def _liveness(state: UiState) -> Span:
    if state.view.no_server and not state.view.panes:
        return Span("○ no server", WARNING)
    if state.stale_reason or state.tally.stale:
        return Span(" ▲ STALE ", inverse(WARNING))
    return Span("● live", GOOD) if state.view.at else Span("○ starting", MUTED)
