"""The console drawn to a file, with no terminal, no network and no installed font."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from textual.geometry import Size

from fleetview.core.model.errors import FleetviewError, UsageError
from fleetview.core.model.screen import Line
from fleetview.core.model.view import Pane
from fleetview.engine.fleet import Fleet
from fleetview.settings.schema import Settings
from fleetview.ui.actions import load_keymap, perform
from fleetview.ui.console import Console
from fleetview.ui.desk import Desk
from fleetview.ui.dialogs.handoffs import is_stranded
from fleetview.ui.dialogs.orders import can_interrupt
from fleetview.ui.draw.lines import text_of
from fleetview.ui.feed import News, gather
from fleetview.ui.frame import flatten
from fleetview.ui.layout import SMALLEST
from fleetview.ui.palette import Palette
from fleetview.ui.session import Session
from fleetview.ui.themes import Theme, load_theme

ROUNDS = 5  # a short page of conversation leads to a wish for another
LARGEST = Size(1000, 300)
# Each view is the actions that lead to it. None of them confirms anything.
_ROUTES = {
    "console": (),
    "wall": ("wall",),
    "stacked": ("view",),
    "zoom": ("raw", "zoom"),
    "fleet": ("zoom",),
    "transcript": ("transcript", "zoom"),
    "credentials": ("credentials",),
    "events": ("events", "zoom"),
    "typing": ("type",),
    "credential": ("credentials", "open"),
    **{name: (name,) for name in ("explain", "turns", "help", "palette", "quarantine", "release", "settle")},
    **{name: (name.replace("-", "_"),) for name in ("interrupt", "prompt", "carry-over")},
}
VIEWS = tuple(_ROUTES)
_SUBJECTS: dict[str, Callable[[Pane], object]] = {
    "settle": lambda pane: pane.open_turn,
    "release": lambda pane: pane.incident,
    "interrupt": can_interrupt,
    "carry-over": is_stranded,
}


class _NoTerminal:
    def copy_to_clipboard(self, text: str) -> None: ...

    def hand_over(self, command: Sequence[str]) -> None: ...

    def leave(self) -> None: ...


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
    _check(path, Size(*size), view)
    theme, keymap = load_theme(settings.console.theme), load_keymap(settings.keys)
    with closing(open_fleet()) as fleet:
        session = Session(keymap, lambda errand: errand.run(lambda: fleet)(), read_only, simulated)
        lines = _frame(fleet, Console(Desk(session, _NoTerminal())), Size(*size), pane, view)
    palette = Palette(theme, ascii_only=settings.console.ascii)
    try:
        path.write_bytes(_encode(list(map(palette.paint, lines)), theme, path.suffix.lower()))
    except OSError as error:
        raise FleetviewError(f"{path}: {error.strerror}") from error


def _check(path: Path, size: Size, view: str) -> None:
    if path.suffix.lower() not in (".svg", ".png", ".txt"):
        raise UsageError(f"{path}: expected a name that ends in .svg, .png or .txt")
    if view not in VIEWS:
        raise UsageError(f"no view is called {view!r}: expected one of {', '.join(VIEWS)}")
    if not all(least <= side <= most for least, side, most in zip(SMALLEST, size, LARGEST, strict=True)):
        raise UsageError("expected a size from {}x{} to {}x{}".format(*SMALLEST, *LARGEST))


def _frame(fleet: Fleet, console: Console, size: Size, pane: str | None, view: str) -> list[Line]:
    session = console.session
    session.take(News(fleet.look()))
    if pane is not None and pane not in session.panes:
        raise UsageError(f"no agent is in pane {pane}")
    fitting = (each.id for each in session.roster.panes if _SUBJECTS.get(view, bool)(each))
    session.selected = pane or next(fitting, session.selected)
    for action in _ROUTES[view]:
        console.draw(size)
        perform(console.desk, action)
    if session.notice:
        raise UsageError(f"cannot draw {view}: {session.notice.text}")
    for _ in range(ROUNDS):
        console.draw(size)
        if console.wish != session.news.wish:
            session.take(gather(fleet, session.view, console.wish))
    return flatten(console.draw(size), *size)


def _encode(lines: list[Line], theme: Theme, suffix: str) -> bytes:
    if suffix == ".txt":
        return "".join(text_of(line).rstrip() + "\n" for line in lines).encode()
    from fleetview.ui.snapshot.image import to_png, to_svg  # the fonts' reader takes a while to import

    return to_png(lines, theme) if suffix == ".png" else to_svg(lines, theme).encode()
