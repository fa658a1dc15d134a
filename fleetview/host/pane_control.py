"""Making, replacing and removing panes, with libtmux.

libtmux has no timeouts, so each of its commands is routed through `Server.run`. Its lists of sessions and panes
would go round that route, and are not used.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import libtmux

from fleetview.core.model.errors import TmuxError
from fleetview.core.model.launch import Place
from fleetview.host.panes import IDENTITY
from fleetview.host.tmux import NoServerError, Server, literal

_REMAIN = "remain-on-exit"
_NEW_PANE = f"{IDENTITY} #{{pane_id}}"
_SIZE = (160, 48)  # tmux's own, of 80 by 24, makes the CLIs cut their dialogs short
_NOT_IN_A_SESSION_NAME = re.compile(r"[.:$\\\x00-\x1f\x7f]")


class NewPane(NamedTuple):
    """A pane that has just been made."""

    server: str  # its identity
    id: str


class _Reply(NamedTuple):
    """As much of libtmux's result as is needed. A refusal has been raised already."""

    stdout: list[str]
    stderr: tuple[str, ...] = ()
    returncode: int = 0


class _RoutedServer(libtmux.Server):
    def __init__(self, server: Server, first_environment: Mapping[str, str] | None) -> None:
        super().__init__(socket_path=server.socket)
        self._route = server
        self._first_environment = first_environment

    def cmd(self, cmd: str, *args: Any, target: str | int | None = None) -> Any:
        aim = ["-t", str(target)] if target is not None else []
        words = [literal(str(word)) for word in (cmd, *aim, *args)]
        starts_with = self._first_environment if cmd == "new-session" else None
        return _Reply(self._route.run(*words, start_server_with=starts_with).splitlines())


class PaneControl:
    """The panes of one server. With `first_environment`, a server that is not running is started with that."""

    def __init__(self, server: Server, first_environment: Mapping[str, str] | None = None) -> None:
        self._socket = Path(server.socket)
        self._tmux = _RoutedServer(server, first_environment)

    def _pane(self, pane: str) -> libtmux.Pane:
        return libtmux.Pane(server=self._tmux, pane_id=pane)

    def free_session_name(self, wanted: str) -> str:
        """As tmux would spell it, with a number after it if it is taken."""
        name = _NOT_IN_A_SESSION_NAME.sub("_", wanted)
        taken = self._sessions()
        numbered = (f"{name}-{number}" for number in range(2, len(taken) + 3))
        return next(free for free in (name, *numbered) if free not in taken)

    def make(self, place: Place, folder: str, command: Sequence[str]) -> NewPane:
        """In a new window of the place's session, or in a new session of that name."""
        session_id = self._sessions().get(place.session)
        # tmux expands formats in names and folders, and in nothing after them.
        words = ["-d", "-P", "-F", _NEW_PANE, "-c", _unexpanded(folder)]
        if place.window:
            words += ["-n", _unexpanded(place.window)]
        if session_id:
            reply = self._tmux.cmd("new-window", *words, "--", *command, target=f"{session_id}:")
        else:
            self._make_socket_folder()
            words += ["-s", _unexpanded(place.session)]
            words += ["-x", str(place.width or _SIZE[0]), "-y", str(place.height or _SIZE[1])]
            reply = self._tmux.cmd("new-session", *words, "--", *command)
        return NewPane(*reply.stdout[0].split())

    def replace(self, pane: str, folder: str, command: Sequence[str], kill: bool = False) -> None:
        """Without `kill`, tmux refuses a pane whose process still runs."""
        flags = ["-k"] if kill else []
        self._pane(pane).cmd("respawn-pane", *flags, "-c", _unexpanded(folder), "--", *command)

    def remove(self, pane: str) -> None:
        self._pane(pane).kill()

    def set_option(self, pane: str, name: str, value: str) -> None:
        """With an empty value, the pane has none of its own."""
        words = ["--", name, value] if value else ["-u", name]
        self._pane(pane).cmd("set-option", "-p", *words)

    def own_remain_option(self, pane: str) -> str:
        return "".join(self._pane(pane).cmd("show-options", "-pqv", _REMAIN).stdout)

    def set_remain_option(self, pane: str, value: str) -> None:
        self.set_option(pane, _REMAIN, value)

    def keep_after_crash(self, pane: str) -> None:
        """For a pane of fleetview's own making, which can then be restarted in place."""
        if self._pane(pane).cmd("show-options", "-pAv", _REMAIN).stdout == ["off"]:
            self.set_remain_option(pane, "failed")

    def _sessions(self) -> dict[str, str]:
        """Their ids, by their names."""
        try:
            lines = self._tmux.cmd("list-sessions", "-F", "#{session_id} #{session_name}").stdout
        except NoServerError:
            return {}
        return {name: session_id for session_id, _, name in (line.partition(" ") for line in lines)}

    def _make_socket_folder(self) -> None:
        """A reboot empties /tmp, and tmux makes no folder for a socket that it is given by its path."""
        try:
            self._socket.parent.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise TmuxError(f"{self._socket.parent} cannot be made: {error.strerror}") from error


def _unexpanded(text: str) -> str:
    return text.replace("#", "##")
