"""The console's own inks. Each colour is a meaning, which `palette` turns into what the terminal can show."""

from fleetview.core.model.screen import CellStyle

PLAIN = CellStyle()
STRONG = CellStyle(bold=True)
MUTED = CellStyle("muted")
QUIET = CellStyle("muted", italic=True)
HEADING = CellStyle("muted", bold=True)
BORDER = CellStyle("border")
ACCENT = CellStyle("accent")
TITLE = CellStyle("accent", bold=True)
WORKING = CellStyle("working")
GOOD = CellStyle("good")
WARNING = CellStyle("warning")
BAD = CellStyle("bad")
CURSOR = CellStyle(reverse=True)


def bold(ink: CellStyle) -> CellStyle:
    return ink._replace(bold=True)


def loud(ink: CellStyle) -> CellStyle:
    """Reverse video, which is still there when colour is not."""
    return ink._replace(bold=True, reverse=True)
