"""One frame: each panel drawn in its place."""

from typing import NamedTuple

from textual.geometry import Region, Size

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Pane
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.actions.table import perform
from fleetview.ui.lines.boxes import FOCUSED, TYPING, UNFOCUSED, box
from fleetview.ui.lines.frame import Tile
from fleetview.ui.lines.styles import MUTED, STRONG, TITLE, WARNING, inverse
from fleetview.ui.lines.text import fit, fit_height, gap, join, width_of, wrap
from fleetview.ui.navigation import Navigation
from fleetview.ui.panels.footer import footer_tile
from fleetview.ui.panels.layout import SMALLEST, TABS, Layout, Plan
from fleetview.ui.panels.question import LEAST_HEIGHT, QuestionBox, question_box
from fleetview.ui.panels.status import status_line
from fleetview.ui.panels.verdict import verdict_lines
from fleetview.ui.roster import is_stale
from fleetview.ui.state import PanelId, UiState

WHEEL_ROWS = 3  # How far a notch of the wheel scrolls text. It moves a cursor by one.
LEAST_TYPING_HEIGHT = 18
_TITLE_START = 2
_TAB_SPACING = 2


class Frame(NamedTuple):
    """All that is drawn at one moment."""

    tiles: list[Tile]  # From the status line to the footer.
    panels: set[PanelId]
    asking: Pane | None = None  # The pane whose question is shown whole.


def compose_frame(context: ActionContext, size: Size) -> Frame:
    if size.width < SMALLEST.width or size.height < SMALLEST.height:
        return Frame([_too_small(size)], set())
    state = context.state
    navigation = context.navigation
    plan = _plan(navigation, size)
    question = _question(state, plan)
    tiles = [Tile(plan.status, [status_line(state, size.width)])]
    for panel_id, region in plan.panels_without(len(question.lines)).items():
        if panel_id is PanelId.WALL:
            tiles += navigation.wall.tiles(region, plan.panels[panel_id])
        else:
            tabs = TABS if plan.is_tabbed and panel_id in TABS else (panel_id,)
            tiles.append(_panel_tile(navigation, panel_id, region, tabs))
    if question.lines:
        region = Region(0, plan.verdict.y - len(question.lines), size.width, len(question.lines))
        tiles.append(Tile(region, question.lines, lambda x, y: perform(context, "choose")))
    tiles.append(Tile(plan.verdict, verdict_lines(state, plan.verdict.width, plan.verdict.height)))
    tiles.append(footer_tile(context, plan.footer))
    return Frame(tiles, set(plan.panels), state.pane if question.is_whole else None)


def _question(state: UiState, plan: Plan) -> QuestionBox:
    """While the operator types into the pane, the dialog itself is what they need to see."""
    pane = state.pane
    if pane is None or pane.dialog is None or is_stale(pane) or state.typing or plan.spare_rows < LEAST_HEIGHT:
        return QuestionBox([], is_whole=False)
    return question_box(state, pane, pane.dialog, plan.verdict.width, plan.spare_rows)


def _too_small(size: Size) -> Tile:
    lines = wrap(f"fleetview needs {SMALLEST.width}x{SMALLEST.height} or more.", size.width)
    return Tile(size.region, [fit(line, size.width) for line in fit_height(lines, size.height)])


def _plan(navigation: Navigation, size: Size) -> Plan:
    state = navigation.state
    agent_rows = max(len(state.roster), len(state.agents.rows))
    credential_rows = navigation.credentials.rows_wanted
    has_hosts = len(state.sources.hosts) > 1
    plan = navigation.layout.plan(size, state.focus, agent_rows, credential_rows, has_hosts)
    raw = plan.panels.get(PanelId.RAW)
    if state.typing and (raw is None or raw.height < LEAST_TYPING_HEIGHT):
        return Layout(zoomed=True).plan(size, PanelId.RAW, agent_rows, credential_rows, has_hosts)
    return plan


def _panel_tile(navigation: Navigation, panel_id: PanelId, region: Region, tabs: tuple[PanelId, ...]) -> Tile:
    state = navigation.state
    panel = navigation.panels[panel_id]
    contents = panel.draw(region.width - 2, region.height - 2)
    is_focused = state.focus is panel_id and not state.typing
    labels = {tab: _tab_label(state, tab, tab is panel_id, is_focused) for tab in tabs}

    if state.typing and panel_id is PanelId.RAW:
        border = TYPING
        title = (Span(" TYPING INTO ", inverse(WARNING)), gap(), *contents.caption)
        note: Line = (Span(f" {state.keymap.label('stop_typing')} stops ", inverse(WARNING)),)
    else:
        border = FOCUSED if is_focused else UNFOCUSED
        separator = Span(f" {border.horizontal * 2} ", border.style) if len(tabs) > 1 else gap(2)
        title = join([join(labels.values(), gap(_TAB_SPACING)), contents.caption], separator)
        note = contents.note

    def click(x: int, y: int) -> None:
        clicked_tab = _tab_at(labels, x) if y == 0 else None
        navigation.focus(clicked_tab or panel_id)
        if 0 < y < region.height - 1:
            panel.click(x - 1, y - 1)

    def scroll(by: int) -> None:
        panel.move(by * WHEEL_ROWS if panel_id in (PanelId.RAW, PanelId.TRANSCRIPT) else by)

    return Tile(region, box(contents.body, region.width, region.height, border, title, note), click, scroll)


def _tab_label(state: UiState, tab: PanelId, is_shown: bool, is_focused: bool) -> Line:
    keys = state.keymap.labels(tab.lower())
    if not is_shown:
        style = MUTED
    elif is_focused:
        style = TITLE
    else:
        style = STRONG
    return (Span(f"{keys[0]} " if keys else "", MUTED), Span(tab, style))


def _tab_at(labels: dict[PanelId, Line], x: int) -> PanelId | None:
    left = _TITLE_START
    for tab, label in labels.items():
        right = left + width_of(label) + _TAB_SPACING
        if left <= x < right:
            return tab
        left = right
    return None
