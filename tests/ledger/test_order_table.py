"""What pruning keeps of orders and workers, and that no write overwrites one that it has not seen."""

import pytest
from msgspec.structs import replace

from fleetview.core.model.order import RECOVERY, Order, OrderKind, OrderState
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.opening import open_in_memory
from fleetview.ledger.orders import RECOVERIES_KEPT, TEXT_SHOWN, StaleOrderError
from fleetview.ledger.pruning import prune


@pytest.fixture
def ledger():
    return Ledger(open_in_memory())


def add_worker(ledger, state):
    return ledger.workers.add("socket", Worker("api", "claude", state=state, ended_at=1.0), 0.0).id


def test_pruning_keeps_what_waits_the_count_of_attempts_and_the_keys(ledger):
    lost = add_worker(ledger, WorkerState.LOST)
    closed = add_worker(ledger, WorkerState.CLOSED)
    prompt = Order(OrderKind.PROMPT, lost, "me", 1.0, text="task")
    waiting = ledger.orders.add(prompt)
    ledger.orders.add(replace(prompt, state=OrderState.DONE, key="job-7"))
    for worker in (lost, closed):
        for attempt in range(1, 21):
            ledger.orders.add(Order(OrderKind.CONTINUE, worker, RECOVERY, 1.0, state=OrderState.DONE, attempt=attempt))

    prune(ledger.database, before=100.0)
    kept, *recoveries = ledger.orders.of_server("socket")
    assert (kept.id, [order.attempt for order in recoveries]) == (waiting.id, list(range(21 - RECOVERIES_KEPT, 21)))
    assert ([worker.id for worker in ledger.workers.of_server("socket")], ledger.send_keys.all()) == ([lost], ["job-7"])


def test_of_two_writers_one_wins_and_a_text_that_was_cut_short_is_not_written_back(ledger):
    worker = add_worker(ledger, WorkerState.RUNNING)
    given = ledger.orders.add(Order(OrderKind.PROMPT, worker, "me", 1.0, text="é" * 5000))
    [seen] = ledger.orders.live_of_worker(worker)
    ledger.orders.save(replace(seen, state=OrderState.RUNNING))
    with pytest.raises(StaleOrderError):
        ledger.orders.save(replace(seen, state=OrderState.CANCELLED))
    assert (len(seen.text), ledger.orders.get(given.id).text) == (TEXT_SHOWN, given.text)


def test_a_damaged_order_hides_no_other(ledger):
    worker = add_worker(ledger, WorkerState.RUNNING)
    for text in ("first", "second"):
        ledger.orders.add(Order(OrderKind.PROMPT, worker, "me", 1.0, text=text))
    ledger.database.run("UPDATE orders SET details = '{' WHERE id = 1")
    assert [order.text for order in ledger.orders.of_server("socket")] == ["second"]
