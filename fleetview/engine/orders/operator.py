"""An operator's direct writes to the ledger. None of them touches a pane."""

from collections.abc import Callable

from msgspec.structs import replace

from fleetview.core.credentials import health
from fleetview.core.model.credential import CredentialState
from fleetview.core.model.enums import Outcome
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.inputs import AbandonPrompt, ForceSettle
from fleetview.core.model.turn import ForcedBy, Turn
from fleetview.core.model.turn_state import TurnState
from fleetview.core.model.view import Credential, Pane, Quarantine
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.core.text.format import one_line
from fleetview.core.text.match import no_such_name
from fleetview.core.turns.step import step
from fleetview.engine.credentials.placement import identify_credentials
from fleetview.engine.credentials.store import Author, CredentialStore
from fleetview.engine.monitor import Monitor
from fleetview.engine.order_writer import OrderWriter
from fleetview.engine.orders.login import login
from fleetview.engine.turn_writer import writing_turns

_LONGEST_REASON = 1000
_NO_REASON = "no reason given"


def quarantine(monitor: Monitor, name: str, seconds: float | None, reason: str) -> Credential:
    now = monitor.context.clock.now()
    until = None if seconds is None else now + seconds
    order = Quarantine(login(), _as_reason(monitor, reason) or _NO_REASON, now, until)
    return _change_credential(monitor, name, lambda state: health.quarantined(state, order), Author(now, order.by))


def release(monitor: Monitor, name: str, reason: str) -> Credential:
    """It also counts against evidence that the watcher has yet to read."""
    now = monitor.context.clock.now()
    author = Author(now, login(), _as_reason(monitor, reason) or _NO_REASON)
    return _change_credential(monitor, name, lambda state: health.released(state, now), author)


def force_settle(monitor: Monitor, turn_id: str, outcome: Outcome, reason: str) -> Turn:
    forced_by = ForcedBy(login(), _as_reason(monitor, reason))
    return close_turn(monitor, ForceSettle(monitor.context.clock.now(), turn_id, outcome, forced_by))


def close_turn(monitor: Monitor, order: ForceSettle | AbandonPrompt) -> Turn:
    """Refused if the turn has settled. The watcher takes the change in with its next pass."""
    ledger = monitor.ledgers.writer()
    with ledger.transaction():
        turn = ledger.turns.get(order.turn_id)
        origin = ledger.turns.origin_of(order.turn_id)
        if turn is None or origin is None:
            raise FleetviewError(f"the ledger has no turn {order.turn_id}")
        _, changes = step(TurnState(turns=(turn,)), order)
        checkpoint = ledger.runs.checkpoint(origin.run)
        with writing_turns(ledger, CredentialStore(ledger, monitor.context), order.now) as writer:
            [closed] = writer.write(changes, origin, checkpoint.credential if checkpoint else None)
    return closed


def acknowledge(monitor: Monitor, subject: Pane | Worker) -> None:
    """A lost worker stays acknowledged when its dead pane goes."""
    ledger = monitor.ledgers.writer()
    with ledger.transaction():
        if isinstance(subject, Pane):
            ledger.runs.acknowledge(monitor.runs.get(subject.id, 0), subject)
        worker = ledger.workers.get(subject.worker if isinstance(subject, Pane) else subject.id)
        if worker and worker.state is WorkerState.LOST:
            ledger.workers.save(replace(worker, is_acknowledged=True))


def call_off_recovery(monitor: Monitor, worker: str | None, what_was_done: str) -> bool:
    """The operator has taken this work in hand. Returns whether an order was waiting."""
    ledger = monitor.ledgers.writer()
    with ledger.transaction():
        writer = OrderWriter(ledger, monitor.context.socket, monitor.context.clock.now())
        return writer.dismiss(worker, f"{login()} {what_was_done}")


def mark_read(monitor: Monitor, pane: Pane) -> None:
    if pane.turn and pane.unread:
        monitor.ledgers.writer().runs.mark_read(monitor.runs.get(pane.id, 0), pane.turn.id)


def _as_reason(monitor: Monitor, typed: str) -> str:
    return one_line(monitor.context.intake.text(typed), _LONGEST_REASON)


def _change_credential(
    monitor: Monitor, typed: str, how: Callable[[CredentialState], CredentialState], author: Author
) -> Credential:
    ledger = monitor.ledgers.writer()
    identify_credentials(monitor)
    with ledger.transaction():
        store = CredentialStore(ledger, monitor.context)
        name = _credential_called(store, typed)
        store.change(name, how, author)
    return health.describe(store.known.by_name[name], monitor.view.panes, author.now)


def _credential_called(store: CredentialStore, typed: str) -> str:
    exact = store.known.get(typed)
    if exact:
        return exact.name
    names = store.known.by_name.keys()
    alike = [name for name in names if name.casefold() == typed.strip().casefold()]
    if len(alike) != 1:
        raise no_such_name("credential", typed, names)
    return alike[0]
