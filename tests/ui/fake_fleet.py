"""A fleet that shows what a test gives it, and writes down what it is told to do."""

import threading

from msgspec.structs import replace

from fleetview.core.history.words import TurnTexts, Words, fold
from fleetview.core.model.changes import ChangeSet
from fleetview.core.model.enums import State
from fleetview.core.model.errors import UsageError
from fleetview.core.model.history import Digest, Found, Hit
from fleetview.core.model.ids import Ref
from fleetview.core.model.order import RECOVERY, Order, OrderKind
from fleetview.core.model.parsed_screen import NearMiss
from fleetview.core.model.recovery import Destination
from fleetview.core.model.view import Conversation, Explanation, Pane
from fleetview.core.model.worker import Worker
from fleetview.engine.fleet import AfterLimit, AnswerResult, InterruptResult, RecoverResult, RestoreResult, WorkerResult
from fleetview.engine.read.updates import fetch_update
from fleetview.ui.lines.text import text_of
from tests.ui import sample, sample_usage

PLAIN_CALLS = (
    "quarantine",
    "release",
    "settle",
    "acknowledge",
    "mark_read",
    "type",
    "close_worker",
    "release_orders",
    "edit_order",
)
PAGE = 50


class FakeFleet:
    def __init__(self, view=sample.VIEW):
        self.view = view
        self.screens, self.scrollback, self.talk, self.loaded = {}, {}, {}, {}
        self.calls, self.pending_alerts = [], []
        self.change_sets = {}  # By the name of a worker or a turn.
        self.refusal = None
        self.refusals = {}  # By a call's name and its target.
        self.doubts = {}  # The fields of a destination, by pane and credential.
        self.ended = []
        self.arrival = {}  # The fields of a start's or a restart's result.
        self.unrestored = ()
        self.why_no_move = None
        self.turns_of = {}  # By pane or worker.
        self.night = None  # The digest.
        self.searched, self.digests_since = [], []
        self.open_count = 0
        self._woken = threading.Event()
        self._fetched = None

    def open(self):
        self.open_count += 1
        return self

    def close(self):
        self.open_count -= 1

    def poll(self):
        return self.view

    def fetch(self, subscription):
        self._fetched = fetch_update(self, self.view, subscription, self._fetched)
        return self._fetched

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

    def history(self, pane, wanted):
        if pane is None:
            return self._all_turns()[-wanted.limit :]
        if pane.name in self.turns_of:
            return [turn for turn in self.turns_of[pane.name] if turn.pane or wanted.extended][-wanted.limit :]
        turn = self.pane(pane.name).turn
        return [turn] if turn else []

    def _all_turns(self):
        stored = [turn for turns in self.turns_of.values() for turn in turns]
        return [*stored, *(pane.turn for pane in self.view.panes if pane.turn)]

    def search(self, typed, since, limit):
        if self.refusal:
            raise self.refusal
        self.searched.append(typed)
        words = Words(typed)
        turns = [
            turn for turn in self._all_turns() if words.score(TurnTexts(fold(turn.prompt), fold(turn.answer or "")))
        ]
        return Found(tuple(Hit(turn, words.snippet(turn), 1) for turn in turns))

    def digest(self, since, limit):
        self.digests_since.append(since)
        waiting = tuple(pane for pane in self.view.panes if pane.needs_operator)
        return self.night or Digest(since, tuple(self._all_turns()), len(self._all_turns()), waiting=waiting)

    def reopen(self, turn):
        self._note("reopen", turn.name)
        return WorkerResult(Worker("reopened", "claude", "w99"))

    def warnings(self):
        return ()

    def usage(self, by, since=None, zone=None):
        return sample_usage.rows_of(by, since)

    def changes(self, subject, with_hunks=False):
        return self.change_sets.get(subject.name, ChangeSet(basis="since 0123abcd"))

    def explain(self, pane):
        for turn in self._all_turns():
            if turn.ref == pane:
                left = Pane(turn.pane, turn.name, "", turn.agent, State.ERROR, turn=turn)
                return Explanation(left, (f"the screen of {turn.id}",), is_past=True, seen_at=turn.settled_at)
        rows = tuple(map(text_of, self.pictures([pane])[pane].lines))
        return Explanation(self.pane(pane.name), rows, (NearMiss("retrying", 0, "inside a prompt"),))

    def alerts(self):
        return [self.pending_alerts.pop(0) for _ in range(len(self.pending_alerts))]

    def go_to(self, pane):
        return ["tmux", "attach", "-t", pane.name]

    def workers(self):
        running = [Worker(pane.name, pane.agent, pane.worker, target=pane.target) for pane in self.view.panes]
        return [*self.ended, *running, *self.view.lost]

    def orders(self, worker, only_live):
        return [order for order in self.view.orders if order.worker == self._worker(worker).id]

    def destinations(self, worker):
        agent = self._worker(worker).agent
        names = [credential.name for credential in self.view.credentials if credential.agent == agent]
        return [Destination(name, **self.doubts.get((worker.name, name), {})) for name in names]

    def _worker(self, ref):
        pane = next((pane for pane in self.view.panes if pane.id == ref.name), None)
        worker = next(worker for worker in self.workers() if worker.id == (pane.worker if pane else ref.name))
        return replace(worker, credential=pane.credential) if pane else worker

    def _note(self, *call):
        refusal = self.refusal or self.refusals.get(call[:2])
        if refusal:
            raise refusal
        self.calls.append(call)

    def send(self, request):
        self._note("steer" if request.steer else "send", request.pane.name, request.text)

    def queue(self, request):
        self._note("queue", request.pane.name, request.text)
        return Order(OrderKind.PROMPT, self._worker(request.pane).id, "operator", 0, id=f"o{100 + len(self.calls)}")

    def cancel(self, orders):
        (ref,) = orders
        self._note("cancel", ref.name)
        self.view = replace(self.view, orders=tuple(order for order in self.view.orders if order.id != ref.name))

    def move_order(self, ref, by):
        self._note("move_order", ref.name, by)
        orders = list(self.view.orders)
        position = [order.id for order in orders].index(ref.name)
        orders.insert(position + by, orders.pop(position))
        self.view = replace(self.view, orders=tuple(orders))

    def answer(self, pane, choice, dialog):
        self._note("answer", pane.name, choice, dialog)
        return AnswerResult(pane.name, self.pane(pane.name).dialog, choice)

    def interrupt(self, pane):
        self._note("interrupt", pane.name)
        return InterruptResult(pane.name, was_pressed=True)

    def start(self, request):
        self._note("start", request)
        return WorkerResult(Worker(request.name or request.agent, request.agent), **self.arrival)

    def restart(self, worker, credential, continues, force):
        self._note("restart", worker.name, credential, continues, force)
        return WorkerResult(replace(self._worker(worker), credential=credential or "team-b"), **self.arrival)

    def rename(self, worker, name):
        self._note("rename", worker.name, name)
        return replace(self._worker(worker), name=name)

    def restore(self, workers, confirmed=False, continues=True):
        found = [self._worker(ref) for ref in workers] or [each for each in self.view.lost if each.went_with_server]
        if not confirmed:
            return RestoreResult(tuple(found))
        self._note("restore", *(ref.name for ref in workers), continues)
        return RestoreResult(tuple(found[len(self.unrestored) :]), failures=self.unrestored)

    def recover(self, workers, dry_run=False, after_limit=AfterLimit.BEST):
        if not dry_run:
            self._note("recover", *(ref.name for ref in workers), after_limit)
        if after_limit is AfterLimit.MOVE and self.why_no_move:
            return RecoverResult(notes=(self.why_no_move,))
        orders = []
        for number, worker in enumerate(map(self._worker, workers)):
            order = Order(OrderKind.CONTINUE, worker.id, RECOVERY, 0, name=worker.name)
            if after_limit is AfterLimit.STAY:
                order = replace(order, due_at=sample.QUARANTINE.until + 60 + 8 * number)
            elif after_limit is AfterLimit.MOVE:
                order = replace(order, kind=OrderKind.RESTART, credential="team-b", moved_from=worker.credential)
            orders.append(order)
        return RecoverResult(tuple(orders))

    def __getattr__(self, name):
        if name not in PLAIN_CALLS:
            raise AttributeError(name)
        return lambda target, *rest: self._note(name, target.name, *rest)
