"""An operator's `prune`. It concerns the whole ledger, and so every tmux server of this host."""

from collections.abc import Callable
from math import inf

from msgspec.structs import replace

from fleetview.core.model.errors import UsageError
from fleetview.core.model.history import Pruning
from fleetview.core.model.ids import LOCAL_HOST
from fleetview.engine.history.batches import pause_for_others
from fleetview.engine.monitor import Monitor
from fleetview.engine.usage.catching_up import catch_up
from fleetview.ledger import pruning, space

_DAY = 86400
_LONGEST_LOCK = 0.4  # seconds between pauses
_PAGES_MERGED_AT_ONCE = 200


def prune(monitor: Monitor, before: float | None, confirmed: bool) -> Pruning:
    before = _from_settings(monitor) if before is None else before
    ledgers = monitor.ledgers
    turns, events = pruning.count_old(ledgers.stored.database, before) if ledgers.stored else (0, 0)
    plan = Pruning(LOCAL_HOST, before, turns, events, space.size_of(ledgers.path))
    if not confirmed:
        return plan

    catch_up(monitor, seconds=inf)  # the tokens of earlier turns can only be charged while those turns are there
    ledger = ledgers.writer()

    def remove_some() -> bool:
        with ledger.transaction():
            return pruning.prune(ledger.database, before)

    _repeat(monitor, remove_some)
    _repeat(monitor, lambda: ledger.index.merge(_PAGES_MERGED_AT_ONCE))
    _repeat(monitor, lambda: space.give_back_pages(ledger.database))
    space.empty_log(ledger.database)
    return replace(plan, bytes_after=space.size_of(ledgers.path))


def _from_settings(monitor: Monitor) -> float:
    keep_days = monitor.context.settings.history.keep_days
    if keep_days is None:
        raise UsageError("expected --before, such as `--before 30d`, or `keep_days` under [history] in the settings")
    return monitor.context.clock.now() - keep_days * _DAY


def _repeat(monitor: Monitor, step: Callable[[], bool]) -> None:
    clock = monitor.context.clock
    next_pause = clock.deadline(_LONGEST_LOCK)
    while step():
        if next_pause.has_passed:
            pause_for_others(monitor)
            next_pause = clock.deadline(_LONGEST_LOCK)
