"""Leaving out of a pushed view what no console shows. A call, such as `status`, still gets everything."""

from collections.abc import Mapping

from msgspec.structs import replace

from fleetview.core.memo import Memo
from fleetview.core.model.subscription import Update
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Event, Pane

_LONGEST_PROMPT = 2000
_LONGEST_IN_EVENT = 500


class Shortener:
    """What has not changed stays the same object."""

    def __init__(self) -> None:
        self._panes = Memo(_short_pane)
        self._events = Memo(_short_event)

    def shortened(self, updates: Mapping[str | None, Update]) -> dict[str | None, Update]:
        short = {}
        for server, update in updates.items():
            view = update.view
            view = replace(view, panes=self._panes.of_each(view.panes), events=self._events.of_each(view.events))
            short[server] = replace(update, view=view)
        self._panes.forget_unused()
        self._events.forget_unused()
        return short


def _short_pane(pane: Pane) -> Pane:
    """Its answer stays whole, since the console copies that."""
    if pane.turn is None or len(pane.turn.prompt) <= _LONGEST_PROMPT:
        return pane
    return replace(pane, turn=replace(pane.turn, prompt=_cut(pane.turn.prompt, _LONGEST_PROMPT)))


def _short_event(event: Event) -> Event:
    pane = event.pane
    if pane:
        pane = replace(pane, turn=_short_turn(pane.turn), recent=(), evidence=())
    return replace(event, pane=pane, turn=_short_turn(event.turn))


def _short_turn(turn: Turn | None) -> Turn | None:
    if turn is None:
        return None
    texts = {name: getattr(turn, name) for name in ("prompt", "answer", "late_answer", "partial", "error")}
    return replace(turn, **{name: _cut(text, _LONGEST_IN_EVENT) for name, text in texts.items() if text})


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
