"""Giving the objects of one source the ids that they have in a fleet of several. `SourceId` says what those are."""

from collections.abc import Iterable

from msgspec.structs import replace

from fleetview.core.model.ids import HERE, SourceId
from fleetview.core.model.order import Order
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Credential, Event, Pane
from fleetview.core.model.worker import Worker


class Qualifier:
    """For the default server of this machine, every method gives back what it gets."""

    def __init__(self, source: SourceId) -> None:
        self.source = source
        self._is_here = source == HERE

    def id(self, bare: str | None) -> str | None:
        return self.source.qualified(bare) if bare else bare

    def credential_name(self, bare: str | None) -> str | None:
        return SourceId(self.source.host).qualified(bare) if bare else bare

    def pane(self, pane: Pane) -> Pane:
        if self._is_here:
            return pane
        return replace(
            pane,
            id=self.id(pane.id),
            worker=self.id(pane.worker),
            open_turn=self.id(pane.open_turn),
            credential=self.credential_name(pane.credential),
            incident=self.credential_name(pane.incident),
            turn=self.turn(pane.turn) if pane.turn else None,
            recent=tuple(replace(summary, id=self.id(summary.id)) for summary in pane.recent),
            planned=self.order(pane.planned) if pane.planned else None,
            host=self.source.host,
            server=self.source.server,
        )

    def turn(self, turn: Turn) -> Turn:
        if self._is_here:
            return turn
        return replace(
            turn,
            id=self.id(turn.id),
            pane=self.id(turn.pane),
            worker=self.id(turn.worker),
            continues=self.id(turn.continues),
            credential=self.credential_name(turn.credential),
            host=self.source.host,
            server=self.source.server,
        )

    def worker(self, worker: Worker) -> Worker:
        if self._is_here:
            return worker
        return replace(
            worker,
            id=self.id(worker.id),
            pane=self.id(worker.pane),
            latest_turn=self.id(worker.latest_turn),
            dismissed_turn=self.id(worker.dismissed_turn),
            credential=self.credential_name(worker.credential),
            host=self.source.host,
            server=self.source.server,
        )

    def order(self, order: Order) -> Order:
        if self._is_here:
            return order
        return replace(
            order,
            id=self.id(order.id),
            worker=self.id(order.worker),
            turn=self.id(order.turn),
            continues=self.id(order.continues),
            credential=self.credential_name(order.credential),
            moved_from=self.credential_name(order.moved_from),
            host=self.source.host,
            server=self.source.server,
        )

    def credential(self, credential: Credential) -> Credential:
        if self._is_here:
            return credential
        panes = tuple(map(self.source.qualified, credential.panes))
        return replace(credential, name=self.credential_name(credential.name), panes=panes, host=self.source.host)

    def event(self, event: Event) -> Event:
        if self._is_here:
            return event
        return replace(
            event,
            pane=self.pane(event.pane) if event.pane else None,
            turn=self.turn(event.turn) if event.turn else None,
            order=self.order(event.order) if event.order else None,
            worker=self.worker(event.worker) if event.worker else None,
            credential=self.credential(event.credential) if event.credential else None,
            host=self.source.host,
        )


def once_each(credentials: Iterable[Credential]) -> tuple[Credential, ...]:
    """Each server of a host lists all of that host's credentials, with only its own panes."""
    by_name: dict[str, Credential] = {}
    for credential in credentials:
        known = by_name.get(credential.name)
        if known is None:
            by_name[credential.name] = credential
        elif credential.panes:
            by_name[credential.name] = replace(known, panes=known.panes + credential.panes)
    return tuple(by_name.values())


def credential_event_key(event: Event) -> object:
    """Equal for the copies of one credential's event that each server of a host reports."""
    return event.host, event.seq, event.at
