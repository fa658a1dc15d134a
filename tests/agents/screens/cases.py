"""The labelled screens and wordings in this folder."""

import tomllib
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict

from fleetview.core.model.screen import Screen
from fleetview.host.mirror import coloured_rows, plain

FOLDER = Path(__file__).parent
AGENTS = ("claude", "codex", "pi", "opencode", "gemini", "cursor", "copilot", "qwen", "generic")


class Case(NamedTuple):
    agent: str
    name: str
    screen: Screen
    expected: dict


class Wording(NamedTuple):
    agent: str
    cause: str
    text: str
    model: str | None


_UNLABELLED = (
    "row",
    "progress",
    "fault",
    "dialog_text",
    "menu",
    "hides_question",
    "reply_fault",
    "earlier_reply_fault",
    "is_empty",
    "next_model",
    "may_be_scrolled",
)


def screen_of(text, title=""):
    """␛ stands for the escape character. A screen with none was saved without colour."""
    rows = text.replace("␛", "\x1b").split("\n")
    return Screen(tuple(map(plain, rows)), title, coloured_rows(rows, 250) if "␛" in text else None)


def facts(reading):
    """A reading as a case states it: what is empty is left out."""
    found = {key: value for key, value in asdict(reading).items() if value and key not in _UNLABELLED}
    if reading.prompts:
        found["prompts"] = list(reading.prompts)
    if reading.queued:
        found["queued"] = list(reading.queued)
    if fault := reading.fault:
        found |= {"cause": fault.cause, "error": fault.text} | ({} if fault.model is None else {"scope": fault.model})
    return found


def _read(name):
    return tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))


def _wording(agent, cause, line):
    text, arrow, model = line.partition(" =>")
    return Wording(agent, cause, text, model.strip() if arrow else None)


CASES = [
    Case(agent, name, screen_of(table.pop("screen"), table.pop("title", "")), table)
    for agent in AGENTS
    for name, table in _read(agent).items()
]
WORDINGS = [
    _wording(agent, cause, line)
    for agent, causes in _read("wordings").items()
    for cause, lines in causes.items()
    for line in lines
]
