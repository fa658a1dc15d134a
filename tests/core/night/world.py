"""A fleet with no tmux, no files and no clock, on which the real policy, stagger and credential rules are played.

The world knows when each account is really spent or overloaded. fleetview's side learns that only from turns.
"""

import random
from itertools import count

from msgspec.structs import replace

from fleetview.core.credentials import health
from fleetview.core.credentials.names import Credentials
from fleetview.core.credentials.ranking import Load
from fleetview.core.model.credential import CredentialState
from fleetview.core.model.enums import Cause, Outcome, State
from fleetview.core.model.launch import Launch
from fleetview.core.model.order import OrderKind, OrderState, Stage
from fleetview.core.model.recovery import Destination, Recovery
from fleetview.core.model.turn import Turn
from fleetview.core.model.values import Fault
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.core.orders.lifecycle import at_stage, ended
from fleetview.core.orders.queue import holds_prompts
from fleetview.core.recovery.case import Case
from fleetview.core.recovery.revision import revise
from fleetview.core.recovery.stagger import why_wait
from fleetview.core.recovery.stops import is_unfinished

TICK = 20.0
GUESS = 900.0
POOLS = {"a": "work", "b": "work", "c": "work", "d": "private"}
STEPS_OF_A_TASK = 4


class Night:
    def __init__(self, seed, workers=6, tasks=5):
        self.random = rng = random.Random(seed)
        switches = {name: rng.random() < 0.8 for name in ("resume", "retry", "restart", "failover", "restore")}
        if seed % 2 == 0:
            switches = dict.fromkeys(switches, True)
        self.settings = Recovery(**switches, stagger=rng.choice([0, 30, 50]), attempts=rng.choice([2, 5, 50]))
        self.now = 1_000_000.0
        self.boot = "0"
        self.credentials = {name: CredentialState(name, "claude") for name in POOLS}
        self.trouble = {}  # for each account: its cause, its end, and whether that is stated
        self.workers = {}
        for number in range(1, workers + 1):
            worker = Worker(f"agent-{number}", "claude", f"w{number}", pane="%1", launch=Launch(("claude",)), boot="0")
            self.workers[worker.id] = replace(worker, credential=rng.choice("aabcd"), session_id=worker.id)
        self.tasks_left = dict.fromkeys(self.workers, tasks)
        self.steps_left = dict.fromkeys(self.workers, 0)
        self.turns = {}
        self.orders = {}
        self.started = []  # each order as it was started, with its worker and the credentials at that moment
        self._numbers = count(1)

    def tick(self, is_calm=False):
        self.now += TICK
        if not is_calm:
            self._cause_trouble()
        for worker in list(self.workers.values()):
            self._let_model_reply(worker)
        self.credentials = {name: health.expired(state, self.now) for name, state in self.credentials.items()}
        for worker_id in self.workers:
            self._plan(worker_id)
        for worker_id in self.workers:
            self._carry_out(worker_id)

    def latest(self, worker_id):
        return self.turns.get(self.workers[worker_id].latest_turn)

    def orders_of(self, worker_id):
        return [order for order in self.orders.values() if order.worker == worker_id]

    def planned(self, worker_id):
        return next((order for order in self.orders_of(worker_id) if order.is_live), None)

    def revision_for(self, worker_id):
        worker = self.workers[worker_id]
        load = Load()
        for other in self.workers.values():
            load.count(other.credential, State.WORKING)
        case = Case(
            worker,
            Credentials(self.credentials, {}),
            self.latest(worker_id),
            earlier=tuple(order for order in self.orders_of(worker_id) if not order.is_live)[-12:],
            waiting=self.planned(worker_id),
            has_prompts=self.tasks_left[worker_id] > 0,
            destinations=tuple(Destination(name, pool == POOLS[worker.credential]) for name, pool in POOLS.items()),
            load=load,
            guessed_wait=GUESS,
            has_rebooted=worker.boot != self.boot,
        )
        return revise(case, self.settings, self.now)

    # The world

    def _cause_trouble(self):
        rng = self.random
        if rng.random() < 0.06:
            cause = rng.choice([Cause.SPENT, Cause.SPENT, Cause.OTHER])
            seconds = rng.uniform(100, 3000) if cause is Cause.SPENT else rng.uniform(20, 200)
            self.trouble[rng.choice("abcd")] = (cause, self.now + seconds, rng.random() < 0.7)
        if rng.random() < 0.05:
            victim = rng.choice(list(self.workers))
            if self.latest(victim) and self.latest(victim).is_open:
                self._lose(victim)
        if rng.random() < 0.004:
            self.boot += "+"
            for worker_id, worker in self.workers.items():
                if worker.state is WorkerState.RUNNING or self.planned(worker_id):
                    self._lose(worker_id, pane=None, went_with_server=True)

    def _lose(self, worker_id, **changes):
        turn = self.latest(worker_id)
        if turn and turn.is_open:
            self._settle(worker_id, replace(turn, outcome=Outcome.WORKER_EXITED))
        self._change(worker_id, state=WorkerState.LOST, ended_at=self.now, **changes)

    def _let_model_reply(self, worker):
        turn = self.latest(worker.id)
        if turn is None or not turn.is_open:
            return
        cause, until, is_stated = self.trouble.get(worker.credential, (None, 0, False))
        if self.now < until:
            outcome = Outcome.BACKEND_EXHAUSTED if cause is Cause.SPENT else Outcome.BACKEND_ERROR
            fault = Fault(cause, "overloaded", until if is_stated and cause is Cause.SPENT else None)
            self._settle(worker.id, replace(turn, outcome=outcome, fault=fault))
            return
        self.turns[turn.id] = turn = replace(turn, steps=turn.steps + 1, tokens=turn.tokens + 9)
        self.steps_left[worker.id] -= 1
        if self.steps_left[worker.id] == 0:
            self._settle(worker.id, replace(turn, outcome=Outcome.COMPLETED))

    # fleetview's side, with the engine's writes in their simplest form

    def _change(self, worker_id, **changes):
        self.workers[worker_id] = replace(self.workers[worker_id], **changes)

    def _settle(self, worker_id, turn):
        self.turns[turn.id] = turn = replace(turn, settled_at=self.now)
        self.credentials[turn.credential] = health.after_turn(self.credentials[turn.credential], turn, self.now, GUESS)
        self._change(worker_id, unfinished=is_unfinished(turn))

    def _store(self, order):
        order = replace(order, id=order.id or f"o{next(self._numbers)}")
        self.orders[order.id] = order

    def _plan(self, worker_id):
        revision = self.revision_for(worker_id)
        if revision.cancel:
            self._store(ended(self.planned(worker_id), OrderState.CANCELLED, self.now))
        for order in filter(None, (revision.update, revision.give)):
            self._store(order)
            if order.state is OrderState.FAILED:
                worker = self.workers[worker_id]
                self._change(worker_id, dismissed_turn=worker.latest_turn or "", was_left_dead=worker.went_with_server)

    def _is_blocked(self, credential):
        return bool(health.blocking_model(self.credentials[credential], None, self.now))

    def _carry_out(self, worker_id):
        worker = self.workers[worker_id]
        order = self.planned(worker_id)
        turn = self.latest(worker_id)
        is_free = worker.state is WorkerState.RUNNING and not (turn and turn.is_open)
        can_be_prompted = is_free and not self._is_blocked(worker.credential)
        if order is None:
            if can_be_prompted and self.tasks_left[worker_id] and not holds_prompts(worker, turn):
                assert self.steps_left[worker_id] == 0, "a prompt ran on top of unfinished work"
                self.tasks_left[worker_id] -= 1
                self.steps_left[worker_id] = STEPS_OF_A_TASK
                self._open_turn(worker, None)
        elif order.due_at <= self.now and (order.kind is OrderKind.RESTART or can_be_prompted):
            self._start(order, worker)

    def _start(self, order, worker):
        since = min(self.turns[order.continues].settled_at if order.continues else self.now, self.now - 60)
        on_account = [other for other in self.orders.values() if other.credential == order.credential]
        others = [other for other in on_account if other.is_live or (other.started_at or 0) >= since]
        is_staggered = order.kind is OrderKind.CONTINUE or order.moved_from
        if is_staggered and why_wait(order, others, self.turns, self.settings.stagger, self.now):
            return
        order = at_stage(order, Stage.TYPING, self.now)
        self.started.append((order, worker, dict(self.credentials)))
        if order.kind is OrderKind.CONTINUE:
            assert self.steps_left[worker.id] > 0, "finished work was continued"
            order = replace(order, turn=self._open_turn(worker, order.continues))
        self._store(ended(order, OrderState.DONE, self.now))
        if order.kind is OrderKind.RESTART:
            self._come_back(order, worker)

    def _come_back(self, order, worker):
        back = {"state": WorkerState.RUNNING, "pane": "%1", "went_with_server": False, "is_resumed": True}
        self._change(worker.id, credential=order.credential, boot=self.boot, **back)
        if order.text:
            follow_up = replace(order, id="", kind=OrderKind.CONTINUE, state=OrderState.WAITING, started_at=None)
            self._store(replace(follow_up, given_at=self.now, due_at=self.now, follows_restart=True, is_restore=False))

    def _open_turn(self, worker, continues):
        turn_id = f"t{next(self._numbers)}"
        turn = Turn(turn_id, "%1", worker.name, "claude", self.now, key=turn_id, credential=worker.credential)
        self.turns[turn_id] = replace(turn, worker=worker.id, continues=continues)
        self._change(worker.id, latest_turn=turn_id, unfinished=False, is_resumed=False)
        return turn_id
