"""Where fleetview keeps its files."""

import hashlib
import os
from pathlib import Path

from fleetview.host.machine import this_machine
from fleetview.host.mounts import is_on_network
from fleetview.settings.state_folder import state_folder


def settings_folder() -> Path:
    """Holds `config.toml`, `themes/` and `rules/`."""
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "fleetview"


def user_rule_files() -> list[Path]:
    return sorted((settings_folder() / "rules").glob("[!.]*.[tT][oO][mM][lL]"))


def prices_path() -> Path:
    """The list prices that have been looked up. The file can be removed at any time."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fleetview/prices.json"


def common_ledger_path() -> Path:
    return state_folder() / "ledger.sqlite"


def ledger_path() -> Path:
    """SQLite cannot share a file between machines, so on a network home each machine has its own."""
    if is_on_network(state_folder()):
        return state_folder() / f"ledger-{this_machine().name}.sqlite"
    return common_ledger_path()


def ticket_path(worker: str) -> Path:
    """Where the launcher finds how to start a worker's agent."""
    return state_folder() / "launches" / worker


def lock_path(subject: str) -> Path:
    return state_folder() / "locks" / hashlib.sha256(subject.encode(errors="replace")).hexdigest()[:16]
