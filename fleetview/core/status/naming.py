"""Names for panes: as short as they can be, and never shared."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from fleetview.core.text.format import one_line


@dataclass(frozen=True, slots=True)
class Address:
    chosen: str
    session: str
    window: str
    folder: str
    target: str


def name_panes(addresses: Mapping[str, Address]) -> dict[str, str]:
    """A user's own choice stands even if it is shared; any other name must belong to one pane."""
    names = {pane: one_line(address.chosen, 80) for pane, address in addresses.items() if address.chosen.strip()}
    for kind in ("session", "window", "folder"):
        wanted = {pane: one_line(getattr(address, kind), 80) for pane, address in addresses.items()}
        uses, taken = Counter(wanted.values()), set(names.values())
        names |= {
            pane: name
            for pane, name in wanted.items()
            if pane not in names and name and uses[name] == 1 and name not in taken
        }
    return {pane: names.get(pane) or one_line(address.target) for pane, address in addresses.items()}
