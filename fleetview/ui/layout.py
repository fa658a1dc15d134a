"""Where each panel goes, for a size of terminal and the view that the operator chose."""

from dataclasses import dataclass
from typing import NamedTuple

from textual.geometry import Region, Size

from fleetview.ui.session import Place

WIDE, TALL = 140, 30
SMALLEST = Size(40, 12)
TABS = (Place.RAW, Place.TRANSCRIPT, Place.CREDENTIALS, Place.EVENTS)


class Plan(NamedTuple):
    status: Region
    panels: dict[Place, Region]
    verdict: Region
    footer: Region
    tabbed: bool


@dataclass(slots=True)
class Layout:
    stacked: bool = False
    zoomed: bool = False
    tab: Place = Place.RAW

    def plan(self, size: Size, focus: Place, list_rows: int, credential_rows: int) -> Plan:
        status, rest = size.region.split_horizontal(1)
        rest, footer = rest.split_horizontal(-1)
        area, verdict = rest.split_horizontal(-3 if size.height >= TALL else -2)
        roomy = size.width >= WIDE and size.height >= TALL
        if self.zoomed or focus is Place.WALL:
            return Plan(status, {focus: area}, verdict, footer, tabbed=False)
        if not roomy:
            panels = self._narrow(area, list_rows)
            return Plan(status, panels, verdict, footer, tabbed=len(panels) == 2)
        if self.stacked:
            return Plan(status, _tall_list(area, credential_rows), verdict, footer, tabbed=False)
        area, events = rest.split_horizontal(-7 if size.height >= 56 else -5 if size.height >= 40 else -3)
        area, verdict = area.split_horizontal(-3)
        panels = _side_by_side(area, max(list_rows, credential_rows)) | {Place.EVENTS: events}
        return Plan(status, panels, verdict, footer, tabbed=False)

    def _narrow(self, area: Region, list_rows: int) -> dict[Place, Region]:
        if self.stacked and self.tab in (Place.RAW, Place.TRANSCRIPT) and area.height >= 16:
            fleet, rest = area.split_horizontal(_list_height(list_rows, max(4, area.height // 5)))
            raw, transcript = rest.split_horizontal((rest.height + 1) // 2)
            return {Place.FLEET: fleet, Place.RAW: raw, Place.TRANSCRIPT: transcript}
        fleet, rest = area.split_horizontal(_list_height(list_rows, area.height * 9 // 20))
        return {Place.FLEET: fleet, self.tab: rest}


def _list_height(rows: int, most: int) -> int:
    """It grows in steps, so that the screen does not jump with each agent that comes or goes."""
    return min(most, max(7, 3 + -(-rows // 2) * 2))


def _side_by_side(area: Region, list_rows: int) -> dict[Place, Region]:
    top, bottom = area.split_horizontal(_list_height(list_rows, area.height * 9 // 20))
    fleet, credentials = top.split_vertical(-max(46, min(66, area.width * 8 // 25)))
    raw, transcript = bottom.split_vertical(min(123, area.width * 31 // 50))
    return {Place.FLEET: fleet, Place.RAW: raw, Place.TRANSCRIPT: transcript, Place.CREDENTIALS: credentials}


def _tall_list(area: Region, credential_rows: int) -> dict[Place, Region]:
    left, right = area.split_vertical(max(area.width * 9 // 20, area.width - 123))
    left, events = left.split_horizontal(-(area.height // 5))
    fleet, credentials = left.split_horizontal(-_list_height(credential_rows, area.height // 4))
    raw, transcript = right.split_horizontal(area.height // 2)
    lists = {Place.FLEET: fleet, Place.CREDENTIALS: credentials, Place.EVENTS: events}
    return lists | {Place.RAW: raw, Place.TRANSCRIPT: transcript}
