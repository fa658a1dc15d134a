"""A fleet that shows what a test gives it, and writes down what it is told to do."""

import threading

from msgspec.structs import replace

from fleetview.core.model.errors import UsageError
from fleetview.core.model.ids import Ref
from fleetview.core.model.parsed_screen import NearMiss
from fleetview.core.model.view import Conversation, Explanation
from fleetview.engine.fleet import CarryResult, InterruptResult
from fleetview.ui.lines.text import text_of
from tests.ui import sample

ORDERS = ("quarantine", "release", "settle", "acknowledge", "mark_read", "type", "interrupt", "send", "carry_over")
PAGE = 50


class FakeFleet:
    def __init__(self, view=sample.VIEW):
        self.view = view
        self.screens, self.scrollback, self.talk, self.loaded = {}, {}, {}, {}
        self.orders, self.pending_alerts = [], []
        self.refusal = None
        self.open_count = 0
        self._woken = threading.Event()

    def open(self):
        self.open_count += 1
        return self

    def close(self):
        self.open_count -= 1

    def poll(self):
        return self.view

    def wait_for_change(self, at_most):
        self._woken.wait(at_most)
        self._woken.clear()

    def wake(self):
        self._woken.set()

    def pane(self, pane_id):
        return next(pane for pane in self.view.panes if pane.id == pane_id)

    def change(self, pane_id, **fields):
        panes = tuple(replace(pane, **fields) if pane.id == pane_id else pane for pane in self.view.panes)
        self.view = replace(self.view, panes=panes)

    def remove(self, pane_id):
        self.view = replace(self.view, panes=tuple(pane for pane in self.view.panes if pane.id != pane_id))

    def pictures(self, panes, history=0, frame=0):
        return {Ref(pane.id): self._picture(pane, history) for pane in self.view.panes if Ref(pane.id) in panes}

    def _picture(self, pane, history):
        screen = self.screens.get(pane.id) or sample.screen_of(pane)
        above = sample.picture(self.scrollback.get(pane.id, [])[-history:], height=0).lines if history else ()
        return replace(screen, lines=above + screen.lines)

    def conversation(self, ref, earlier=False):
        pane = ref.name
        if pane not in {each.id for each in self.view.panes}:
            raise UsageError(f"no pane {pane}")
        if pane not in self.talk:
            return sample.conversation_of(self.pane(pane))
        first = self.loaded.get(pane, len(self.talk[pane]) - PAGE)
        self.loaded[pane] = first = max(0, first - PAGE * earlier)
        return Conversation(tuple(self.talk[pane][first:]), has_earlier=first > 0)

    def turns(self, pane=None):
        turn = self.pane(pane.name).turn
        return [turn] if turn else []

    def explain(self, pane):
        rows = tuple(map(text_of, self.pictures([pane])[pane].lines))
        return Explanation(self.pane(pane.name), rows, (NearMiss("retrying", 0, "inside a prompt"),))

    def alerts(self):
        return [self.pending_alerts.pop(0) for _ in range(len(self.pending_alerts))]

    def go_to(self, pane):
        return ["tmux", "attach", "-t", pane.name]

    def __getattr__(self, name):
        if name not in ORDERS:
            raise AttributeError(name)

        def order(*arguments):
            if self.refusal:
                raise self.refusal
            target, *rest = (arguments[0].pane, arguments[0].text) if name == "send" else arguments
            self.orders.append((name, target.name, *rest))
            if name == "interrupt":
                return InterruptResult(target.name, was_pressed=True)
            return CarryResult("team-b", is_prompted=True)

        return order
