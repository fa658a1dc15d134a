"""Where fleetview keeps what it has learnt. The status line needs it, and `paths` is slow to import."""

import os
from pathlib import Path


def state_folder() -> Path:
    """Holds the ledger and the log."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "fleetview"


def status_line_folder() -> Path:
    """Where `fleetview statusline` leaves its readings for the watcher."""
    return state_folder() / "status-line"
