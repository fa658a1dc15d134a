"""Where each panel goes, for a size of terminal and the view that the operator chose."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from textual.geometry import Region, Size

from fleetview.ui.state import PanelId

SMALLEST = Size(40, 12)
WIDE = 140  # From this width and this height on, every panel is shown at once.
TALL = 30
RAW_WIDTH = 123  # A pane of 120 columns, with its border and the column for signs.
HOSTS_WIDTH = 4  # What the credentials gain when they have a column for their hosts.
LEAST_PANEL_HEIGHT = 3
USUAL_QUESTION_HEIGHT = 10  # What a request for approval takes at 80 columns.
TABS = (PanelId.RAW, PanelId.TRANSCRIPT, PanelId.CREDENTIALS, PanelId.EVENTS)


class Plan(NamedTuple):
    """The region of each part of the screen."""

    status: Region
    panels: dict[PanelId, Region]
    verdict: Region
    footer: Region
    is_tabbed: bool = False

    @property
    def spare_rows(self) -> int:
        """How many rows the panels just above the verdict can give up."""
        lowest = min(region.height for region in self.panels.values() if region.bottom == self.verdict.y)
        return min(lowest - LEAST_PANEL_HEIGHT, max(USUAL_QUESTION_HEIGHT, lowest * 2 // 3))

    def panels_without(self, rows: int) -> dict[PanelId, Region]:
        """The panels, with so many rows left free above the verdict. Those higher up stay where they are."""
        return {
            panel: region.shrink((0, 0, rows, 0)) if region.bottom == self.verdict.y else region
            for panel, region in self.panels.items()
        }


@dataclass(slots=True)
class Layout:
    """The operator's choice of view."""

    stacked: bool = False
    zoomed: bool = False
    tab: PanelId = PanelId.RAW

    def plan(self, size: Size, focus: PanelId, agent_rows: int, credential_rows: int, has_hosts: bool) -> Plan:
        # A negative cut is measured from the far edge.
        status, below_status = size.region.split_horizontal(1)
        middle, footer = below_status.split_horizontal(-1)
        verdict_height = 3 if size.height >= TALL else 2
        area, verdict = middle.split_horizontal(-verdict_height)
        if self.zoomed or focus is PanelId.WALL:
            return Plan(status, {focus: area}, verdict, footer)
        if size.width < WIDE or size.height < TALL:
            panels = self._narrow(area, agent_rows)
            return Plan(status, panels, verdict, footer, is_tabbed=len(panels) == 2)
        if self.stacked:
            return Plan(status, _tall_list(area, credential_rows), verdict, footer)
        above_events, events = middle.split_horizontal(-_events_height(size))
        area, verdict = above_events.split_horizontal(-verdict_height)
        panels = _side_by_side(area, max(agent_rows, credential_rows), has_hosts)
        panels[PanelId.EVENTS] = events
        return Plan(status, panels, verdict, footer)

    def _narrow(self, area: Region, agent_rows: int) -> dict[PanelId, Region]:
        if self.stacked and self.tab in (PanelId.RAW, PanelId.TRANSCRIPT) and area.height >= 16:
            fleet, below = area.split_horizontal(_list_height(agent_rows, most=max(4, area.height // 5)))
            raw, transcript = below.split_horizontal(math.ceil(below.height / 2))
            return {PanelId.FLEET: fleet, PanelId.RAW: raw, PanelId.TRANSCRIPT: transcript}
        fleet, below = area.split_horizontal(_list_height(agent_rows, most=area.height * 9 // 20))
        return {PanelId.FLEET: fleet, self.tab: below}


def _events_height(size: Size) -> int:
    if size.height >= 56:
        return 7
    return 5 if size.height >= 40 else 3


def _list_height(rows: int, most: int) -> int:
    """It grows two rows at a time, so that the screen does not jump with each agent that comes or goes."""
    border_and_header = 3
    wanted = border_and_header + 2 * math.ceil(rows / 2)
    return min(most, max(7, wanted))


def _side_by_side(area: Region, list_rows: int, has_hosts: bool) -> dict[PanelId, Region]:
    top, bottom = area.split_horizontal(_list_height(list_rows, most=area.height * 9 // 20))
    credentials_width = max(46, min(66, area.width * 8 // 25)) + (HOSTS_WIDTH if has_hosts else 0)
    fleet, credentials = top.split_vertical(-credentials_width)
    raw, transcript = bottom.split_vertical(min(RAW_WIDTH, area.width * 31 // 50))
    return {PanelId.FLEET: fleet, PanelId.RAW: raw, PanelId.TRANSCRIPT: transcript, PanelId.CREDENTIALS: credentials}


def _tall_list(area: Region, credential_rows: int) -> dict[PanelId, Region]:
    left, right = area.split_vertical(max(area.width * 9 // 20, area.width - RAW_WIDTH))
    lists, events = left.split_horizontal(-(area.height // 5))
    fleet, credentials = lists.split_horizontal(-_list_height(credential_rows, most=area.height // 4))
    raw, transcript = right.split_horizontal(area.height // 2)
    return {
        PanelId.FLEET: fleet,
        PanelId.CREDENTIALS: credentials,
        PanelId.EVENTS: events,
        PanelId.RAW: raw,
        PanelId.TRANSCRIPT: transcript,
    }
