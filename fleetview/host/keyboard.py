"""Writing to one pane, and to no other.

`send-keys` goes to every pane of a window under `synchronize-panes`, and to tmux itself in copy mode. A pasted buffer
does neither, so keys travel that way too. The text goes over stdin, where no shell and no tmux parser sees it.
"""

import os
import re
import secrets
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fleetview.core.model.errors import TmuxError
from fleetview.host.panes import IDENTITY
from fleetview.host.tmux import Server


@dataclass(frozen=True, slots=True)
class Keyboard:
    server: Server
    identity: str  # of the server that the pane was seen on
    pane: str

    def press(self, keys: str) -> None:
        self._write(keys, f"-r {_raw_flag(self.server)}", refuse_in_mode=False)

    def paste(self, text: str) -> None:
        """As one bracketed paste. Copy mode would drop the brackets, and every line would then submit itself."""
        self._write(text, "-p", refuse_in_mode=True)

    def is_in_mode(self) -> bool:
        return self.server.run("display-message", "-p", "-t", self.pane, "#{pane_in_mode}").strip() not in ("", "0")

    def leave_mode(self) -> None:
        self.server.run("copy-mode", "-q", "-t", self.pane)

    def _write(self, text: str, flags: str, refuse_in_mode: bool) -> None:
        """The pane is tested and written to in one call, so nothing can change in between."""
        buffer = f"fleetview-{secrets.token_hex(8)}"
        obstacles = {
            f"#{{!=:{IDENTITY} #{{pane_id}},{self.identity} {self.pane}}}": "is gone",
            "#{pane_dead}": "is dead",
            "#{pane_input_off}": "has its input turned off",
        } | ({"#{pane_in_mode}": "is in copy mode"} if refuse_in_mode else {})
        obstacle = "".join(f"#{{?{test},{words}," for test, words in obstacles.items()) + "}" * len(obstacles)
        refuse = f"delete-buffer -b {buffer} ; display-message -p -t {self.pane} '!{obstacle.replace('%', '%%')}'"
        paste = f"paste-buffer -d {flags} -b {buffer} -t {self.pane}"
        words = ("load-buffer", "-b", buffer, "-", ";", "if-shell", "-F", "-t", self.pane, obstacle, refuse, paste)
        if text and (refusal := self.server.run(*words, stdin=text.encode(errors="replace")).strip()):
            raise TmuxError(f"pane {self.pane} {refusal.removeprefix('!') or 'is gone'}")


def is_in_foreground(pid: int) -> bool:
    """Whether a process would get what is typed at its terminal. If not, a shell would, and would run it."""
    try:
        if sys.platform == "linux":
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            return fields[2] == fields[5]
        listing = subprocess.run(["ps", "-o", "tpgid=", "-p", str(pid)], capture_output=True, timeout=3, check=False)
        return listing.stdout.strip() == b"%d" % os.getpgid(pid)
    except (OSError, subprocess.TimeoutExpired):
        return False


@cache
def _raw_flag(server: Server) -> str:
    """Later releases of tmux make control characters in a paste visible, unless told not to."""
    usage = server.run("list-commands", "paste-buffer")
    return "-S" if re.search(r"\[-\w*S\w*\]", usage) else ""
