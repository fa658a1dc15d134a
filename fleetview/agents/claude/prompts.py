"""Most `user` rows in Claude Code's transcript were not typed by a user. This tells them apart."""

import re
from enum import Enum, auto

from fleetview.agents.toolkit.fields import Fields

_PASTE_TAG = re.compile(r"\n{0,2}<pasted_content id=\"[^\"\n]{0,40}\">\n|\n</pasted_content(?: id=\"[^\"\n]{0,40}\")?>")
_NOTICES = ("<task-notification>", "<agent-notification>", "<bash-notification>")
_PEOPLE = ("", "human", "sdk")


class Voice(Enum):
    PROMPT = auto()
    NOTICE = auto()  # a background task has ended
    WAKE = auto()  # any other turn that the CLI starts
    INTERRUPT = auto()
    COMMAND = auto()  # a slash command that runs locally
    SHELL_INPUT = auto()
    SHELL_PROMPT = auto()  # a shell escape's output, which the model is asked to answer
    SILENT = auto()


def voice_of(row: Fields, text: str) -> Voice:
    origin = row.text("origin", "kind") or row.text("turnOrigin")
    if row.flag("isCompactSummary"):
        return Voice.SILENT
    if origin == "task-notification" or (origin != "human" and text.startswith(_NOTICES)):
        return Voice.NOTICE
    if origin not in _PEOPLE:
        return Voice.WAKE if "turnOrigin" in row or not row.flag("isMeta") else Voice.SILENT
    if row.flag("isMeta"):
        return Voice.SILENT
    return Voice.PROMPT if row.text("origin", "kind") else _voice_by_wording(text, starts_turn=bool(origin))


def _voice_by_wording(text: str, starts_turn: bool) -> Voice:
    if text.startswith("<bash-stdout>"):
        return Voice.SHELL_PROMPT if starts_turn else Voice.SILENT
    if starts_turn:
        return Voice.PROMPT
    if text.startswith("[Request interrupted by user"):
        return Voice.INTERRUPT
    if text.startswith("<bash-input>"):
        return Voice.SHELL_INPUT
    # A command that expands to a prompt has these two tags in the other order.
    if text.startswith("<command-name>"):
        return Voice.COMMAND
    return Voice.SILENT if text.startswith(("<local-command-", "<bash-stderr>", "<user-memory-")) else Voice.PROMPT


def batch_of(row: Fields) -> float | None:
    """Prompts that were queued during one reply are taken together, as one turn. They share this number."""
    return row.number("turnPosition", "turnIndex") if row.text("promptSource") == "queued" else None


def tagged(text: str, tag: str, greedy: bool = False) -> str:
    """What stands between a pair of tags. They are not XML: nothing inside them is escaped."""
    inside = text.partition(f"<{tag}>")[2]
    return (inside.rpartition if greedy else inside.partition)(f"</{tag}>")[0].strip()


def as_typed(text: str) -> str:
    if text.startswith(("<command-message>", "<command-name>")):
        return f"{tagged(text, 'command-name')} {tagged(text, 'command-args', greedy=True)}".strip()
    if text.startswith("<bash-input>"):
        return f"!{tagged(text, 'bash-input', greedy=True)}"
    return _PASTE_TAG.sub("\n", text).strip()
