"""Long work on the ledger goes in short transactions, so that watchers can write between them."""

from fleetview.engine.monitor import Monitor

_PAUSE = 0.11  # a writer that waits for SQLite's lock tries again every 100 ms


def pause_for_others(monitor: Monitor) -> None:
    """This process may be the watcher itself, and must then go on watching."""
    if monitor.leadership.is_watching:
        monitor.leadership.step()
    monitor.context.clock.sleep(_PAUSE)
