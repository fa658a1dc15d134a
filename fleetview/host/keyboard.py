"""Writing to one pane, and to no other.

`send-keys` goes to every pane of a window under `synchronize-panes`, and to tmux itself in copy mode. A pasted buffer
does neither, so keys travel that way too. The text goes over stdin, where no shell and no tmux parser sees it.
"""

import os
import re
import secrets
import subprocess
import sys
from functools import cache

from msgspec import Struct

from fleetview.core.model.errors import NoNewsError, TmuxError
from fleetview.host.failures import answer_or
from fleetview.host.panes import IDENTITY
from fleetview.host.processes import leads_its_terminal
from fleetview.host.tmux import TIMEOUT, Server

ENTER = "\r"


class Keyboard(Struct, frozen=True):
    """Types into one pane. Each write raises `TmuxError`, with nothing typed, if the pane cannot take it."""

    server: Server
    identity: str  # of the server that the pane was seen on
    pane: str

    def press(self, keys: str) -> None:
        if keys == ENTER:
            # tmux pastes a line feed as Enter. So it need not be asked for its flags, while a dialog could open.
            self._write("\n", "", refuse_in_mode=False)
        else:
            self._write(keys, f"-r {_raw_flag(self.server)}", refuse_in_mode=False)

    def paste(self, text: str) -> None:
        """As one bracketed paste. Copy mode would drop the brackets, and every line would then submit itself."""
        self._write(text, "-p", refuse_in_mode=True)

    def leave_mode(self) -> None:
        self.server.run("copy-mode", "-q", "-t", self.pane)

    def _write(self, text: str, flags: str, refuse_in_mode: bool) -> None:
        """The pane is tested and written to in one call, so nothing can change in between."""
        if not text:
            return
        buffer = f"fleetview-{secrets.token_hex(8)}"
        obstacle = self._obstacle_format(refuse_in_mode)
        # `display-message` passes its format through strftime, which would take a pane id's percent sign.
        message = "!" + obstacle.replace("%", "%%")
        refuse = f"delete-buffer -b {buffer} ; display-message -p -t {self.pane} '{message}'"
        paste = f"paste-buffer -d {flags} -b {buffer} -t {self.pane}"
        load = ("load-buffer", "-b", buffer, "-")
        choose = ("if-shell", "-F", "-t", self.pane, obstacle, refuse, paste)
        refusal = self.server.run(*load, ";", *choose, stdin=text.encode(errors="replace")).strip()
        if refusal:
            raise TmuxError(f"pane {self.pane} {refusal.removeprefix('!') or 'is gone'}")

    def _obstacle_format(self, refuse_in_mode: bool) -> str:
        """A tmux format that expands to the first reason why the pane cannot be written to, or to nothing."""
        is_another_pane = f"#{{!=:{IDENTITY} #{{pane_id}},{self.identity} {self.pane}}}"
        obstacles = {
            is_another_pane: "is gone",
            "#{pane_dead}": "is dead",
            "#{pane_input_off}": "has its input turned off",
        }
        if refuse_in_mode:
            obstacles["#{pane_in_mode}"] = "is in copy mode"
        otherwise = ""
        for test, reason in reversed(obstacles.items()):
            otherwise = f"#{{?{test},{reason},{otherwise}}}"
        return otherwise


def is_in_foreground(pid: int) -> bool:
    """Whether a process would get what is typed at its terminal. If not, a shell would, and would run it."""
    if sys.platform == "linux":
        return leads_its_terminal(pid)
    return answer_or(False, f"process {pid}", lambda: _is_in_foreground_by_ps(pid))


def _is_in_foreground_by_ps(pid: int) -> bool:
    command = ["ps", "-o", "tpgid=", "-p", str(pid)]
    try:
        listing = subprocess.run(command, capture_output=True, timeout=TIMEOUT, check=False)
    except subprocess.TimeoutExpired as error:
        raise NoNewsError(f"ps did not answer within {TIMEOUT:g} s") from error
    return listing.stdout.strip() == b"%d" % os.getpgid(pid)


@cache
def _raw_flag(server: Server) -> str:
    """Later releases of tmux make control characters in a paste visible, unless told not to."""
    usage = server.run("list-commands", "paste-buffer")
    return "-S" if re.search(r"\[-\w*S\w*\]", usage) else ""
