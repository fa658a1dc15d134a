"""Where fleetview keeps its files."""

import os
from pathlib import Path


def settings_folder() -> Path:
    """Holds `config.toml`, `themes/` and `rules/`."""
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "fleetview"


def state_folder() -> Path:
    """Holds the ledger and the log."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "fleetview"


def ledger_path() -> Path:
    return state_folder() / "ledger.sqlite"
