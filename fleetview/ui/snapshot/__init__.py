"""The console drawn to a file, with no terminal, no network and no installed font."""

import asyncio
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from textual.geometry import Size
from textual.pilot import Pilot

from fleetview.core.model.errors import FleetviewError, UsageError
from fleetview.core.model.screen import Line
from fleetview.core.model.subscription import Update
from fleetview.core.model.view import FleetView
from fleetview.engine.fleet import Fleet
from fleetview.settings.schema import Settings
from fleetview.ui.actions.table import perform
from fleetview.ui.app import ConsoleApp
from fleetview.ui.crash import crash_message
from fleetview.ui.jobs import Job
from fleetview.ui.lines.colours import Depth
from fleetview.ui.lines.text import text_of
from fleetview.ui.panels.layout import SMALLEST
from fleetview.ui.roster import is_stale
from fleetview.ui.snapshot.capture import capture_screen, fetch_what_is_drawn
from fleetview.ui.snapshot.views import FORMER_NAMES, VIEWS
from fleetview.ui.state import UiState
from fleetview.ui.themes import Theme

LARGEST = Size(1000, 300)
MOST_ROUNDS = 5
_PATIENCE_FOR_COUNTS = 5.0


def draw_snapshot(
    open_fleet: Callable[[], Fleet],
    settings: Settings,
    path: Path,
    *,
    size: tuple[int, int] = (200, 50),
    pane: str | None = None,
    view: str = "console",
    read_only: bool = False,
    simulated: bool = False,
) -> None:
    """Run the real app without a terminal, bring it to the view, and save its screen. `pane` is an id."""
    view = FORMER_NAMES.get(view, view)
    _check_request(path, Size(*size), view)

    def run_at_once(job: Job) -> None:
        reply = job.run(lambda: fleet)
        reply()

    app = ConsoleApp(settings, run_at_once, read_only, simulated, Depth.FULL)
    with closing(open_fleet()) as fleet:
        app.state.apply(Update(_counted_view(fleet)))
        # The status line tells of a host that cannot be reached. A notice from here on is a refusal of the view.
        app.state.notice = None
        _select_pane(app.state, pane, view)
        lines = asyncio.run(_draw(app, fleet, size, view))
    if app.crashed_with:
        raise FleetviewError(crash_message(app.crashed_with))
    if app.state.notice:
        raise UsageError(f"cannot draw {view}: {app.state.notice.text}")
    try:
        path.write_bytes(_encode(lines, app.painter.theme, path.suffix.lower()))
    except OSError as error:
        raise FleetviewError(f"{path}: {error.strerror}") from error


def _counted_view(fleet: Fleet) -> FleetView:
    """The changed files are counted in the background."""
    deadline = time.monotonic() + _PATIENCE_FOR_COUNTS
    view = fleet.poll()
    while any(pane.changes and pane.changes.is_pending for pane in view.panes) and time.monotonic() < deadline:
        fleet.wait_for_change(0.1)
        view = fleet.poll()
    return view


def _check_request(path: Path, size: Size, view: str) -> None:
    if path.suffix.lower() not in (".svg", ".png", ".txt"):
        raise UsageError(f"{path}: expected a name that ends in .svg, .png or .txt")
    if view not in VIEWS:
        raise UsageError(f"no view is called {view!r}: expected one of {', '.join(VIEWS)}")
    if not (SMALLEST.width <= size.width <= LARGEST.width and SMALLEST.height <= size.height <= LARGEST.height):
        raise UsageError(f"expected a size from {SMALLEST.width}x{SMALLEST.height} to {LARGEST.width}x{LARGEST.height}")


def _select_pane(state: UiState, pane_id: str | None, view: str) -> None:
    if pane_id is None:
        suitable = (pane.id for pane in state.agents.panes if VIEWS[view].suits(pane) and not is_stale(pane))
        state.selected = next(suitable, state.selected)
    elif pane_id in state.panes:
        state.selected = pane_id
    else:
        raise UsageError(f"no agent is in pane {pane_id}")


async def _draw(app: ConsoleApp, fleet: Fleet, size: tuple[int, int], view: str) -> list[Line]:
    lines: list[Line] = []

    async def bring_to_view() -> None:
        for action in VIEWS[view].actions:
            app.redraw()
            perform(app.controller.context, action)
        fetch_what_is_drawn(app, fleet, MOST_ROUNDS)
        lines.extend(await capture_screen(app))
        app.leave()

    async def start(_: Pilot[object]) -> None:
        # As a worker it is cancelled if the app crashes, where a pilot would wait for ever.
        app.run_worker(bring_to_view())

    await app.run_async(headless=True, size=size, auto_pilot=start)
    return lines


def _encode(lines: list[Line], theme: Theme, suffix: str) -> bytes:
    if suffix == ".txt":
        return "".join(text_of(line).rstrip() + "\n" for line in lines).encode()
    # The fonts' reader takes a while to import.
    from fleetview.ui.snapshot.image import to_png, to_svg

    return to_png(lines, theme) if suffix == ".png" else to_svg(lines, theme).encode()
