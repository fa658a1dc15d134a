"""Which panes are listed, and in what order. It is rebuilt when the fleet changes, never for a move of the cursor."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from rapidfuzz import fuzz

from fleetview.core.model.view import Pane
from fleetview.ui.draw.badges import MEANINGS, badge_of

GROUPINGS: dict[str, Callable[[Pane], str]] = {
    "session": lambda pane: pane.tmux_session,
    "credential": lambda pane: pane.credential or "no credential",
    "state": lambda pane: badge_of(pane).word.lower(),
}
FOLD_FROM = 3  # the size from which an incident takes one row
_RANKS = {badge: rank for rank, badge in enumerate(MEANINGS)}


@dataclass(frozen=True, slots=True)
class Row:
    """One pane, the panes of a folded incident, or the heading of a group."""

    panes: tuple[Pane, ...]
    heading: str | None = None


class Roster:
    def __init__(self, panes: Sequence[Pane] = (), words: str = "", grouping: str = "", fold: bool = True) -> None:
        self.panes = sorted(matching(panes, words), key=_need)
        self.rows = _grouped(self.panes, grouping) if grouping else _listed(self.panes, fold and not words.strip())
        self.stops = [row for row in self.rows if row.heading is None]  # where the cursor can be
        self.stop_of = {pane.id: number for number, row in enumerate(self.stops) for pane in row.panes}
        self.row_of = {pane.id: number for number, row in enumerate(self.rows) for pane in row.panes}

    @cached_property
    def tiles(self) -> list[Pane]:
        """For the wall: those in need first, and the rest by name alone, so that a turn's end moves no tile."""
        calm = sorted((pane for pane in self.panes if not pane.needs_operator), key=lambda pane: _natural(pane.name))
        return [*(pane for pane in self.panes if pane.needs_operator), *calm]

    def next_in_need(self, after: str | None, step: int) -> Pane | None:
        """The next pane that needs the operator; when none does, the next with an unread answer."""
        here = self.stop_of.get(after or "", -1)
        around = [self.stops[(here + step * (far + 1)) % len(self.stops)] for far in range(len(self.stops))]
        panes = [pane for row in around for pane in row.panes]
        return next((p for p in panes if p.needs_operator), None) or next((p for p in panes if p.unread), None)


def _need(pane: Pane) -> tuple[bool, bool, int, float, str]:
    """Those who have waited longest come first. The rest go by name, so that they hold still."""
    waited = pane.since if pane.needs_operator else 0.0
    return (not pane.needs_operator, pane.acknowledged, _RANKS[badge_of(pane)], waited, _natural(pane.name))


@lru_cache(maxsize=2048)
def _natural(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(8), name.casefold())


def _listed(panes: Sequence[Pane], fold: bool) -> list[Row]:
    incidents = defaultdict(list)
    for pane in panes:
        if fold and pane.incident:
            incidents[pane.incident].append(pane)
    rows = []
    for pane in panes:
        stopped = incidents.get(pane.incident or "", [])
        if len(stopped) < FOLD_FROM:
            rows.append(Row((pane,)))
        elif pane is stopped[0]:
            rows.append(Row(tuple(stopped)))
    return rows


def _grouped(panes: Sequence[Pane], grouping: str) -> list[Row]:
    groups = defaultdict(list)
    for pane in panes:
        groups[GROUPINGS[grouping](pane)].append(pane)
    return [row for name, group in groups.items() for row in (Row(tuple(group), name), *_listed(group, fold=False))]


def matching(panes: Sequence[Pane], words: str) -> Sequence[Pane]:
    """Every word must match. One that is nowhere as typed is taken for a slip, so "api-1" never brings "api-2"."""
    if not words.strip():
        return panes
    found = everything = [(pane, _searchable(pane)) for pane in panes]
    for word in words.casefold().split():
        exact = any(word in text for _, text in everything)
        found = [(pane, text) for pane, text in found if (word in text if exact else _resembles(word, pane, text))]
    return [pane for pane, _ in found]


def _searchable(pane: Pane) -> str:
    prompt = pane.turn.prompt[:1000] if pane.turn else ""
    state = f"{pane.state} {badge_of(pane).word}"
    fields = (pane.name, pane.id, pane.cwd, pane.branch, state, pane.agent, pane.credential, pane.model, prompt)
    return "\n".join(filter(None, fields)).casefold()


def _resembles(word: str, pane: Pane, text: str) -> bool:
    letters = iter(pane.name.casefold())
    abbreviates = all(letter in letters for letter in word)
    return abbreviates or (len(word) > 3 and fuzz.partial_ratio(word, text, score_cutoff=80) > 0)
