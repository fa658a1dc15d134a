"""Capturing screens and reading them by the rules. Colour costs tmux four times as much, so it is fetched on demand."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from fleetview.core.model.enums import Activity
from fleetview.core.model.screen import Line, Screen
from fleetview.core.screen.reader import read_screen
from fleetview.core.text.redact import Redactor
from fleetview.engine.containment import contained
from fleetview.engine.dossier import Watched
from fleetview.host.capture import Capture, capture
from fleetview.host.mirror import coloured_rows, plain
from fleetview.host.tmux import Server
from fleetview.settings.rules import Rules


class _ColourOnRequest:
    def __init__(self, source: Callable[[int], Line] | None) -> None:
        self._source = source
        self.was_asked = False

    def __call__(self, row: int) -> Line:
        self.was_asked = True
        return self._source(row) if self._source else ()


def screen_of(rows: tuple[str, ...], width: int, title: str) -> Screen:
    """From rows that hold their colours as escape sequences."""
    return Screen(tuple(plain(row).rstrip(" ") for row in rows), title, coloured_rows(rows, width))


@dataclass(frozen=True, slots=True)
class Looking:
    server: Server
    rules: Rules
    secrets: Redactor

    def look_at(self, watched: Iterable[Watched], now: float) -> None:
        again = self._capture(list(watched), now)
        self._capture(again, now)

    def _capture(self, watched: list[Watched], now: float) -> list[Watched]:
        """Returns those whose rules asked for a colour that was not captured."""
        captures = capture(self.server, {one.dossier.pane: one.wants_colour for one in watched})
        again = []
        for one in watched:
            found = captures.get(one.dossier.pane)
            if found is None or found.server != one.dossier.server:
                one.troubles["screen"] = "its screen could not be captured"
                one.reading, one.text, one.changed = None, None, True
                continue
            with contained(one, "screen"):
                if not self._read(one, found, now):
                    again.append(one)
        return again

    def _read(self, one: Watched, found: Capture, now: float) -> bool:
        one.is_moving = found.text != one.text or found.title != one.title
        if one.is_moving:
            rows = tuple(self.secrets.mask(found.text).split("\n"))
            screen = screen_of(rows, found.width, found.title) if one.wants_colour else Screen(rows, found.title)
            colour = _ColourOnRequest(screen.coloured)
            reading = read_screen(Screen(screen.rows, screen.title, colour), self.rules.of(one.agent.name))
            one.wants_colour = colour.was_asked
            if colour.was_asked and screen.coloured is None:
                return False
            before = one.reading
            starts_work = before and reading.activity is Activity.BUSY and before.activity is Activity.READY
            if starts_work or (before and reading.prompts and reading.prompts[-1:] != before.prompts[-1:]):
                one.dossier.prompted_at = now
            one.changed |= reading != before
            one.text, one.title, one.rows, one.reading = found.text, found.title, screen.rows, reading
        one.looked = True
        return True
