"""A folder, a tmux server and an environment that belong to the demo, and are gone when it is."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from fleetview.core.model.errors import TmuxError

# It starts the server, and clears up when its input ends. That happens however this process ends, `kill -9` included.
# The agents die first, because one that is still running would write its folders again.
_CLEANER_SCRIPT = """
socket=$1/demo
tmux -u -S "$socket" -f /dev/null start-server \\; set -s exit-empty off \\; set -g remain-on-exit on \\; \\
    set -g default-shell /bin/sh 2>&1 </dev/null
trap '' HUP INT TERM PIPE
echo started
read -r _
kill -9 $(tmux -N -S "$socket" list-panes -a -F '#{?pane_dead,,#{pane_pid}}')
tmux -N -S "$socket" kill-server
rm -rf "$1" || rm -rf "$1"
"""
_PASSED_ON = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TERMINFO", "TERMINFO_DIRS")


@contextmanager
def private_sandbox() -> Iterator[Path]:
    """A folder with `home` in it, and `demo`, the socket of a tmux server that knows none of the user's keys."""
    # A socket's path may be about 100 bytes long, which the temporary folder of macOS nearly uses up.
    folder = Path(tempfile.mkdtemp(prefix="fleetview-", dir="/tmp")).resolve()
    with subprocess.Popen(
        ["/bin/sh", "-c", _CLEANER_SCRIPT, "fleetview-cleaner", folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env=bare_environment(folder),
        start_new_session=True,
        text=True,
    ) as cleaner:
        assert cleaner.stdout is not None
        first_line = cleaner.stdout.readline().strip()
        if first_line != "started":
            raise TmuxError(f"the demo's tmux server did not start: {first_line}")
        (folder / "home").mkdir()
        yield folder


def bare_environment(sandbox: Path) -> dict[str, str]:
    """It has none of the user's keys, and leads to none of the user's files or tmux servers."""
    passed_on = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    return {"PATH": os.defpath, **passed_on, "HOME": str(sandbox / "home"), "TMUX_TMPDIR": str(sandbox)}


@contextmanager
def environment_with(changes: Mapping[str, str | None]) -> Iterator[None]:
    """Change this process's environment for a while. None unsets a variable."""
    before = {name: os.environ.get(name) for name in changes}
    try:
        _apply(changes)
        yield
    finally:
        _apply(before)


def _apply(changes: Mapping[str, str | None]) -> None:
    for name, value in changes.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
