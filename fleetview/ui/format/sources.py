"""How the console words a source, and what it has last heard from one."""

from collections.abc import Collection, Sequence

from fleetview.core.model.ids import SourceId
from fleetview.core.model.screen import CellStyle, Line, Span
from fleetview.core.model.source import Source, SourceState
from fleetview.core.model.view import Pane
from fleetview.core.text.format import count
from fleetview.ui.format.badges import Badge
from fleetview.ui.format.phrases import coarse_duration, join_present
from fleetview.ui.lines.styles import BAD, GOOD, MUTED, WARNING
from fleetview.ui.lines.text import safe_span
from fleetview.ui.roster import bare_name
from fleetview.ui.sources import is_connecting

STALE_SIGN = "?"
_CONNECTING = Badge("○", "connecting", MUTED)
_BADGES = {
    SourceState.LIVE: Badge("●", "live", GOOD),
    SourceState.RECONNECTING: Badge("▲", "RECONNECTING", WARNING),
    SourceState.ATTENTION: Badge("◆", "ATTENTION", BAD),
}


def source_badge(source: Source) -> Badge:
    return _CONNECTING if is_connecting(source) else _BADGES[source.state]


def source_label(source: SourceId) -> str:
    """Such as "build" or "local@work". Of a socket's path only the end is given."""
    return f"{source.host}@{source.server.rpartition('/')[2]}" if source.server else source.host


def name_sources(sources: Collection[SourceId]) -> str:
    if len(sources) == 1:
        return source_label(next(iter(sources)))
    hosts = {source.host for source in sources}
    return count(len(sources), "host" if len(hosts) == len(sources) else "server")


def name_line(pane: Pane, style: CellStyle) -> Line:
    """Its name, in which the host and the server stand back."""
    name = bare_name(pane)
    if name == pane.name:
        return (safe_span(name, style),)
    server = source_label(pane.source_id).removeprefix(pane.host)
    return (safe_span(f"{pane.host}/", MUTED), safe_span(name, style), safe_span(server, MUTED))


def silence(since: float, now: float) -> str:
    return f"no news for {coarse_duration(now - since)}"


def silence_span(pane: Pane, now: float) -> Span:
    """It is empty for a pane that is not stale."""
    return Span("" if pane.stale_since is None else silence(pane.stale_since, now), WARNING)


def trouble(source: Source) -> str:
    """Of a source that is not live."""
    if is_connecting(source):
        return f"Connecting to {source_label(source.id)}"
    state = "needs you" if source.state is SourceState.ATTENTION else "is unreachable"
    return join_present(": ", (f"{source_label(source.id)} {state}", (source.error or "").rstrip(".")))


def unreachable(panes: Sequence[Pane]) -> str:
    """Why stale panes take no input."""
    sources = {pane.source_id for pane in panes}
    return f"{name_sources(sources)} {'is' if len(sources) == 1 else 'are'} unreachable"
