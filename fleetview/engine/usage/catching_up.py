"""What a command does about the backlog before it answers: it counts for a while, and says if anything is left."""

from contextlib import suppress

from fleetview.core.model.errors import LedgerError, UsageError
from fleetview.engine.monitor import Monitor


def catch_up(monitor: Monitor, seconds: float = 1.5) -> None:
    stored = monitor.ledgers.stored
    if stored is None or not stored.usage_backlog.has_any():
        return
    from fleetview.engine.usage.backlog import work_off  # there is seldom a backlog

    # With --read-only, or with a ledger that cannot be written, there is only the warning.
    with suppress(LedgerError, UsageError):
        work_off(monitor.context, monitor.ledgers.writer(), seconds)
    if stored.usage_backlog.has_any():
        conversations = max(1, stored.usage_backlog.size())
        monitor.context.warn(
            f"usage is too low, because earlier conversations have yet to be counted (at least {conversations}); "
            "a console, the daemon or `fleetview usage` goes on with them, unless it is read-only"
        )
