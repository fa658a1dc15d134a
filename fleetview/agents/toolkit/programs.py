"""Command lines: which program one runs, whatever interprets it, and what it was asked to do."""

import re
import time
from collections.abc import Collection, Sequence
from typing import NamedTuple

from fleetview.agents.base import Agent
from fleetview.agents.toolkit.memo import Recent
from fleetview.host.processes import Incarnation, Process

_INTERPRETER = re.compile(r"node(js)?\d*|bun|deno|python[\d.]*|(ba|da|z)?sh", re.IGNORECASE)
_SHELL = re.compile(r"(ba|da|z)?sh")
_SUFFIX = re.compile(r"\.([cm]?js|ts|py|sh|exe)$")
_INLINE_CODE = {"-c", "-lc", "-ic", "-ec", "-e", "--eval", "-m"}
_INTERPRETER_VALUES = {"-r", "--require", "--import", "--loader", "-X", "-W"}
_LAUNCH_SECONDS = 30.0


def _stem(path: str) -> str:
    return _SUFFIX.sub("", path.rpartition("/")[2])


class Command(NamedTuple):
    path: str  # of the program, or of the script that an interpreter runs
    arguments: tuple[str, ...]

    @classmethod
    def parse(cls, argv: Sequence[str], name: str = "") -> "Command":
        # A process that sets its title leaves empty words, or blanks, where its arguments were.
        words = [word for word in argv if word.strip()] or [name]
        if not is_interpreter(words[0]):
            return cls(words[0].strip(), tuple(words[1:]))
        for index, word in enumerate(words[1:], 1):
            if word in _INLINE_CODE:
                break
            if not word.startswith("-") and word != "run" and words[index - 1] not in _INTERPRETER_VALUES:
                return cls(word, tuple(words[index + 1 :]))
        return cls(words[0], ())

    @property
    def program(self) -> str:
        return _stem(self.path)

    def has(self, *flags: str) -> bool:
        return any(word.partition("=")[0] in flags for word in self._options)

    def value(self, *flags: str) -> str | None:
        words = self._options
        for word, following in zip(words, (*words[1:], "-"), strict=False):
            flag, equals, attached = word.partition("=")
            if flag in flags and (equals or not following.startswith("-")):
                return attached if equals else following
        return None

    def operands(self, valued: Collection[str]) -> list[str]:
        """The words that are neither flags nor the values of the `valued` flags. A subcommand is the first."""
        pairs = zip(("", *self._options), self._options, strict=False)
        return [word for previous, word in pairs if not word.startswith("-") and previous not in valued]

    def subcommand(self, valued: Collection[str]) -> str:
        return next(iter(self.operands(valued)), "")

    @property
    def _options(self) -> tuple[str, ...]:
        return self.arguments[: self.arguments.index("--")] if "--" in self.arguments else self.arguments


def is_interpreter(path: str) -> bool:
    return bool(_INTERPRETER.fullmatch(_stem(path.strip())))


def is_shell(process: Process) -> bool:
    return bool(process.argv and _SHELL.fullmatch(_stem(process.argv[0])))


class Workers:
    """Finds the process that does an agent's work, under the scripts that launch it."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._known: Recent[Incarnation, Process] = Recent()

    def __getitem__(self, outermost: Process) -> Process:
        known = self._known.get(outermost.incarnation)
        if known is not None and known.has_pid():
            return known
        worker = outermost
        while _may_launch(worker) and (child := self._launched_by(worker)):
            worker = child
        # A young script may be a launcher whose child is still to come, and a blank process is in the midst of `exec`.
        is_final = worker.argv and worker.environment and not _may_launch(worker)
        if is_final or time.time() - worker.id.started_at > _LAUNCH_SECONDS:
            self._known.put(outermost.incarnation, worker)
        return worker

    def _launched_by(self, parent: Process) -> Process | None:
        mode = self._agent.recognise(parent.name, parent.argv, parent.executable)
        children = (child for child in parent.children() if child.is_alive())
        return next((c for c in children if mode and self._agent.recognise(c.name, c.argv, c.executable) is mode), None)


def _may_launch(process: Process) -> bool:
    return bool(process.argv) and is_interpreter(process.argv[0])
