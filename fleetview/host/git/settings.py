"""Reading git's settings. `git config` takes no lock to read them, and runs nothing that they name."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from fleetview.host.clock import Deadline
from fleetview.host.git.running import GitFailedError, plain_environment, run_git


def read_settings(names: Iterable[str], git_folder: Path | None, deadline: Deadline) -> dict[str, str]:
    """Those that are set, of some names in lower case. With no git folder, only the user's and the system's."""
    environment = plain_environment() | {"GIT_DIR": str(git_folder or os.devnull)}
    pattern = "^({})$".format("|".join(map(re.escape, names)))
    try:
        output = run_git(["config", "--null", "--get-regexp", pattern], environment, deadline)
    except GitFailedError:
        return {}  # that is also how it says that none is set
    settings = {}
    for entry in filter(None, os.fsdecode(output.data).split("\0")):
        name, has_value, value = entry.partition("\n")
        settings[name] = value if has_value else "true"
    return settings
