"""All that the policy knows about one worker."""

from msgspec import Struct, field

from fleetview.core.credentials.health import blocking_model
from fleetview.core.credentials.names import Credentials
from fleetview.core.credentials.ranking import Load
from fleetview.core.model.order import Order
from fleetview.core.model.recovery import Destination
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Pane, Quarantine
from fleetview.core.model.worker import Worker


class Case(Struct, frozen=True):
    """A worker whose work may have stopped, with its orders so far."""

    worker: Worker
    credentials: Credentials
    turn: Turn | None = None  # its latest
    pane: Pane | None = None
    earlier: tuple[Order, ...] = ()  # its last continuations and restarts that have ended, oldest first
    waiting: Order | None = None  # the one that is planned already
    has_prompts: bool = False  # some wait in its queue, and no failed order holds them
    destinations: tuple[Destination, ...] = ()
    load: Load = field(default_factory=Load)
    guessed_wait: float = 3600.0  # for a limit that states no reset
    has_rebooted: bool = False  # since the worker last ran
    is_ordered: bool = False  # an operator has asked for its recovery just now

    @property
    def credential(self) -> str | None:
        return self.credentials.present_name(self.worker.credential)

    def quarantines(self, credential: str | None, now: float) -> tuple[Quarantine, ...]:
        """Those that keep this worker's model from working there."""
        return blocking_model(self.credentials.get(credential), self.worker.model, now)

    @property
    def opening_order(self) -> Order | None:
        """The continuation that opened its latest turn."""
        return next((order for order in self.earlier if order.turn and order.turn == self.worker.latest_turn), None)
