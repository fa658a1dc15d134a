"""Why a host could not be reached, from what its command printed, and how that is mended."""

import re
import shlex

from msgspec import Struct

from fleetview.core.text.format import one_line
from fleetview.core.text.key_like import mask_key_like

_SSH_FAILED = 255
_NOT_RUN = (126, 127)
_INSTALL = "install fleetview there, with `pipx install .` in a copy of its folder"
_UPGRADE = "upgrade it there, with `pipx install --force .` in a newer copy of its folder"
_NO_FLEETVIEW = re.compile(r"fleetview.*(not found|no such file)|no module named .?fleetview", re.IGNORECASE)
_METHODS = re.compile(r"Permission denied \(([\w,@.-]+)\)")
_REMOVE_OLD_KEY = re.compile(r"ssh-keygen -f .+ -R .+")
# ssh adds these to the line that has the cause.
_AFTERTHOUGHT = re.compile(r"Connection (closed|reset) by|Connection to .* closed|Try '.*' for help|Usage: ")


class LinkFailure(Struct, frozen=True):
    """What the operator is told."""

    error: str
    advice: str
    needs_operator: bool = False  # trying again would not help, and might get this machine banned


def diagnose(destination: str | None, command: str, exit_code: int | None, printed: str, why: str) -> LinkFailure:
    """For a command that gave no greeting. `destination` is for ssh, and `why` is what was seen from this side."""
    login = f"ssh {shlex.quote(destination)}" if destination else command
    found = _refusal_by_ssh(login, destination, printed)
    if found:
        return found
    said = last_words(printed)
    if "No such command 'serve'" in printed:
        return LinkFailure("its fleetview is too old to be a host", _UPGRADE, True)
    if _NO_FLEETVIEW.search(printed) or exit_code in _NOT_RUN:
        setting = "`program`" if destination else "`command`"
        advice = f"{_INSTALL}, or give its path in {setting} in the settings"
        return LinkFailure(f"fleetview is not found there: {said or why}", advice, True)
    if said.startswith("fleetview: "):
        return LinkFailure(said.removeprefix("fleetview: "), "run `fleetview doctor` there", True)
    if exit_code in (0, 2) or (destination and exit_code not in (None, _SSH_FAILED) and (exit_code or 0) > 0):
        return LinkFailure(said or f"its command ended with {exit_code}", f"see why with `{command}`", True)
    return LinkFailure(said or why, f"check that `{login}` works")


def _refusal_by_ssh(login: str, destination: str | None, printed: str) -> LinkFailure | None:
    if "REMOTE HOST IDENTIFICATION HAS CHANGED" in printed:
        host = shlex.quote((destination or "HOST").rpartition("@")[2])
        hint = _REMOVE_OLD_KEY.search(printed)
        removal = one_line(hint[0]) if hint else f"ssh-keygen -R {host}"
        advice = f"if you know why, run `{removal}`, and accept the new key with `{login}`"
        return LinkFailure("its host key has changed", advice, True)
    if "Host key verification failed" in printed:
        return LinkFailure("its host key is not known", f"run `{login}` once, and accept the key", True)
    methods = _METHODS.search(printed)
    if methods and "publickey" not in methods[1]:
        advice = f"set ControlPath in ~/.ssh/config, and log in once with `{login.replace('ssh ', 'ssh -fNM ', 1)}`"
        return LinkFailure("it asks for a password or a second factor", advice, True)
    if methods or "Too many authentication failures" in printed:
        copy = f"ssh-copy-id {shlex.quote(destination or 'HOST')}"
        return LinkFailure(
            "it has refused the login", f"load your key with `ssh-add`, or install it with `{copy}`", True
        )
    if "bad configuration option" in printed.lower() or "Bad owner or permissions" in printed:
        return LinkFailure(last_words(printed), f"mend ~/.ssh/config until `{login}` works", True)
    return None


def last_words(printed: str) -> str:
    """A login script may have printed anything, so keys are masked."""
    lines = [line for line in printed.splitlines() if line.strip()]
    telling = [line for line in lines if not _AFTERTHOUGHT.match(line)] or lines
    return one_line(mask_key_like(telling[-1])) if telling else ""
