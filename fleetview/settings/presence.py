"""When the operator last used a console on this machine. It is a file's modification time, so all consoles share it."""

import os
from contextlib import suppress

from fleetview.settings.state_folder import state_folder

_FILE_NAME = "last-seen"


def last_seen() -> float | None:
    try:
        return (state_folder() / _FILE_NAME).stat().st_mtime
    except OSError:
        return None


def note_seen(at: float) -> None:
    """Where this fails, the next digest only reaches further back."""
    path = state_folder() / _FILE_NAME
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        os.utime(path, (at, at))


def note_first_seen(at: float) -> None:
    """For whatever an operator starts before they leave, so that even their first console knows of the absence."""
    if last_seen() is None:
        note_seen(at)
