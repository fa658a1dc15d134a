"""The formats in which the CLIs keep their settings, other than plain JSON."""

import re
import tomllib
from pathlib import Path
from typing import Any

from fleetview.agents.base import AccountInDoubtError
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.host.tail import head_of

_LARGEST_FILE = 4 << 20
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+")|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|([^#\r\n]*))""",
    re.MULTILINE,
)


def load_commented_json(path: str | Path) -> JsonObject:
    return JsonObject.parse(_STRING_OR_COMMENT.sub(lambda found: found[1] or "", _text_of(path)))


def load_toml(path: str | Path) -> dict[str, Any]:
    """Empty if there is no such file. One that cannot be parsed may have chosen any provider."""
    try:
        return tomllib.loads(_text_of(path))
    except (tomllib.TOMLDecodeError, RecursionError):
        raise AccountInDoubtError(f"{path} cannot be read as TOML") from None


def load_dotenv(path: str | Path) -> dict[str, str]:
    """The variables of a `.env` file."""
    variables = {}
    for name, double_quoted, single_quoted, bare in _ASSIGNMENT.findall(_text_of(path)):
        variables[name] = double_quoted or single_quoted or bare.strip()
    return variables


def _text_of(path: str | Path) -> str:
    return head_of(path, _LARGEST_FILE).decode("utf-8-sig", "replace")
