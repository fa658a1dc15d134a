"""Which panes are listed, and in what order."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from operator import itemgetter

from msgspec import Struct

from fleetview.core.model.ids import SourceId
from fleetview.core.model.view import Pane
from fleetview.core.status.badge import BadgeKind
from fleetview.ui.accounts import Accounts
from fleetview.ui.format.badges import badge_kind, pane_badge
from fleetview.ui.format.phrases import join_present
from fleetview.ui.format.sources import source_label
from fleetview.ui.pane_memo import PaneMemo
from fleetview.ui.roster import bare_name, has_exited_cleanly, has_pane, is_in_need, is_stale, will_go_on

GROUPINGS = ("host", "session", "credential", "state")
HOST_FILTER = "host:"
SMALLEST_FOLDED_INCIDENT = 3
_URGENCY = {kind: rank for rank, kind in enumerate(BadgeKind)}


class Row(Struct, frozen=True):
    """One pane, the panes of a folded incident, or the heading of a group with all of the group's panes."""

    panes: tuple[Pane, ...]
    heading: str | None = None


class ByNeed:
    """The order of the list."""

    def __init__(self) -> None:
        self._keys = PaneMemo(_by_need)

    def sorted(self, panes: Sequence[Pane]) -> list[Pane]:
        keyed = sorted(zip(self._keys.values(panes), panes, strict=True), key=itemgetter(0))
        return [pane for _, pane in keyed]


class AgentList:
    """Sorted panes, filtered and grouped. It is rebuilt when the fleet changes, never for a move of the cursor."""

    def __init__(
        self,
        panes: Sequence[Pane] = (),
        words: str = "",
        grouping: str = "",
        fold: bool = True,
        accounts: Accounts | None = None,
    ) -> None:
        self.panes = list(_matching(panes, words))
        if grouping:
            self.rows = _grouped_rows(self.panes, grouping, accounts)
        elif fold and not words.strip():
            self.rows = _folded_rows(self.panes)
        else:
            self.rows = [Row((pane,)) for pane in self.panes]
        self.selectable_rows = [row for row in self.rows if row.heading is None]
        self.row_number = _number_by_pane(self.rows)
        self.position = _number_by_pane(self.selectable_rows)

    @cached_property
    def wall_order(self) -> list[Pane]:
        """Those in need come first, and the rest go by name alone, so that the end of a turn moves no tile."""
        in_need = [pane for pane in self.panes if pane.needs_operator]
        others = [pane for pane in self.panes if not pane.needs_operator]
        return in_need + sorted(others, key=_by_name)

    @cached_property
    def wall_position(self) -> dict[str, int]:
        return {pane.id: number for number, pane in enumerate(self.wall_order)}

    def next_in_need(self, after: str | None, step: int) -> Pane | None:
        """The next pane that needs the operator. When none does, the next one with an unread answer."""
        start = self.position.get(after or "", -1)
        total = len(self.selectable_rows)
        panes: list[Pane] = []
        for distance in range(1, total + 1):
            panes += self.selectable_rows[(start + step * distance) % total].panes
        in_need = [pane for pane in panes if is_in_need(pane)]
        unread = [pane for pane in panes if pane.unread and not is_stale(pane)]
        return next(iter(in_need or unread), None)


def _number_by_pane(rows: Sequence[Row]) -> dict[str, int]:
    return {pane.id: number for number, row in enumerate(rows) for pane in row.panes}


def _by_need(pane: Pane) -> tuple[int, bool, int, float, tuple[str, str]]:
    """Those who have waited longest come first. The rest go by name, so that they hold still."""
    waiting_since = pane.since if pane.needs_operator else 0.0
    urgency = _URGENCY[badge_kind(pane)]
    return (_tier(pane), is_stale(pane), urgency, waiting_since, _by_name(pane))


def _tier(pane: Pane) -> int:
    """The list's parts, from the top. Within each the stale come last, and then the badge decides."""
    if pane.needs_operator:
        return 0
    if will_go_on(pane):
        return 1
    if has_exited_cleanly(pane):
        return 4
    return 3 if pane.acknowledged or not has_pane(pane) else 2


def _by_name(pane: Pane) -> tuple[str, str]:
    """Namesakes on several hosts stand together."""
    return (_natural_order(bare_name(pane)), _natural_order(pane.name))


@lru_cache(maxsize=32_768)
def _natural_order(name: str) -> str:
    """A sort key that puts "api-2" before "api-10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(8), name.casefold())


def _folded_rows(panes: Sequence[Pane]) -> list[Row]:
    """Those of an incident who will go on by themselves are kept apart from those who wait for the operator.

    So are the stale, since an action on a row covers all of it.
    """
    incidents = defaultdict(list)
    for pane in panes:
        if pane.incident:
            incidents[pane.incident, will_go_on(pane), is_stale(pane)].append(pane)
    rows = []
    for pane in panes:
        stopped_together = incidents[pane.incident, will_go_on(pane), is_stale(pane)] if pane.incident else []
        if len(stopped_together) < SMALLEST_FOLDED_INCIDENT:
            rows.append(Row((pane,)))
        elif pane is stopped_together[0]:
            rows.append(Row(tuple(stopped_together)))
    return rows


def _grouped_rows(panes: Sequence[Pane], grouping: str, accounts: Accounts | None) -> list[Row]:
    groups = defaultdict(list)
    for pane in panes:
        groups[_group_of(pane, grouping, accounts)].append(pane)
    rows = []
    for (heading, _), members in groups.items():
        rows.append(Row(tuple(members), heading))
        rows += [Row((pane,)) for pane in members]
    return rows


def _group_of(pane: Pane, grouping: str, accounts: Accounts | None) -> tuple[str, object]:
    """Its heading, and what tells apart two groups that have the same."""
    if grouping == "host":
        return (source_label(pane.source_id), pane.source_id)
    if grouping == "session":
        return (pane.tmux_session, pane.source_id)
    if grouping == "credential":
        account = accounts.get(pane.credential) if accounts else None
        return (account.name, account.key) if account else (pane.credential or "no credential", None)
    return ("stale" if is_stale(pane) else pane_badge(pane).word.lower(), None)


def _matching(panes: Sequence[Pane], words: str) -> Sequence[Pane]:
    """Every word must match. Only one that is nowhere as typed is matched loosely, so "api-1" never brings "api-2"."""
    if not words.strip():
        return panes
    texts = {pane.id: _searchable_text(pane) for pane in panes}
    everyone = panes
    for word in words.casefold().split():
        if word.startswith(HOST_FILTER):
            sources = _sources_called(word.removeprefix(HOST_FILTER), everyone)
            panes = [pane for pane in panes if pane.source_id in sources]
        elif any(word in text for text in texts.values()):
            panes = [pane for pane in panes if word in texts[pane.id]]
        elif any(word in _answer_of(pane) for pane in everyone):
            panes = [pane for pane in panes if word in _answer_of(pane)]
        else:
            panes = [pane for pane in panes if _resembles(word, pane, texts[pane.id])]
    return panes


def _sources_called(name: str, panes: Sequence[Pane]) -> set[SourceId]:
    """The beginning of a name will do, unless it is a whole name: "gpu-1" never brings "gpu-10"."""
    labels = {source: source_label(source).casefold() for source in {pane.source_id for pane in panes}}
    exact = {source for source, label in labels.items() if name in (label, source.host.casefold())}
    return exact or {source for source, label in labels.items() if label.startswith(name)}


def _searchable_text(pane: Pane) -> str:
    prompt = pane.turn.prompt[:1000] if pane.turn else ""
    state = f"{pane.state} {pane_badge(pane).word}{' stale' if is_stale(pane) else ''}"
    fields = (pane.name, pane.id, pane.cwd, pane.branch, state, pane.agent, pane.credential, pane.model, prompt)
    return join_present("\n", fields).casefold()


def _answer_of(pane: Pane) -> str:
    """Of its latest turn. So long a text has most short words, so it counts only for one that nothing else has."""
    return (pane.turn.answer or pane.turn.partial or "").casefold() if pane.turn else ""


def _resembles(word: str, pane: Pane, text: str) -> bool:
    from rapidfuzz import fuzz  # it takes 4 MB, and many consoles never need it

    # Each test of membership consumes the iterator up to its match, so the letters must come in order.
    remaining_letters = iter(pane.name.casefold())
    if all(letter in remaining_letters for letter in word):
        return True
    return len(word) > 3 and fuzz.partial_ratio(word, text, score_cutoff=80) > 0
