"""Command lines: which program one runs, whatever interprets it, and what it was asked to do."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from fleetview.host.processes import Process

HELP_FLAGS = ("--version", "-v", "--help", "-h")

_INTERPRETER = re.compile(r"node(js)?\d*|bun|deno|python[\d.]*|(ba|da|z)?sh", re.IGNORECASE)
_SHELL = re.compile(r"(ba|da|z)?sh")
_SUFFIX = re.compile(r"\.([cm]?js|ts|py|sh|exe)$")
# Nix moves a program to such a name, and puts a script in its place. Each further wrapping adds to the name.
_WRAPPED = re.compile(r"\.*(.+?)(?:-(?:un)?wrapped_*)+")
_INLINE_CODE_FLAGS = {"-c", "-lc", "-ic", "-ec", "-e", "--eval", "-m"}
_VALUED_INTERPRETER_FLAGS = {"-r", "--require", "--import", "--loader", "-X", "-W"}


class Command(NamedTuple):
    """A program and its arguments, without the interpreter that runs it."""

    path: str  # of the program, or of the script that an interpreter runs
    arguments: tuple[str, ...]

    @classmethod
    def parse(cls, argv: Sequence[str], name: str = "") -> "Command":
        """`name` is the process's own, which stands in for arguments that cannot be read."""
        # A process that sets its title leaves empty words, or blanks, where its arguments were.
        words = [word for word in argv if word.strip()] or [name]
        if not is_interpreter(words[0]):
            return cls(words[0].strip(), tuple(words[1:]))
        for index, word in enumerate(words[1:], 1):
            if word in _INLINE_CODE_FLAGS:
                break
            is_value = words[index - 1] in _VALUED_INTERPRETER_FLAGS
            if not word.startswith("-") and word != "run" and not is_value:
                return cls(word, tuple(words[index + 1 :]))
        return cls(words[0], ())

    @property
    def program(self) -> str:
        return _program_name(self.path)

    @property
    def first_argument(self) -> str:
        return self.arguments[0] if self.arguments else ""

    def has(self, *flags: str) -> bool:
        return has_flag(before_separator(self.arguments), *flags)

    def value(self, *flags: str) -> str | None:
        """The value of the first of these flags that has one, after an equals sign or as the next word."""
        words = before_separator(self.arguments)
        for index, word in enumerate(words):
            flag, equals, attached = word.partition("=")
            if flag not in flags:
                continue
            if equals:
                return attached
            if index + 1 < len(words) and not words[index + 1].startswith("-"):
                return words[index + 1]
        return None

    def values(self, *flags: str) -> list[str]:
        """Every value of these flags, in order. That of a short flag may also be joined to it, as in `-pwork`."""
        words = before_separator(self.arguments)
        values: list[str] = []
        for index, word in enumerate(words):
            flag, equals, attached = word.partition("=")
            if word in flags:
                values += words[index + 1 : index + 2]
            elif equals and flag in flags:
                values.append(attached)
            elif word[:2] in flags:
                values.append(word[2:])
        return values

    def operands(self, valued: Collection[str], lists: Collection[str] = ()) -> list[str]:
        """The words that are neither flags nor their values. The `lists` flags take all words up to the next flag."""
        operands = []
        open_flag = ""  # the flag that the next word would be a value of
        for word in before_separator(self.arguments):
            if word.startswith("-"):
                open_flag = word
            elif open_flag not in lists:
                if open_flag not in valued:
                    operands.append(word)
                open_flag = ""
        return operands

    def subcommand(self, valued: Collection[str], lists: Collection[str] = ()) -> str:
        """The first operand, if there is one."""
        operands = self.operands(valued, lists)
        return operands[0] if operands else ""

    def certain_subcommand(self, switches: Collection[str], lists: Collection[str] = ()) -> str:
        """The first word that cannot be an option's value. Only the `switches` are known to take none.

        Every release adds options, so this is the test to use before a process is dismissed as no conversation.
        """
        flags = {word for word in self.arguments if word.startswith("-") and "=" not in word}
        return self.subcommand(flags.difference(switches), lists)


def has_flag(words: Sequence[str], *flags: str) -> bool:
    return any(word.partition("=")[0] in flags for word in words)


def before_separator(words: Sequence[str]) -> Sequence[str]:
    """The words that may be options. None that follows `--` is."""
    return words[: words.index("--")] if "--" in words else words


def is_interpreter(path: str) -> bool:
    return bool(_INTERPRETER.fullmatch(_program_name(path.strip())))


def is_shell(process: Process) -> bool:
    return bool(process.argv and _SHELL.fullmatch(_program_name(process.argv[0])))


def _program_name(path: str) -> str:
    name = path.rpartition("/")[2]
    wrapped = _WRAPPED.fullmatch(name)
    return _SUFFIX.sub("", wrapped[1] if wrapped else name)
