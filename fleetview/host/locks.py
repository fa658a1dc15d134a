"""Locks that end with their process, however that ends."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fleetview.core.model.errors import FleetviewError


@contextmanager
def held_lock(path: Path) -> Iterator[bool]:
    """Whether it was free, and is now held. It never waits."""
    with ExitStack() as held:
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
            fcntl.flock(held.enter_context(path.open("rb")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_alone = True
        except BlockingIOError:
            is_alone = False
        except OSError as error:
            raise FleetviewError(f"{path} cannot be locked, so nothing was done: {error.strerror}") from error
        yield is_alone
