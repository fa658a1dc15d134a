"""Prompts that were written and have not reached an agent."""

from collections.abc import Sequence

from fleetview.core.model.order import Order, OrderState
from fleetview.core.model.view import Event


class Drafts:
    """Each comes back in the prompt's box, the latest first."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._queued: dict[str, str] = {}  # By the order's id. An event has only the beginning of a text.

    def keep(self, text: str) -> None:
        if text and text not in self._texts:
            self._texts.append(text)

    def take(self) -> str:
        return self._texts.pop() if self._texts else ""

    def note_queued(self, order: Order, text: str) -> None:
        self._queued[order.id] = text

    def reclaim(self, events: Sequence[Event]) -> list[Order]:
        """Keep the text of each order from this console that has failed, and return those orders."""
        failed = []
        for event in events:
            order = event.order
            if order is None or order.is_live or order.id not in self._queued:
                continue
            text = self._queued.pop(order.id)
            if order.state is OrderState.FAILED:
                self.keep(text)
                failed.append(order)
        return failed
