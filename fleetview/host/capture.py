"""Capturing many panes with one tmux client, which costs a thirtieth of one client for each."""

import secrets
from collections.abc import Mapping

from msgspec import Struct

from fleetview.host.panes import DOLLAR_PROBE, IDENTITY, as_written
from fleetview.host.tmux import Server

_HEADER = (
    IDENTITY + " #{pane_id} #{pane_tty} #{pane_width} #{pane_height}"
    " #{cursor_flag} #{cursor_x} #{cursor_y} #{pane_in_mode} " + DOLLAR_PROBE
)


class Capture(Struct, frozen=True):
    """What one pane showed at one moment."""

    server: str  # its identity
    tty: str
    width: int
    height: int
    cursor: tuple[int, int] | None  # column and row in `text`, when it is shown
    title: str
    text: str  # scrollback first, where it was asked for
    is_in_mode: bool  # such as copy mode; `text` is then the screen beneath it
    position: tuple[int, int] = (0, 0)  # of the cursor, even when it is hidden

    @property
    def rows(self) -> tuple[str, ...]:
        return tuple(self.text.split("\n"))


def capture(server: Server, panes: Mapping[str, bool], history: int = 0) -> dict[str, Capture]:
    """Capture these pane ids, in colour where their value is true. One that has vanished is left out."""
    if not panes:
        return {}
    # A pane can print anything, and even this script, but not a nonce that is made afresh for each call.
    nonce = secrets.token_hex(8)
    commands = []
    for pane, coloured in panes.items():
        if pane[0] == "%" and pane[1:].isdigit():
            colour_flags = "-e -N " if coloured else ""
            print_header = f"display-message -p -t {pane} '{nonce}{_HEADER} #{{pane_title}}{nonce}'"
            commands.append(f"{print_header} ; capture-pane -p {colour_flags}-S {-history} -t {pane}\n")
    parts = server.run("source-file", "-", stdin="".join(commands).encode(), in_part=True).split(nonce)
    found = {}
    for header, body in zip(parts[1::2], parts[2::2], strict=False):
        identity, pane, tty, width, height, has_cursor, column, row, modes, probe, title = header.split(" ", 10)
        title = as_written(title, probe)
        # The body starts with the line break that ends the header.
        row_count = body.count("\n") - 1
        if pane in panes and row_count >= int(height):
            scrollback_rows = row_count - int(height)
            position = (int(column), scrollback_rows + int(row))
            cursor = position if has_cursor == "1" else None
            text = body[1:-1]
            found[pane] = Capture(identity, tty, int(width), int(height), cursor, title, text, modes != "0", position)
    return found
