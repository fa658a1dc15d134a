"""A ticket: the private file in which a command and its environment reach a new agent.

An environment can hold keys, and anyone can read tmux's command lines. So a pane is given only the launcher and the
ticket's path. The launcher removes the file as it reads it.
"""

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct, to_builtins

from fleetview.core.model.errors import FleetviewError


class Ticket(Struct, frozen=True):
    """What to run. Its variables can hold secrets: never log or show it."""

    argv: tuple[str, ...]
    folder: str
    variables: Mapping[str, str]  # the whole environment, but for what tmux sets in each pane
    inherited: tuple[str, ...] = ()  # where the pane or its shell has one of these, that value counts


def launcher_command(path: Path) -> tuple[str, ...]:
    return sys.executable, "-I", "-S", str(Path(__file__).with_name("launcher.py")), str(path)


def write_ticket(path: Path, ticket: Ticket) -> None:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            json.dump(to_builtins(ticket), file)
    except OSError as error:
        raise FleetviewError(f"{path} cannot be written: {error.strerror}") from error


def withdraw_ticket(path: Path) -> bool:
    """True if no launcher had taken it. Then none ever will."""
    try:
        path.unlink()
    except FileNotFoundError:
        return False
    return True
