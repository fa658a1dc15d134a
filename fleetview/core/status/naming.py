"""Names for panes: as short as they can be, and never shared."""

from collections import Counter
from collections.abc import Mapping

from msgspec import Struct

from fleetview.core.text.format import one_line

LONGEST_NAME = 80


class NameChoices(Struct, frozen=True):
    """What a pane could be called, in order of preference."""

    chosen: str  # by the pane option
    session: str
    window: str
    folder: str
    target: str  # session:window.pane, which no other pane has


def name_panes(choices: Mapping[str, NameChoices]) -> dict[str, str]:
    """The name for each pane's id. A user's own choice stands even if it is shared."""
    names = {}
    for pane, choice in choices.items():
        if choice.chosen.strip():
            names[pane] = one_line(choice.chosen, LONGEST_NAME)

    _add_unshared(names, {pane: choice.session for pane, choice in choices.items()})
    _add_unshared(names, {pane: choice.window for pane, choice in choices.items()})
    _add_unshared(names, {pane: choice.folder for pane, choice in choices.items()})
    return {pane: names.get(pane) or one_line(choice.target) for pane, choice in choices.items()}


def _add_unshared(names: dict[str, str], candidates: Mapping[str, str]) -> None:
    """Give each pane that has no name yet its candidate, if no other pane has or wants the same."""
    wanted = {pane: one_line(candidate, LONGEST_NAME) for pane, candidate in candidates.items()}
    uses = Counter(wanted.values())
    taken = set(names.values())
    for pane, name in wanted.items():
        if pane not in names and name and uses[name] == 1 and name not in taken:
            names[pane] = name
