"""Which turn a response belongs to, and who has paid for it.

A transcript does not say whose it is: it may be a copy, or have been resumed. So a response is charged only on
evidence, which is that a recorded turn was under way, or that the agent was running. Any other is left for whoever
made it.
"""

from collections.abc import Mapping, Sequence
from math import inf

from msgspec import Struct, field

from fleetview.core.model.usage import Response, Usage
from fleetview.core.usage.prices import context_band, without_context_suffix

_LAST_DATE = 4102444800.0  # in 2100; a row can state any time at all, and reports walk the calendar


class Span(Struct, frozen=True):
    """As much of a turn as it takes to charge it."""

    number: int
    started_at: float
    settled_at: float | None
    credential: str | None
    folder: str

    def covers(self, at: float) -> bool:
        return self.started_at <= at <= (self.settled_at or inf)


class Spender(Struct, frozen=True):
    """An agent, and the time for which it is known to have been running."""

    socket: str
    worker: str
    name: str
    agent: str
    folder: str
    since: float = inf
    until: float = inf
    credentials: Mapping[str, str] = field(default_factory=dict)  # its credential's name for each provider, or for ""


class Line(Struct, frozen=True):
    """All that responses must share for their tokens to be summed. What is not known is empty."""

    socket: str
    worker: str
    name: str
    credential: str
    folder: str
    model: str
    provider: str
    context: int  # see `context_band`


class Charge(Struct, frozen=True):
    """A response, as the ledger takes it."""

    id: str
    at: float
    usage: Usage
    line: Line
    turn: int  # its number, or 0 for none
    is_inherited: bool  # it is older than its agent, so another account or another host may have made it


def charge_of(response: Response, spender: Spender, spans: Sequence[Span]) -> Charge | None:
    """`spans` are the worker's turns, the newest first. None if nothing shows that the response is the worker's."""
    at = response.asked_at
    span = next((span for span in spans if span.covers(at)), None)
    if span is None:
        if not spender.since <= at <= spender.until:
            return None
        # A compaction or a late answer goes to the turn before it.
        span = next((span for span in spans if spender.since <= span.started_at <= at), None)

    is_inherited = response.at < spender.since
    line = Line(
        socket=spender.socket,
        worker=spender.worker,
        name=spender.name,
        credential=_credential(response, spender, span) or "",
        folder=span.folder if span else spender.folder,
        model=without_context_suffix(response.model),
        provider=response.provider,
        context=context_band(response.usage),
    )
    number = span.number if span else 0
    made_at = min(max(response.at, 0.0), _LAST_DATE)
    return Charge(f"{spender.agent}:{response.id}", made_at, response.usage, line, number, is_inherited)


def _credential(response: Response, spender: Spender, span: Span | None) -> str | None:
    present = spender.credentials.get(response.provider)
    if span is None:
        return present
    # A turn may go on in a new process, or use several providers.
    has_moved = span.started_at < spender.since <= response.at
    if has_moved or (response.provider and response.at >= spender.since):
        return present or span.credential
    return span.credential or present
