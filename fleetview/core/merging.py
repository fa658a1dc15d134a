"""The views of several sources as one."""

from collections.abc import Sequence
from itertools import chain

from msgspec.structs import replace

from fleetview.core.changes.overlaps import with_overlaps_across_servers
from fleetview.core.memo import Memo
from fleetview.core.model.ids import HERE, SourceId
from fleetview.core.model.source import Source
from fleetview.core.model.view import Event, FleetView, Pane
from fleetview.core.qualifying import Qualifier, credential_event_key, once_each
from fleetview.core.source_words import from_source

_EVENTS_SHOWN = 200


class QualifiedViews:
    """One source's views, one after another. A row that has not changed stays the same object."""

    def __init__(self, source: SourceId) -> None:
        self._qualifier = Qualifier(source)
        self._stale_since: float | None = None
        self._panes = Memo(self._pane)
        self._credentials = Memo(self._qualifier.credential)
        self._orders = Memo(self._qualifier.order)
        self._lost = Memo(self._qualifier.worker)
        self._events = Memo(self._qualifier.event)
        self._last: tuple[FleetView, Source, FleetView] | None = None

    def of(self, view: FleetView, source: Source) -> FleetView:
        if self._last and self._last[0] is view and self._last[1] == source:
            return self._last[2]
        stale_since = None if source.is_live else source.since
        if stale_since != self._stale_since:
            self._stale_since = stale_since
            self._panes = Memo(self._pane)
        qualified = replace(
            view,
            panes=self._panes.of_each(view.panes),
            credentials=self._credentials.of_each(view.credentials),
            orders=self._orders.of_each(view.orders),
            lost=self._lost.of_each(view.lost),
            events=self._events.of_each(view.events),
            sources=(source,),
        )
        for memo in (self._panes, self._credentials, self._orders, self._lost, self._events):
            memo.forget_unused()
        self._last = (view, source, qualified)
        return qualified

    def _pane(self, pane: Pane) -> Pane:
        qualified = self._qualifier.pane(pane)
        return qualified if self._stale_since is None else replace(qualified, stale_since=self._stale_since)


def as_only_view(view: FleetView, source: Source) -> FleetView:
    """For a fleet that is this machine's default server alone. It is stale as a whole, or not at all."""
    return replace(view, sources=(source,))


def merged_view(views: Sequence[FleetView], now: float) -> FleetView:
    """Each has been through `QualifiedViews`."""
    first = views[0]
    if len(views) == 1:
        [source] = first.sources
        return replace(first, at=now, server=first.server if source.id == HERE else str(source.id), stale=source.error)

    troubles = [_ledger_trouble(view) for view in views if view.ledger_trouble]
    with_orders = [view for view in views if view.orders] or [first]
    return replace(
        first,
        at=now,
        panes=with_overlaps_across_servers([pane for view in views for pane in view.panes]),
        credentials=once_each(chain.from_iterable(view.credentials for view in views)),
        events=_latest_events(views),
        orders=tuple(chain.from_iterable(view.orders for view in views)),
        lost=tuple(chain.from_iterable(view.lost for view in views)),
        has_carrier=all(view.has_carrier for view in with_orders),
        no_server=all(view.no_server for view in views),
        stale=None,
        ledger_trouble="; ".join(dict.fromkeys(troubles)) or None,
        sources=tuple(view.sources[0] for view in views),
    )


def _ledger_trouble(view: FleetView) -> str:
    return from_source(SourceId(view.sources[0].id.host), view.ledger_trouble or "")


def _latest_events(views: Sequence[FleetView]) -> tuple[Event, ...]:
    events = []
    seen = set()
    for event in chain.from_iterable(view.events for view in views):
        if event.credential:
            key = credential_event_key(event)
            if key in seen:
                continue
            seen.add(key)
        events.append(event)
    events.sort(key=lambda event: event.at)
    return tuple(events[-_EVENTS_SHOWN:])
