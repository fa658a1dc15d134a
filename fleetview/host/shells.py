"""Input that a shell has taken without showing it."""

from pathlib import Path

from fleetview.host.failures import answer_or

_WITHOUT_LINE_EDITOR = ("sh", "dash", "ash")


def bytes_read(pid: int) -> int:
    """For a shell that relies on its terminal to show what is typed, which a killed agent leaves switched off.

    0 for any other shell, and on a system that does not tell.
    """

    def read() -> int:
        task = Path(f"/proc/{pid}/task/{pid}")  # the process's own counter would include its children's
        if (task / "comm").read_text().strip() not in _WITHOUT_LINE_EDITOR:
            return 0
        return int((task / "io").read_text().split()[1])

    return answer_or(0, f"process {pid}", read)
