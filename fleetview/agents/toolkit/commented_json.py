"""Settings files in JSON that may have comments."""

import re
from pathlib import Path

from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.host.tail import head_of

_LARGEST_FILE = 4 << 20
# Strings are matched too, so that the slashes of an address inside one start no comment.
_STRING_OR_COMMENT = re.compile(rb'(?P<string>"(?:[^"\\]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)


def load_commented_json(path: str | Path) -> JsonObject:
    """Empty unless the file can be read and holds a JSON object."""
    source = head_of(path, _LARGEST_FILE)
    return JsonObject.parse(_STRING_OR_COMMENT.sub(lambda found: found["string"] or b" ", source))
