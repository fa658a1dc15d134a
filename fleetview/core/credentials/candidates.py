"""Which panes a prompt may go to, when it names none."""

from collections import Counter
from collections.abc import Mapping

from msgspec import Struct

from fleetview.core.credentials.headroom import Headroom, headroom_of, is_steering, with_shared_meters
from fleetview.core.credentials.health import covers
from fleetview.core.credentials.ranking import is_free
from fleetview.core.model.credential import ends_at
from fleetview.core.model.enums import State
from fleetview.core.model.ids import SourceId
from fleetview.core.model.view import Credential, FleetView, Pane, Quarantine

_AT_WORK = (State.WORKING, State.STALLED, State.NEEDS_INPUT)


class Offer(Struct, frozen=True):
    """A source, by its best pane for a prompt."""

    source: SourceId
    blocked_by: tuple[Quarantine, ...]
    is_free: bool
    rank: tuple[float, ...]


def is_match(pane: Pane, agent: str | None, words: str) -> bool:
    """A generic program gets a prompt only if it is asked for by name."""
    is_right_agent = pane.agent == agent if agent else pane.agent != "generic"
    known = f"{pane.name} {pane.cwd} {pane.credential or ''} {pane.model or ''}".casefold()
    has_words = all(word in known for word in words.casefold().split())
    return pane.state is not State.DEAD and is_right_agent and has_words


def sources_for_prompt(
    views: Mapping[SourceId, FleetView], agent: str | None, words: str, now: float, is_queued: bool = False
) -> list[Offer]:
    """Each source that has a matching pane, by its best one, the best first. Work on an account counts on all hosts."""
    listed = {(source.host, each.name): each for source, view in views.items() for each in view.credentials}
    credentials = {key: with_shared_meters(each, listed.values(), now) for key, each in listed.items()}

    def credential_of(source: SourceId, pane: Pane) -> Credential:
        return credentials.get((source.host, pane.credential or "")) or Credential("")

    def account_of(source: SourceId, pane: Pane) -> object:
        return credential_of(source, pane).account or (source.host, pane.credential)

    panes = [(source, pane) for source, view in views.items() for pane in view.panes]
    busy = Counter(account_of(source, pane) for source, pane in panes if pane.state in _AT_WORK)
    matching = [(source, pane, credential_of(source, pane)) for source, pane in panes if is_match(pane, agent, words)]
    healthy = [(pane, credential) for _, pane, credential in matching if not _blocked_by(pane, credential)]
    steers = is_steering(headroom_of(credential, pane.model, now) for pane, credential in healthy)
    offers = []
    for source, pane, credential in matching:
        # Known room goes even before no reading, because a source that knows of no room would avoid nothing.
        headroom = headroom_of(credential, pane.model, now) if steers else Headroom.UNKNOWN
        offers.append(_offer(source, pane, credential, busy[account_of(source, pane)], headroom, is_queued))

    best: dict[SourceId, Offer] = {}
    for offer in sorted(offers, key=lambda offer: offer.rank):
        best.setdefault(offer.source, offer)
    return list(best.values())


def _blocked_by(pane: Pane, credential: Credential) -> tuple[Quarantine, ...]:
    """Where its model is not known, any model's quarantine may be its own."""
    return tuple(each for each in credential.quarantines if pane.model is None or covers(each.model, pane.model))


def _offer(
    source: SourceId, pane: Pane, credential: Credential, busy: int, headroom: Headroom, is_queued: bool
) -> Offer:
    blocked_by = _blocked_by(pane, credential)
    free_at = max(map(ends_at, blocked_by), default=0.0)
    ahead = pane.waiting_prompts + (not is_free(pane))
    is_held = pane.is_queue_held and ahead > 0
    # Only a prompt that is to wait anyway may wait longer for the sake of a meter.
    is_worth_a_wait_elsewhere = is_queued and headroom is Headroom.NEARLY_SPENT
    is_suspect = credential.suspect is not None
    rank = (free_at, is_held, is_worth_a_wait_elsewhere, ahead, is_suspect, headroom, busy, pane.since)
    return Offer(source, blocked_by, is_free(pane), rank)
