"""What tmux knows of how a pane was started, which stands in for what its process does not tell."""

import re
import shlex
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from fleetview.agents.base import Agent, Mode
from fleetview.agents.toolkit.programs import Command, is_shell
from fleetview.core.model.errors import NoNewsError, TmuxError
from fleetview.host.panes import ListedPane, pane_environment
from fleetview.host.processes import Process
from fleetview.host.tmux import Server

_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
_SHELL_OPERATOR = re.compile(r"[;&|()]+")


class StartCommand(NamedTuple):
    """The first program that a pane ran."""

    variables: dict[str, str]
    words: list[str]
    is_alone: bool = False  # no other command follows it

    @classmethod
    def of(cls, listed: ListedPane) -> "StartCommand":
        try:
            words = shlex.split(listed.start_command)
            is_alone = True
            if len(words) == 1:
                words, is_alone = _first_command(words[0])  # tmux gives a command of one word to a shell
        except ValueError:
            return cls({}, [])
        variables = {}
        while words:
            assignment = _ASSIGNMENT.fullmatch(words[0])
            if assignment:
                variables[assignment[1]] = assignment[2]
            elif Path(words[0]).name not in ("env", "exec"):
                break
            del words[0]
        return cls(variables, words, is_alone)

    def mode_of(self, agent: Agent) -> Mode | None:
        if not self.words:
            return None
        return agent.recognise(Path(self.words[0]).name, self.words, self.words[0])


def _first_command(script: str) -> tuple[list[str], bool]:
    """Its words, and whether it is the only one."""
    lexer = shlex.shlex(script.replace("\\$", "$"), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words: list[str] = []
    for word in lexer:
        if _SHELL_OPERATOR.fullmatch(word):
            return words, False
        words.append(word)
    return words, True


def commands_of(listed: ListedPane) -> list[list[str]]:
    """The words of each simple command that the pane was started with."""
    try:
        words = shlex.split(listed.start_command)
    except ValueError:
        return []
    return simple_commands(words[0]) if len(words) == 1 else [words]


def simple_commands(script: str) -> list[list[str]]:
    """Empty if its quotes do not match."""
    lexer = shlex.shlex(script.replace("\\$", "$"), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    groups = groupby(lexer, key=lambda word: bool(_SHELL_OPERATOR.fullmatch(word)))
    try:
        return [list(words) for is_operator, words in groups if not is_operator]
    except ValueError:
        return []


def restore_arguments(process: Process, listed: ListedPane) -> None:
    """Pi overwrites its arguments with a title. Where it is the pane's own process, tmux still has them."""
    if str(process.pid) != listed.pid or not process.has_erased_arguments:
        return
    command = StartCommand.of(listed)
    if command.is_alone and Command.parse(command.words).program == Command.parse(process.argv).program:
        process.argv = tuple(command.words)


def assume_environment(process: Process, listed: ListedPane, server: Server) -> None:
    """On macOS a title also hides the environment. That of the pane is close enough to look for a transcript."""
    if process.environment or not process.argv or is_shell(process):
        return
    try:
        environment = pane_environment(server, listed.id)
    except NoNewsError:
        raise
    except TmuxError:
        return  # the pane has just closed
    process.assume_environment(environment | StartCommand.of(listed).variables)
