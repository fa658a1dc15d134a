"""What the screen says about the shell that an agent has left behind."""

import zlib
from collections.abc import Sequence

_PROMPT_SIGNS = "$#%>❯➜»λ›→✗)"
_COMPARED_CHARACTERS = 300


def prompt_checksum(rows: Sequence[str], cursor: tuple[int, int], has_just_ended: bool, bytes_read: int) -> int | None:
    """It changes when anything is typed or run there. None unless the cursor stands behind an empty prompt.

    A prompt that ends in a word and a space looks like a command that is half typed. It is believed only where nobody
    has had the time to type one.
    """
    from wcwidth import wcswidth  # it is slow to import, and most commands never come here

    column, row = cursor
    line = rows[row] if row < len(rows) else ""
    while line and wcswidth(line) > column:
        line = line[:-1]
    prompt = line.rstrip()
    if not prompt:
        return None
    ends_in_space = wcswidth(prompt) < column
    if prompt[-1] not in _PROMPT_SIGNS and not (ends_in_space and has_just_ended):
        return None
    # White space is left out, so that a resize changes nothing. Below the cursor, the agent's last frame may stand.
    text = "".join("".join(rows[: row + 1]).split())
    return zlib.crc32(f"{bytes_read} {text[-_COMPARED_CHARACTERS:]}".encode(errors="replace"))
