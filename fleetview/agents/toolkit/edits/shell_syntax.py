"""The simple commands of a shell script that are sure to have run, if the script succeeded. Nothing is executed."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

# Compiled by `re` on first use. For `(?!)`, see `guard_possessive_groups` in `core/screen/patterns.py`.
_TOKEN = r"""(?sx)
    (?P<blank>[ \t]+|\\\n|\#[^\n]*)
    | (?P<redirection>&>>?|\d?(?:>>|>[&|]?|<<[<-]?|<&?))
    | (?P<operator>&&|\|\|?|[;&()\n])
    | (?P<word>(?:[^\s'"\\;&|<>()]++|\\.|'[^']*+'|"(?:[^"\\]++|\\.)*+"|(?!))++)
    | (?P<other>.)
"""
_QUOTED = r"""(?s)\\.|'[^']*+'|"((?:[^"\\]++|\\.)*+)\""""
_COMPOUND = ("if", "for", "while", "until", "case", "select", "function", "{", "[[", "exit", "return", "exec")
_HARDLY_EVER_FAIL = ("cd", "mkdir")
_LONGEST_WORD = 20_000


@dataclass(slots=True)
class Command:
    """A word is None where the shell would have expanded it."""

    words: list[str | None] = field(default_factory=list)
    outputs: list[tuple[str, str | None]] = field(default_factory=list)  # each an operator, and a file
    document: str | None = None  # its here-document, if that is taken to the letter
    follows: str = ";"  # the operator before it

    @property
    def program(self) -> str | None:
        return self.words[0] if self.words else None

    @property
    def changes_folder(self) -> bool:
        return self.program in ("cd", "pushd", "popd")


def commands_that_ran(script: str) -> Iterator[Command]:
    """A failure before `&&` shows in the exit status only if nothing follows that list."""
    commands, is_whole = _parse(script)
    starts = [index for index, command in enumerate(commands) if command.follows == ";"]
    last_list = starts[-1] if starts and is_whole else len(commands)
    is_sure = True
    for index, command in enumerate(commands):
        if command.follows == ";":
            is_sure = True
        elif command.follows == "&&" and index < last_list:
            is_sure = is_sure and commands[index - 1].program in _HARDLY_EVER_FAIL
        is_piped = any(each.follows == "|" for each in commands[index : index + 2])
        if command.changes_folder and (is_piped or not is_sure):
            return  # it cannot be known where the later ones ran
        if is_sure:
            yield command


def _parse(script: str) -> tuple[list[Command], bool]:
    """Those before the first thing that is not a plain list or pipeline, and whether that is all of them."""
    commands = [Command()]
    redirection = ""
    for kind, text in _tokens(script):
        command = commands[-1]
        if kind == "redirection":
            redirection = text
        elif kind in ("document", "expanded_document"):
            command.document = text if kind == "document" else None
            redirection = ""
        elif kind == "word" and redirection:
            if ">" in redirection and not redirection.endswith("&"):
                command.outputs.append((redirection, _literal(text)))
            redirection = ""
        elif kind == "word" and "`" not in _unquoted(text) and (command.words or text not in _COMPOUND):
            command.words.append(_literal(text))
        elif text not in ("&&", "|", ";", "\n"):
            return commands[:-1], False
        elif command.words or command.outputs:
            commands.append(Command(follows=text.replace("\n", ";")))
    return [command for command in commands if command.words or command.outputs], True


def _tokens(script: str) -> Iterator[tuple[str, str]]:
    """A here-document is given in the place of the word that names its end."""
    pattern = re.compile(_TOKEN)
    position = 0
    after_documents = 0  # where the script goes on once the present line has ended
    previous = ""
    while token := pattern.match(script, position):
        kind = token.lastgroup or ""
        text = token[0]
        position = max(token.end(), after_documents) if text == "\n" else token.end()
        if kind == "blank":
            continue
        if kind == "word" and previous in ("<<", "<<-"):
            start = max(script.find("\n", position) + 1 or len(script), after_documents)
            body, after_documents = _document(script, start, text, strips_tabs=previous == "<<-")
            is_expanded = _unquoted(text) == text and re.search(r"[$`\\]", body)
            yield "expanded_document" if is_expanded else "document", body
        else:
            yield kind, text
        previous = text


def _document(script: str, start: int, delimiter: str, strips_tabs: bool) -> tuple[str, int]:
    """Its text, and the position after it."""
    indent = r"\t*" if strips_tabs else ""
    bare = re.sub(r"""['"\\]""", "", delimiter)
    end = re.compile(rf"^{indent}{re.escape(bare)}$\n?", re.MULTILINE).search(script, start)
    body = script[start : end.start() if end else None]
    return re.sub(rf"(?m)^{indent}", "", body), end.end() if end else len(script)


def _unquoted(word: str) -> str:
    return re.sub(_QUOTED, "", word)


def _literal(word: str) -> str | None:
    in_double_quotes = "".join(re.findall(_QUOTED, word))
    if len(word) > _LONGEST_WORD or re.search(r"[$`*?\[{~]", _unquoted(word)) or re.search("[$`]", in_double_quotes):
        return None
    return "".join(shlex.split(word))
