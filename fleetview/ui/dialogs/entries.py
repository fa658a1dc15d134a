"""What the help and the palette list."""

from collections.abc import Callable
from typing import NamedTuple


class Entry(NamedTuple):
    """An action, or in the palette also an agent to show."""

    name: str
    title: str
    run: Callable[[], None]
    keys: str = ""
    group: str = ""
