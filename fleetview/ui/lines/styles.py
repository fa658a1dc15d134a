"""The console's own styles. Each colour is a meaning, which `colours` turns into what the terminal can show."""

from fleetview.core.model.screen import CellStyle

PLAIN = CellStyle()
STRONG = CellStyle(bold=True)
MUTED = CellStyle("muted")
QUIET = CellStyle("muted", italic=True)
STALE = CellStyle("muted", dim=True)
HEADING = CellStyle("muted", bold=True)
BORDER = CellStyle("border")
ACCENT = CellStyle("accent")
TITLE = CellStyle("accent", bold=True)
WORKING = CellStyle("working")
GOOD = CellStyle("good")
WARNING = CellStyle("warning")
BAD = CellStyle("bad")
CURSOR = CellStyle(reverse=True)


def bold(style: CellStyle) -> CellStyle:
    return style._replace(bold=True)


def inverse(style: CellStyle) -> CellStyle:
    """Reverse video, which still stands out on a terminal that has no colour."""
    return style._replace(bold=True, reverse=True)
