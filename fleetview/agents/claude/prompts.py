"""Most `user` rows in Claude Code's transcript were not typed by a user. This tells them apart."""

import re
from enum import Enum, auto

from fleetview.agents.toolkit.json_object import JsonObject

_PASTE_TAG = re.compile(r"\n{0,2}<pasted_content id=\"[^\"\n]{0,40}\">\n|\n</pasted_content(?: id=\"[^\"\n]{0,40}\")?>")
_NOTIFICATION_TAGS = ("<task-notification>", "<agent-notification>", "<bash-notification>")
_SILENT_TAGS = ("<local-command-", "<bash-stderr>", "<user-memory-")
_MODEL_CHOICE = re.compile(r"<local-command-stdout>Set model to (?:`|\x1b\[1m)(?P<model>[^`\x1b]{1,80})")
_MODEL_NAME = re.compile(r"[A-Z][a-z]+ \d[\d.]*|[a-z]+-[\w.-]+")
_USER_ORIGINS = ("", "human", "sdk")


class UserRowKind(Enum):
    """What a `user` row really is."""

    PROMPT = auto()
    NOTIFICATION = auto()  # a background task has ended
    AUTO_RESUME = auto()  # any other turn that the CLI starts
    INTERRUPT = auto()
    COMMAND = auto()  # a slash command that runs locally
    SHELL_INPUT = auto()
    SHELL_PROMPT = auto()  # a shell escape's output, which the model is asked to answer
    COMMAND_PROMPT = auto()  # the output of a command that sets the model to work, such as /goal
    SILENT = auto()


def kind_of(row: JsonObject, text: str) -> UserRowKind:
    """By the row's origin where the release records one, and otherwise by its wording."""
    origin = row.text("origin", "kind") or row.text("turnOrigin")
    if row.flag("isCompactSummary"):
        return UserRowKind.SILENT
    if origin == "task-notification" or (origin != "human" and text.startswith(_NOTIFICATION_TAGS)):
        return UserRowKind.NOTIFICATION
    if origin not in _USER_ORIGINS:
        starts_turn = "turnOrigin" in row or not row.flag("isMeta")
        return UserRowKind.AUTO_RESUME if starts_turn else UserRowKind.SILENT
    if row.flag("isMeta"):
        return UserRowKind.SILENT
    if origin and text.startswith("<local-command-stdout>"):
        return UserRowKind.COMMAND_PROMPT
    if row.text("origin", "kind"):
        return UserRowKind.PROMPT
    return _kind_by_wording(text, starts_turn=bool(origin))


def _kind_by_wording(text: str, starts_turn: bool) -> UserRowKind:
    if text.startswith("<bash-stdout>"):
        return UserRowKind.SHELL_PROMPT if starts_turn else UserRowKind.SILENT
    if starts_turn:
        return UserRowKind.PROMPT
    if text.startswith("[Request interrupted by user"):
        return UserRowKind.INTERRUPT
    if text.startswith("<bash-input>"):
        return UserRowKind.SHELL_INPUT
    # A command that expands to a prompt begins with <command-message> instead.
    if text.startswith("<command-name>"):
        return UserRowKind.COMMAND
    if text.startswith(_SILENT_TAGS):
        return UserRowKind.SILENT
    return UserRowKind.PROMPT


def batch_of(row: JsonObject) -> float | None:
    """Prompts that were queued during one reply are taken together, as one turn. They share this number."""
    if row.text("promptSource") != "queued":
        return None
    return row.number("turnPosition", "turnIndex")


def chosen_model(text: str) -> str | None:
    """From the output of /model. "Default (Opus 5.6)" and "Opus 5.6 (1M context)" both name that model."""
    found = _MODEL_CHOICE.match(text)
    if not found:
        return None
    name = _MODEL_NAME.search(found["model"])
    return name[0] if name else None


def tagged(text: str, tag: str, greedy: bool = False) -> str:
    """What stands between a pair of tags. They are not XML: nothing inside them is escaped.

    With `greedy`, it runs to the last closing tag and not to the first.
    """
    rest = text.partition(f"<{tag}>")[2]
    if greedy:
        return rest.rpartition(f"</{tag}>")[0].strip()
    return rest.partition(f"</{tag}>")[0].strip()


def as_typed(text: str) -> str:
    """A row's text without the tags that Claude Code puts around commands and pastes."""
    if text.startswith(("<command-message>", "<command-name>")):
        name = tagged(text, "command-name")
        arguments = tagged(text, "command-args", greedy=True)
        return f"{name} {arguments}".strip()
    if text.startswith("<bash-input>"):
        return f"!{tagged(text, 'bash-input', greedy=True)}"
    return _PASTE_TAG.sub("\n", text).strip()
