"""Searching one server's turns."""

from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice

from fleetview.core.history.words import TurnTexts, Words
from fleetview.core.model.errors import LedgerError
from fleetview.core.model.history import Hit
from fleetview.core.model.ids import turn_number
from fleetview.engine.history.batches import pause_for_others
from fleetview.engine.history.listing import turns_with_numbers
from fleetview.engine.monitor import Monitor

MOST_RANKED = 300
"""Where more turns than this fit, the newest are ranked, together with some older ones that have the whole phrase."""

_INDEXED_AT_ONCE = 500
_LONG_BACKLOG = 3000


def search(monitor: Monitor, words: Words, since: float | None, limit: int) -> list[Hit]:
    _catch_up(monitor)
    socket = monitor.context.socket
    pool = max(MOST_RANKED, limit)
    scores: dict[int, float] = {}
    for ledger in monitor.ledgers.both:
        with ledger.transaction(writes=False):
            with closing(ledger.index.candidates(socket, since or 0, words.each)) as candidates:
                found = dict(islice(_scored(words, candidates), pool))
            if len(found) == pool and " " in words.phrase:
                with closing(ledger.index.candidates(socket, since or 0, [words.phrase], min(found))) as candidates:
                    found.update(_scored(words, islice(candidates, MOST_RANKED)))
        scores.update(found)

    best = sorted(scores, key=lambda number: (scores[number], number), reverse=True)[:limit]
    turns = turns_with_numbers(monitor, best)
    return [Hit(turn, words.snippet(turn), scores[turn_number(turn.id) or 0]) for turn in turns]


def _scored(words: Words, candidates: Iterator[tuple[int, TurnTexts]]) -> Iterator[tuple[int, float]]:
    for number, texts in candidates:
        score = words.score(texts)
        if score:
            yield number, score


def _catch_up(monitor: Monitor) -> None:
    """If this cannot be done, the search only takes longer."""
    ledgers = monitor.ledgers
    if monitor.context.read_only or ledgers.stored is None:
        return
    with suppress(LedgerError):
        backlog = ledgers.stored.index.backlog(at_most=_LONG_BACKLOG)
        if backlog == _LONG_BACKLOG:
            monitor.context.warn("the history is being indexed, which happens once and can take a minute or two")
        while backlog and not monitor.is_given_up:
            ledger = ledgers.writer()
            with ledger.transaction():
                ledger.index.catch_up(_INDEXED_AT_ONCE)
            backlog = ledger.index.backlog(at_most=1)
            if backlog:
                pause_for_others(monitor)
