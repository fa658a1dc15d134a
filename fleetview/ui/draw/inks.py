"""The console's own inks. Each colour is a meaning, which `palette` turns into what the terminal can show."""

from fleetview.core.screen.picture import Ink

PLAIN = Ink()
STRONG = Ink(bold=True)
MUTED = Ink("muted")
QUIET = Ink("muted", italic=True)
HEADING = Ink("muted", bold=True)
BORDER = Ink("border")
ACCENT = Ink("accent")
TITLE = Ink("accent", bold=True)
WORKING = Ink("working")
GOOD = Ink("good")
WARNING = Ink("warning")
BAD = Ink("bad")
CURSOR = Ink(reverse=True)


def bold(ink: Ink) -> Ink:
    return ink._replace(bold=True)


def loud(ink: Ink) -> Ink:
    """Reverse video, which is still there when colour is not."""
    return ink._replace(bold=True, reverse=True)
