"""Programs named `claude` and `codex` that start the simulated agents."""

import shlex
import sys
from pathlib import Path

FOLDER_VARIABLES = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}

_STARTER = """\
import sys
sys.path[0] = {root!r}
from fleetview.demo.simulator.program import main
main({agent!r})
"""


def install_launchers(folder: Path) -> Path:
    """Returns the folder, for PATH. A shebang line cannot hold a path with spaces, so a shell starts Python."""
    folder.mkdir(parents=True, exist_ok=True)
    for agent in FOLDER_VARIABLES:
        starter = folder / f"{agent}.py"
        launcher = folder / agent
        starter.write_text(_STARTER.format(root=str(Path(__file__).parents[2]), agent=agent), encoding="utf-8")
        command = shlex.join([sys.executable, "-S", "-E", str(starter)])
        launcher.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        launcher.chmod(0o700)
    return folder
