"""The name under which an operator's orders are recorded."""

import getpass
import os

from fleetview.core.model.order import RECOVERY
from fleetview.core.model.view import WATCHER


def login() -> str:
    """An operator must not be taken for the watcher, whose quarantines a good turn lifts, or for recovery."""
    try:
        name = getpass.getuser()
    except (KeyError, OSError):
        name = f"uid {os.getuid()}"
    return f"{name} (operator)" if name in (WATCHER, RECOVERY) else name
