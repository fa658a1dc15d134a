"""From captured rows to the screen that the rules read."""

from fleetview.core.model.screen import Screen
from fleetview.host.mirror import coloured_rows, plain


def coloured_screen(rows: tuple[str, ...], width: int, title: str) -> Screen:
    """`rows` hold their colours as escape sequences."""
    plain_rows = tuple(plain(row).rstrip(" ") for row in rows)
    return Screen(plain_rows, title, coloured_rows(rows, width))
