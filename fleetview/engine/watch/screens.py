"""Capturing screens and parsing them. Colour costs tmux four times as much, so it is fetched only on demand."""

from collections.abc import Callable, Iterable

from fleetview.core.model.enums import Activity
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.screen import Line, Screen
from fleetview.core.screen.reader import read_screen
from fleetview.engine.context import Context
from fleetview.engine.intake import Capture
from fleetview.engine.watch.isolation import isolate_errors
from fleetview.engine.watch.tracked import TrackedAgent
from fleetview.host.keyboard import is_in_foreground
from fleetview.host.screens import coloured_screen


class _ColourOnRequest:
    """Notes whether a rule asked for a row's colours."""

    def __init__(self, source: Callable[[int], Line] | None) -> None:
        self._source = source
        self.was_asked = False

    def __call__(self, row: int) -> Line:
        self.was_asked = True
        return self._source(row) if self._source else ()


class ScreenReader:
    """All the captures of one call go through one tmux client."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def read(self, agents: Iterable[TrackedAgent], now: float) -> None:
        lacking_colour = self._capture(list(agents), now)
        self._capture(lacking_colour, now)

    def _capture(self, agents: list[TrackedAgent], now: float) -> list[TrackedAgent]:
        """Returns those whose rules asked for a colour that was not captured."""
        # tmux's notice of a death pushes the top row out of view, and a headless run may have printed only that one.
        dead = [tracked for tracked in agents if tracked.listed and tracked.listed.death]
        living = [tracked for tracked in agents if tracked not in dead]
        at_shell = {tracked for tracked in living if _is_back_at_shell(tracked)}
        captures = {}
        for group, history in ((living, 0), (dead, 1)):
            wanted = [(tracked.run, tracked.screen.wants_colour) for tracked in group]
            captures.update(self._context.intake.capture(wanted, history))
        lacking_colour = []
        for tracked in agents:
            found = captures.get(tracked.run.pane)
            if found is None:
                tracked.screen.parsed = None
                tracked.screen.checksum = None
                tracked.screen.size = None
                tracked.has_news = True
                tracked.note_diagnostic("screen", "its screen could not be captured")
                continue
            with isolate_errors(tracked, "screen"):
                screen = tracked.screen
                screen.cursor = found.position
                if screen.follows_shell != (tracked in at_shell):
                    screen.follows_shell = tracked in at_shell
                    tracked.has_news = True
                if screen.size != (found.width, found.height):
                    screen.size = (found.width, found.height)
                    tracked.has_news = True
                screen.is_moving = hash(found.text) != screen.checksum or found.title != screen.title
                if not screen.is_moving or self._parse(tracked, found, now):
                    screen.is_fresh = True
                else:
                    lacking_colour.append(tracked)
        return lacking_colour

    def _parse(self, tracked: TrackedAgent, found: Capture, now: float) -> bool:
        """False if it must be captured again, in colour."""
        last = tracked.screen
        screen = screen_of(found, last.wants_colour)
        colour = _ColourOnRequest(screen.coloured)
        parsed = read_screen(Screen(screen.rows, screen.title, colour), self._context.rules.of(tracked.agent.name))
        last.wants_colour = colour.was_asked
        if colour.was_asked and screen.coloured is None:
            return False

        if last.parsed and _was_prompted(last.parsed, parsed):
            last.prompted_at = now
        if parsed != last.parsed or tracked.is_gone:  # the prompt of the shell that it has left is of interest
            tracked.has_news = True
        last.checksum = hash(found.text)
        last.title = found.title
        last.rows = screen.rows
        last.parsed = parsed
        return True


def screen_of(found: Capture, is_coloured: bool) -> Screen:
    if is_coloured:
        return coloured_screen(found.rows, found.width, found.title)
    return Screen(found.rows, found.title)


def _is_back_at_shell(tracked: TrackedAgent) -> bool:
    if not tracked.is_gone or tracked.listed is None:
        return False
    worker = tracked.stored.worker
    shell = worker.launch.shell if worker else None
    return is_in_foreground(shell.pid if shell else int(tracked.listed.pid))


def _was_prompted(before: ParsedScreen, after: ParsedScreen) -> bool:
    if before.activity is Activity.READY and after.activity is Activity.BUSY:
        return True
    return bool(after.prompts) and after.prompts[-1:] != before.prompts[-1:]
