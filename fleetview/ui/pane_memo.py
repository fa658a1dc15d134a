"""Working something out once for each pane, and again only when that pane has changed."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from fleetview.core.model.view import Pane

ValueT = TypeVar("ValueT")


class PaneMemo(Generic[ValueT]):
    """It goes by identity, since hashing a pane would cost more than it saves. It keeps only the latest panes."""

    def __init__(self, work_out: Callable[[Pane], ValueT]) -> None:
        self._work_out = work_out
        self._known: dict[str, tuple[Pane, ValueT]] = {}

    def values(self, panes: Sequence[Pane]) -> list[ValueT]:
        entries = []
        for pane in panes:
            entry = self._known.get(pane.id)
            entries.append(entry if entry and entry[0] is pane else (pane, self._work_out(pane)))
        self._known = {entry[0].id: entry for entry in entries}
        return [value for _, value in entries]
