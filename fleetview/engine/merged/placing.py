"""Giving a prompt that names no pane to the best source. That source then chooses the pane."""

from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from fleetview.core.credentials.candidates import Offer, sources_for_prompt
from fleetview.core.model.errors import AllBusyError, FleetviewError, NoCredentialError
from fleetview.core.model.ids import LOCAL_HOST, SourceId
from fleetview.engine.credentials.refusal import none_healthy
from fleetview.engine.fleet import SendRequest, WaitResult
from fleetview.engine.merged.keys import Key
from fleetview.engine.merged.sources import Sources
from fleetview.host.clock import Clock

_BETWEEN_TRIES = 0.5

Send = Callable[[SourceId, SendRequest], WaitResult]


class Placing:
    """For one request. Its key stays with the first host that is chosen for it."""

    def __init__(self, sources: Sources, request: SendRequest) -> None:
        self._sources = sources
        self._request = request
        self._key = Key(sources, request.key) if request.key else None
        self._has_warned = False

    def source_for_queue(self) -> SourceId:
        earlier = self._source_of_key()
        if earlier:
            return earlier
        while True:
            offer = self._offers(is_queued=True)[0]
            if self._may_go_to(offer.source):
                return offer.source

    def send(self, send: Send) -> WaitResult:
        clock = Clock()
        deadline = clock.deadline(self._request.timeout)
        while True:
            request = replace(self._request, timeout=max(0.0, deadline.seconds_left))
            earlier = self._source_of_key()
            if earlier:
                return send(earlier, request)
            result = self._try_each(send, replace(request, waits_for_pane=False))
            if result:
                return result
            if deadline.has_passed:
                raise AllBusyError("every matching pane stayed busy until the timeout, so nothing was sent")
            clock.sleep(min(_BETWEEN_TRIES, deadline.seconds_left))

    def _try_each(self, send: Send, request: SendRequest) -> WaitResult | None:
        offers = self._offers()
        if offers[0].blocked_by:
            raise none_healthy("the credential of every matching pane is quarantined", [offers[0].blocked_by])
        for offer in offers:
            if offer.is_free and not offer.blocked_by and self._may_go_to(offer.source):
                # After either of these nothing has been typed.
                with suppress(AllBusyError, NoCredentialError):
                    return send(offer.source, request)
        return None

    def _offers(self, is_queued: bool = False) -> list[Offer]:
        sources = self._sources
        request = self._request
        agent = sources.local.agent_called(request.agent) if request.agent else None
        host = self._key.host() if self._key else None
        answers = sources.ask_everywhere(
            lambda fleet: fleet.view(), [host] if host else None, is_quiet=self._has_warned
        )
        views = answers.results if answers.results and self._has_warned else sources.reported(answers)
        self._has_warned = True
        current = {source: view for source, view in views.items() if sources.takes_work(source) and not view.stale}
        offers = sources_for_prompt(current, agent, request.filter, Clock().now(), is_queued)
        if not offers:
            raise FleetviewError(f"no living agent matches{f' on {host}, which this key belongs to' if host else ''}")
        return offers

    def _source_of_key(self) -> SourceId | None:
        if self._key is None:
            return None
        hosts = [LOCAL_HOST, *self._sources.in_scope, self._key.host() or LOCAL_HOST]
        return self._key.source_among(list(dict.fromkeys(hosts)))

    def _may_go_to(self, source: SourceId) -> bool:
        return self._key is None or self._key.claim(source.host)
