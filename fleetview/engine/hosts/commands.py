"""The command lines that run fleetview on a host."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from fleetview.settings.schema import HostSettings

_ANY_SSH_OPTIONS = (
    "ConnectTimeout=10",
    # These end an ssh on a half-open link, also if it has the terminal or its fleetview was killed.
    "ServerAliveInterval=3",
    "ServerAliveCountMax=3",
    # The user's config may have one for working there by hand.
    "RemoteCommand=none",
)
_LINK_OPTIONS = (
    *_ANY_SSH_OPTIONS,
    "BatchMode=yes",
    # It uses a shared connection that is open, and leaves none behind.
    "ControlMaster=no",
    # These too are for working there by hand.
    "ClearAllForwardings=yes",
    "PermitLocalCommand=no",
)

# `ssh host command` runs no login script, so its PATH often lacks what pipx, uv or Homebrew have installed. The user's
# own shell reads this before `sh` does, and may be fish or csh. So it is one line, with no quote, backslash or `!`.
_FIND_AND_RUN = (
    'PATH="$PATH:$HOME/.local/bin:$HOME/bin:/usr/local/bin:/opt/homebrew/bin"; '
    "for flags in -lc -ic; do "
    "command -v fleetview >/dev/null && command -v tmux >/dev/null && break; "
    'found=$("${SHELL:-sh}" $flags env </dev/null 2>/dev/null | sed -n "s/^PATH=//p" | tail -n 1); '
    'PATH="$PATH${found:+:$found}"; '
    "done; "
    'export PATH; exec fleetview "$@"'
)

_CONTAINER_TOOLS = ("docker", "podman", "nerdctl", "kubectl", "oc")


def serve_command(host: HostSettings) -> list[str]:
    if host.ssh is None:
        return [*_own_words(host.command), "serve", "--stdio"]
    return ["ssh", "-T", *_as_words(_LINK_OPTIONS), "--", host.ssh, _remote_line(host, ["serve", "--stdio"])]


def terminal_command(host: HostSettings, arguments: Sequence[str]) -> list[str]:
    """For a command of fleetview's that takes over the terminal. Its arguments must be safe in any shell."""
    if host.terminal_command:
        return [*_own_words(host.terminal_command), *arguments]
    if host.ssh:
        return ["ssh", "-t", *_as_words(_ANY_SSH_OPTIONS), "--", host.ssh, _remote_line(host, arguments)]
    return [*_with_terminal(_own_words(host.command)), *arguments]


def environment() -> dict[str, str]:
    """A jump host's ssh does not inherit batch mode, and would ask in a window."""
    return {**os.environ, "SSH_ASKPASS_REQUIRE": "never"}


def _as_words(options: Sequence[str]) -> list[str]:
    return [word for option in options for word in ("-o", option)]


def _own_words(command: Sequence[str]) -> list[str]:
    return [os.path.expanduser(command[0]), *command[1:]]  # noqa: PTH111 (it raises nothing for an unknown user)


def _remote_line(host: HostSettings, arguments: Sequence[str]) -> str:
    if not host.program:
        return shlex.join(["sh", "-c", _FIND_AND_RUN, "sh", *arguments])
    return " ".join(_quoted_but_for_home(word) for word in (*host.program, *arguments))


def _quoted_but_for_home(word: str) -> str:
    return f"~/{shlex.quote(word[2:])}" if word.startswith("~/") else shlex.quote(word)


def _with_terminal(words: list[str]) -> list[str]:
    """Any other program is taken to pass the terminal on by itself, as `sudo` and `env` do."""
    for index, word in enumerate(words):
        program = Path(word).name
        if program == "ssh":
            rest = [later for later in words[index + 1 :] if later != "-T"]
            return [*words[: index + 1], "-t", *rest]
        if program in _CONTAINER_TOOLS:
            flag = next((later for later in words[index:] if later in ("-i", "--interactive", "--stdin")), None)
            place = words.index(flag, index) + 1 if flag else 0
            return [*words[:place], "-t", *words[place:]] if flag else words
    return words
