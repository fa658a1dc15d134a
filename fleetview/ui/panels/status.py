"""The top line: how the fleet stands, and whether this picture of it can be trusted."""

from collections import Counter

from fleetview.core.model.enums import State
from fleetview.core.model.screen import Line, Span
from fleetview.ui.draw.inks import ACCENT, BAD, GOOD, MUTED, PLAIN, TITLE, WARNING, WORKING, bold, loud
from fleetview.ui.draw.lines import fit, gap, join, on, say, spread, width_of
from fleetview.ui.draw.phrases import count
from fleetview.ui.session import Session

SILENCE = 4.0  # seconds without news after which the picture is called stale


def staleness(session: Session) -> str | None:
    waiting = "tmux or the disk is not answering" if session.silent_for > SILENCE else None
    return session.view.stale or waiting


def status_line(session: Session, width: int) -> Line:
    """Each part has a rank, and the highest go first when the line is too long."""
    left, right = _tallies(session), _conditions(session)
    for rank in range(7, -1, -1):
        ends = [join(((span,) for span, own in side if own <= rank), gap(2)) for side in (left, right)]
        if sum(map(width_of, ends)) + 4 <= width:
            break
    return on("surface", fit(spread((gap(), *ends[0]), (*ends[1], gap()), width), width))


def _tallies(session: Session) -> list[tuple[Span, int]]:
    panes = session.view.panes
    needy = [pane for pane in panes if pane.needs_operator]
    shared = [size for size in Counter(pane.incident for pane in needy if pane.incident).values() if size > 1]
    working = sum(pane.state is State.WORKING for pane in panes)
    unread = sum(pane.unread for pane in panes)
    benched = sum(credential.quarantine is not None for credential in session.view.credentials)
    need = Span(f"◆ {len(needy)} need{'s' * (len(needy) == 1)} you", bold(WARNING))
    return [
        (Span("fleetview", TITLE), 2),
        (Span(count(len(panes), "agent"), PLAIN), 1),
        (need if needy else Span("✓ none needs you" if panes and not staleness(session) else "", GOOD), 0),
        (Span(f"({sum(shared)} in {count(len(shared), 'incident')})" if shared else "", WARNING), 5),
        (Span(f"● {working} working" if working else "", WORKING), 3),
        (Span(f"• {unread} unread" if unread else "", ACCENT), 4),
        (Span(f"■ {benched} quarantined" if benched else "", BAD), 1),
    ]


def _conditions(session: Session) -> list[tuple[Span, int]]:
    view = session.view
    return [
        (Span(f"{session.under_way} under way" if session.under_way else "", WORKING), 1),
        (say(f"tmux: {view.server}" if view.at else "", MUTED), 6),
        (Span(f"watcher: {f'pid {view.watcher}' if view.watcher else 'this console'}" if view.at else "", MUTED), 7),
        (Span(" SIMULATED " if session.simulated else "", loud(ACCENT)), 0),
        (Span(" READ-ONLY " if session.read_only else "", loud(WORKING)), 0),
        (Span(" NOT RECORDING " if view.ledger_trouble else "", loud(BAD)), 0),
        (_pulse(session), 0),
    ]


def _pulse(session: Session) -> Span:
    if session.view.no_server and not session.view.panes:
        return Span("○ no server", WARNING)
    if staleness(session):
        return Span(" ▲ STALE ", loud(WARNING))
    return Span("● live", GOOD) if session.view.at else Span("○ starting", MUTED)
