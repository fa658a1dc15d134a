"""What stands between a pane and its agent: the shell that it was typed into, and wrappers such as a sandbox.

A wrapper is a command that has the agent's command among its words. Shells, scripts and `env` are passed over, since
what they do shows in the agent's own arguments, variables and folder. Whatever else they did to confine it shows in
what the kernel says of it.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from fleetview.agents.base import Agent
from fleetview.agents.toolkit.programs import Command, is_interpreter
from fleetview.engine.watch.start_command import commands_of, simple_commands
from fleetview.host.panes import ListedPane
from fleetview.host.processes import Process

_SHELL = re.compile(r"-?((ba|da|z|k|mk|a|c|tc|fi|xon)?sh|nu|elvish|pwsh)")
_SCRIPT_FLAG = re.compile(r"-[a-z]*c[a-z]*|--command")
_VALUED_SHELL_FLAGS = ("--rcfile", "--init-file", "-o", "-O", "-C", "--init-command")
_ASSIGNMENT = re.compile(r"\w+=.*", re.DOTALL)
_VALUED_ENV_FLAGS = ("-u", "--unset", "-C", "--chdir")
_SHELL_WORDS = ("exec", "command", "do", "then", "else", "{", "!")
_NOT_RUNNING = ("[", "cd", "echo", "mkdir", "printf", "pushd", "source", ".", "test", "type", "which")

# These only find the program or choose its credential. To run one again might give another release or account.
_FINDERS = ("bunx", "fleetview", "login", "npm", "npx", "pnpm", "pnpx", "volta-shim", "yarn")
_UNCONFINING = ("caffeinate", "chrt", "ionice", "nice", "nohup", "setsid", "stdbuf", "taskset", "time", "timeout")
# These become the agent, and leave a trace that cannot be read on every system.
_SANDBOXES = ("aa-exec", "landrun", "prlimit", "runcon", "sandbox-exec", "setpriv", "systemd-run", "unshare")


class Wrapping(NamedTuple):
    """How an agent came to run in its pane."""

    words: tuple[str, ...]  # to put in front of its command
    shell: Process | None
    gaps: tuple[str, ...]


def find_wrapping(agent: Agent, process: Process, listed: ListedPane) -> Wrapping:
    ancestors, server = _ancestors(process, listed)
    shell = next(filter(is_interactive_shell, ancestors), None)
    between = ancestors[: ancestors.index(shell)] if shell else ancestors

    words: list[str] = []
    gaps = []
    if shell is None:
        # A wrapper that has become the agent is no longer among the processes.
        words = _wrapper_among(agent, commands_of(listed), process) or []
        if any("$" in word or "`" in word or word.startswith("~") for word in words):
            words = []  # only its process, if it still has one, tells what a shell made of these
    for ancestor in reversed(between):
        found = _wrapper_in(agent, ancestor.argv, process)
        if found is None and not words and not _is_transparent(ancestor):
            gaps.append(f"the program {_name_of(ancestor.argv) or ancestor.name}, which started it")
        elif found and not _is_within(found, words):
            words += found
    if not gaps and not _may_confine(words):
        gaps += _unexplained_confinement(process, server)
    return Wrapping(tuple(words), shell, tuple(gaps))


def _ancestors(process: Process, listed: ListedPane) -> tuple[list[Process], Process | None]:
    """Those up to the pane's own process, the nearest first. Then tmux's server."""
    ancestors: list[Process] = []
    current = process
    while parent := current.parent():
        if str(current.pid) == listed.pid:
            return ancestors, parent
        ancestors.append(parent)
        current = parent
    return [], None


def _name_of(words: Sequence[str]) -> str:
    """A title, such as `npm exec claude`, has the name first."""
    return Command.parse(words).program.partition(" ")[0]


def _is_shell_word(word: str) -> bool:
    return bool(_SHELL.fullmatch(Path(word).name))


def is_interactive_shell(process: Process) -> bool:
    if not process.argv or not _is_shell_word(process.argv[0]):
        return False
    for before, word in pairwise(process.argv):
        is_script = not word.startswith(("-", "+")) and before not in _VALUED_SHELL_FLAGS
        if is_script or _SCRIPT_FLAG.fullmatch(word):
            return False
    return True


def _is_transparent(process: Process) -> bool:
    return bool(process.argv) and (_is_shell_word(process.argv[0]) or _name_of(process.argv) in _FINDERS)


def _wrapper_among(agent: Agent, commands: Sequence[Sequence[str]], process: Process) -> list[str] | None:
    """That of the first command which starts the agent."""
    for command in commands:
        found = _wrapper_in(agent, command, process)
        if found is not None and command[0] not in _NOT_RUNNING:
            return found
    return None


def _wrapper_in(agent: Agent, command: Sequence[str], process: Process) -> list[str] | None:
    """The words before the agent's own. None if the command does not have those."""
    words = _without_env(command)
    for index, (word, flag) in enumerate(pairwise(words[:-1])):
        if _is_shell_word(word) and _SCRIPT_FLAG.fullmatch(flag):
            inner = _wrapper_among(agent, simple_commands(words[index + 2]), process)
            if inner is not None:
                return _without_finder([*words[:index], *inner])
    start = _start_of_agent(agent, words, process)
    return None if start is None else _without_finder(words[:start])


def _start_of_agent(agent: Agent, words: Sequence[str], process: Process) -> int | None:
    """The CLI's name may also be a value, as in `--profile claude -- claude` or `claude --add-dir ~/claude`."""
    named = [index for index, word in enumerate(words) if _names_agent(agent, word)]
    if not named:
        return None
    arguments = list(Command.parse(process.argv).arguments)
    with_same_arguments = [index for index in named if list(words[index + 1 :]) == arguments]
    after_separator = [index for index in named if index and words[index - 1] == "--"]
    start = (with_same_arguments or after_separator or named)[0]
    for index in range(start):
        if is_interpreter(words[index]) and Command.parse(words[index:]).path == words[start]:
            return index
    return start


def _names_agent(agent: Agent, word: str) -> bool:
    if word.startswith("-") or _ASSIGNMENT.fullmatch(word) or " " in Path(word).name:
        return False
    return agent.recognise(Path(word).name, [word], word) is not None


def _without_env(command: Sequence[str]) -> list[str]:
    words = list(command)
    is_in_env = False
    while words:
        word = words[0]
        if is_in_env and word in _VALUED_ENV_FLAGS:
            del words[:2]
        elif Path(word).name == "env":
            is_in_env = True
            del words[0]
        elif _ASSIGNMENT.fullmatch(word) or word in _SHELL_WORDS or (is_in_env and word.startswith("-")):
            del words[0]
        else:
            break
    return words


def _without_finder(words: list[str]) -> list[str]:
    """Also without an `env` at the end, whose variables would outrank those of another credential."""
    for index, word in enumerate(words):
        rest = words[index:]
        is_module = is_interpreter(word) and rest[1:3] == ["-m", "fleetview"]
        is_finder = _name_of(rest) in _FINDERS and not Path(word).is_dir()
        is_plain_env = Path(word).name == "env" and not _without_env(rest)
        if is_module or is_finder or is_plain_env:
            return words[:index]
    return words


def _is_within(inner: Sequence[str], outer: Sequence[str]) -> bool:
    """A wrapper shows again in its own child, and in the command of one around it."""
    return _name_of(inner) in (Command.parse([word]).program for word in outer)


def _may_confine(words: Sequence[str]) -> bool:
    programs = [word for word in words if not word.startswith("-") and not word[:1].isdigit()]
    return any(Path(word).name not in _UNCONFINING for word in programs)


def _unexplained_confinement(process: Process, server: Process | None) -> list[str]:
    # A shell puts the program that it runs in this variable.
    typed = Path(process.environment.get("_", "")).name
    if typed in _SANDBOXES and (server is None or server.environment.get("_") != process.environment["_"]):
        return [f"the options of {typed}, which started it"]
    own = process.confinement()
    usual = server.confinement() if server else {}
    differences = [name for name in own if name in usual and own[name] != usual[name]]
    return [f"what confines it ({', '.join(differences)})"] if differences else []
