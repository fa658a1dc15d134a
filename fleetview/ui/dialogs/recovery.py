"""Offers the ways in which stopped work can go on, each with the orders that it would give."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from fleetview.core.model.errors import UsageError
from fleetview.core.model.order import Order
from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import FleetView, Pane
from fleetview.engine.fleet import AfterLimit, RecoverResult
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.dialogs.report import remark_lines
from fleetview.ui.dialogs.subjects import few_pane_lines
from fleetview.ui.format.orders import PLAN_SIGN, plan_text
from fleetview.ui.format.phrases import name_panes, release_time
from fleetview.ui.lines.styles import BAD, HEADING, MUTED, QUIET, STRONG, TITLE, WARNING, WORKING
from fleetview.ui.lines.text import BLANK, fit, gap, indent, safe_span, width_of, wrap
from fleetview.ui.sources import Sources

_WIDEST_NAME = 24
_LEAST_ORDERS_SHOWN = 2


class _Way(NamedTuple):
    label: str
    key: str


_WAYS = {
    AfterLimit.STAY: _Way("Wait for the reset", "w"),
    AfterLimit.MOVE: _Way("Move now", "m"),
    AfterLimit.BEST: _Way("Recover", "y"),
}


class RecoveryDialog(Dialog[AfterLimit]):
    """A way can be chosen once its preview has come, and only if that has an order."""

    WIDTH = 96

    def __init__(self, panes: Sequence[Pane], ways: Sequence[AfterLimit], view: FleetView, sources: Sources) -> None:
        choices = [Choice(_WAYS[way].label, _WAYS[way].key, partial(self._chosen, way)) for way in ways]
        super().__init__(f"Recover {name_panes(panes)}?", choices)
        self._panes = panes
        self._view = view
        self._sources = sources
        self._previews: Mapping[AfterLimit, RecoverResult] = {}
        self._status = Span("Looking…", MUTED)

    def show_previews(self, previews: Mapping[AfterLimit, RecoverResult]) -> None:
        self._previews = previews
        self.show_error("")

    def show_failure(self, why: str) -> None:
        self._status = Span(why, BAD)
        self.show_error("")

    def body_lines(self, width: int) -> list[Line]:
        lines = self._cause(width)
        if not self._previews:
            return [*lines, BLANK, *wrap(self._status.text, width, self._status.ink)]
        # Each way gets an equal share, so that a long list of one does not push the other out of sight.
        share = (self.body_room - len(lines)) // len(self._previews)
        for way, preview in self._previews.items():
            heading = (Span(_WAYS[way].key, TITLE), gap(), Span(_WAYS[way].label.upper(), HEADING))
            lines += [BLANK, heading, *indent(self._preview_lines(preview, width - 2, share - 2), gap(2))]
        return lines

    def _cause(self, width: int) -> list[Line]:
        # An account that has stopped agents on several hosts is named once.
        incidents = {pane.incident: pane.credential for pane in reversed(self._panes) if pane.incident}.values()
        lines: list[Line] = []
        for credential in self._view.credentials:
            if credential.name in incidents and credential.quarantine:
                until = release_time(credential.quarantine, self._view.at)
                lines += wrap(f"■ {credential.ref.name} is quarantined until {until}.", width, BAD)
        return lines or few_pane_lines(self._panes)

    def _preview_lines(self, preview: RecoverResult, width: int, room: int) -> list[Line]:
        notes = [*remark_lines("✗", preview.failures, width, BAD), *remark_lines("▲", preview.notes, width, WARNING)]
        if not preview.orders:
            return notes or wrap("It would do nothing.", width, MUTED)
        most = max(_LEAST_ORDERS_SHOWN, room - len(notes))
        shown = preview.orders if len(preview.orders) <= most else preview.orders[: most - 1]
        name_width = min(_WIDEST_NAME, max(width_of((safe_span(self._sources.name_of(order)),)) for order in shown))
        lines = [self._order_line(order, name_width) for order in shown]
        if len(shown) < len(preview.orders):
            lines.append((Span(f"… and {len(preview.orders) - len(shown)} more", QUIET),))
        return lines + notes

    def _order_line(self, order: Order, name_width: int) -> Line:
        name = fit((safe_span(self._sources.name_of(order), STRONG),), name_width)
        return (*name, gap(2), safe_span(f"{PLAN_SIGN} {plan_text(order, self._view.at)}", WORKING))

    def _chosen(self, way: AfterLimit) -> AfterLimit:
        if way not in self._previews:
            raise UsageError("The preview has yet to come.")
        if not self._previews[way].orders:
            raise UsageError("That would do nothing.")
        return way
