"""Finding this user's tmux servers, with no tmux client."""

import os
from pathlib import Path

from fleetview.host.tmux import socket_folder


def sockets_in_folder() -> list[str]:
    """Those that `tmux -L` can name. tmux leaves a socket behind when it ends, so not all have a server."""
    try:
        return sorted(os.path.realpath(path) for path in socket_folder().iterdir() if path.is_socket())
    except OSError:
        return []


def is_listening(path: str) -> bool:
    """It never waits. A server that hangs counts as running."""
    import socket  # with one server there is none to ask

    try:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            probe.connect(path)
    except BlockingIOError:
        return True
    except OSError:
        return False
    return True


def server_name(path: str) -> str:
    """As `-L` takes it where that is possible, and else as `-S` does."""
    is_in_folder = str(Path(path).parent) == os.path.realpath(socket_folder())
    return Path(path).name if is_in_folder else path
