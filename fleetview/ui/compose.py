"""One frame: each panel drawn in its place, and the dialog over them."""

from functools import lru_cache

from textual.geometry import Region, Size

from fleetview.core.model.screen import Line, Span
from fleetview.ui.desk import Desk
from fleetview.ui.draw.boxes import FOCUSED, RESTING, TYPING, box
from fleetview.ui.draw.inks import BORDER, MUTED, STRONG, TITLE, WARNING, loud
from fleetview.ui.draw.lines import fit, gap, join, text_of, width_of, wrap
from fleetview.ui.footer import footer
from fleetview.ui.frame import Layer
from fleetview.ui.layout import SMALLEST, TABS, Layout, Plan
from fleetview.ui.panels.status import status_line
from fleetview.ui.panels.verdict import verdict_lines
from fleetview.ui.session import Place

WHEEL = 3


def compose(desk: Desk, size: Size) -> tuple[list[Layer], set[Place]]:
    """The layers from the bottom up, and the panels that they show."""
    session = desk.session
    if size.width < SMALLEST.width or size.height < SMALLEST.height:
        plea = wrap(f"fleetview needs {SMALLEST.width}x{SMALLEST.height} or more.", size.width)
        return [
            Layer(size.region, [fit(line, size.width) for line in [*plea, *[()] * size.height][: size.height]])
        ], set()
    plan = _plan(desk, size)
    layers = [Layer(plan.status, [status_line(session, size.width)])]
    for place, region in plan.panels.items():
        tabs = TABS if plan.tabbed and place in TABS else (place,)
        layers += desk.wall.layers(region) if place is Place.WALL else [_panel(desk, place, region, tabs)]
    layers += [Layer(plan.verdict, verdict_lines(session, *plan.verdict.size)), footer(desk, plan.footer)]
    if session.dialog:
        # The status line stays bright: a dialog must not hide that the picture has gone stale.
        backdrop = [Layer(layer.region, list(map(_faded, layer.lines))) for layer in layers[1:]]
        layers = [layers[0], *backdrop, session.dialog.draw(size)]
    return layers, set(plan.panels)


def _plan(desk: Desk, size: Size) -> Plan:
    session, layout, focus = desk.session, desk.layout, desk.session.focus
    rows = (max(len(session.view.panes), len(session.roster.rows)), desk.credentials.rows_wanted)
    plan = layout.plan(size, focus, *rows)
    if session.typing and (Place.RAW not in plan.panels or plan.panels[Place.RAW].height < 18):
        return Layout(zoomed=True).plan(size, Place.RAW, *rows)
    return plan


def _panel(desk: Desk, place: Place, region: Region, tabs: tuple[Place, ...]) -> Layer:
    session, panel = desk.session, desk.panels[place]
    contents = panel.draw(region.width - 2, region.height - 2)
    focused = session.focus is place and not session.typing
    labels = [_label(desk, tab, tab is place, focused) for tab in tabs]
    title, border = join(labels, gap(2)), FOCUSED if focused else RESTING
    title = join([title, contents.caption], Span(f" {border.across * 2} ", border.ink) if len(tabs) > 1 else gap(2))
    if session.typing and place is Place.RAW:
        title, border = (Span(" TYPING INTO ", loud(WARNING)), gap(), *contents.caption), TYPING
        contents = contents._replace(note=(Span(f" {session.keymap.label('stop_typing')} stops ", loud(WARNING)),))

    def click(x: int, y: int) -> None:
        owners = [tab for tab, label in zip(tabs, labels, strict=True) for _ in range(width_of(label) + 2)]
        desk.focus(owners[x - 2] if y == 0 and 0 <= x - 2 < len(owners) else place)
        if 0 < y < region.height - 1:
            panel.click(x - 1, y - 1)

    stride = WHEEL if place in (Place.RAW, Place.TRANSCRIPT) else 1
    lines = box(contents.body, region.width, region.height, border, title, contents.note)
    return Layer(region, lines, click, lambda by: panel.move(by * stride))


def _label(desk: Desk, place: Place, shown: bool, focused: bool) -> Line:
    keys = desk.session.keymap.labels(place.lower())
    ink = MUTED if not shown else TITLE if focused else STRONG
    return (Span(f"{keys[0]} " if keys else "", MUTED), Span(place, ink))


@lru_cache(maxsize=256)
def _faded(line: Line) -> Line:
    return (Span(text_of(line), BORDER),)
