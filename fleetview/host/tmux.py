"""One tmux server, spoken to through short-lived clients.

No client ever attaches: an attached one changes what the user sees, and can crash the server. libtmux has no
timeouts and reports an unreachable server as an empty one, so these calls go to tmux itself. Where
`pane_control` uses libtmux, its commands come through here too.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from fleetview.core.model.errors import NoNewsError, TmuxError
from fleetview.host.failures import is_shortage

TIMEOUT = 3.0
_START_TIMEOUT = 20.0  # a new server first runs the user's configuration, with its plugins
INSTALL_HINT = "tmux is not installed: run 'brew install tmux' or 'sudo apt install tmux'."


class NoServerError(TmuxError):
    """Nothing listens on the socket."""


class TmuxNotAskedError(TmuxError, NoNewsError):
    """No client could be started, for lack of file descriptors, memory or processes."""


def socket_folder() -> Path:
    return Path(os.environ.get("TMUX_TMPDIR") or "/tmp", f"tmux-{os.getuid()}")


class Server(Struct, frozen=True):
    """A tmux server, known by the path of its socket."""

    socket: str

    @classmethod
    def choose(cls, path: str | None = None, name: str | None = None) -> "Server":
        """The server that `tmux -S PATH -L NAME` would talk to."""
        if not path and not name:
            path = os.environ.get("TMUX", "").rsplit(",", 2)[0]
        return cls(os.path.realpath(path or socket_folder() / (name or "default")))

    @classmethod
    def called(cls, name_or_path: str) -> "Server":
        return cls(os.path.realpath(socket_folder() / name_or_path))

    @property
    def name(self) -> str:
        return Path(self.socket).name

    @property
    def own_pane(self) -> str | None:
        """The pane that this process runs in, if it is one of this server's."""
        if os.environ.get("TMUX") and Server.choose() == self:
            return os.environ.get("TMUX_PANE")
        return None

    def command(self, *words: str) -> list[str]:
        # -u keeps glyphs whole in a locale that is not UTF-8, and -N starts no server.
        return ["tmux", "-u", "-N", "-S", self.socket, *words]

    def run(
        self, *words: str, stdin: bytes = b"", in_part: bool = False, start_server_with: Mapping[str, str] | None = None
    ) -> str:
        """With `in_part`, whatever a script printed is returned even if some of its lines failed.

        With `start_server_with`, a server that is not running is started, and has that environment.
        """
        import subprocess  # a command beside a watcher may never come here

        command = self.command(*words)
        timeout = TIMEOUT
        if start_server_with is not None:
            command.remove("-N")
            timeout = _START_TIMEOUT
        try:
            done = subprocess.run(
                command, input=stdin, capture_output=True, timeout=timeout, check=False, env=start_server_with
            )
        except FileNotFoundError as error:
            raise TmuxError(INSTALL_HINT) from error
        except subprocess.TimeoutExpired as error:
            raise TmuxError(f"tmux did not answer within {timeout:g} s") from error
        except OSError as error:
            kind = TmuxNotAskedError if is_shortage(error) else TmuxError
            raise kind(f"tmux could not be run: {error.strerror}") from error
        if done.returncode and not (in_part and done.stdout):
            raise self._refusal(done.stderr.decode(errors="replace").strip())
        return done.stdout.decode(errors="replace")

    def _refusal(self, message: str) -> TmuxError:
        if message.startswith("no server running") or message.endswith("(No such file or directory)"):
            return NoServerError(f"no tmux server is running on {self.socket}")
        return TmuxError(f"tmux: {message}")


def literal(word: str) -> str:
    """An argument that tmux will not take for the end of a command."""
    return word[:-1] + "\\;" if word.endswith(";") else word
