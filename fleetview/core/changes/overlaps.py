"""Finding the files that several agents are changing at once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from fleetview.core.model.changes import Overlap
from fleetview.core.model.view import Pane


def overlaps_among(panes: Iterable[Pane], is_in_checkout: Callable[[str], bool]) -> dict[str, tuple[Overlap, ...]]:
    """By the pane's id. Linked worktrees share no path, and a scratch file that lies elsewhere is nobody's work."""
    writers: dict[str, list[Pane]] = defaultdict(list)
    for pane in panes:
        for path in pane.writing:
            writers[path].append(pane)

    found: dict[str, tuple[Overlap, ...]] = {}
    for path, sharing in sorted(writers.items()):
        if len({pane.worker or pane.id for pane in sharing}) < 2:
            continue
        if not any(path.startswith(f"{pane.cwd}/") for pane in sharing) and not is_in_checkout(path):
            continue
        for pane in sharing:
            others = tuple(other.name for other in sharing if other is not pane)
            found[pane.id] = (*found.get(pane.id, ()), Overlap(path.removeprefix(f"{pane.cwd}/"), others))
    return found


def with_overlaps_across_servers(panes: Sequence[Pane]) -> tuple[Pane, ...]:
    """Each server has found those among its own panes, and a host's servers can share a checkout."""
    by_host: dict[str, list[Pane]] = defaultdict(list)
    for pane in panes:
        if pane.writing and pane.stale_since is None:
            by_host[pane.host].append(pane)
    found: dict[str, tuple[Overlap, ...]] = {}
    for writers in by_host.values():
        if len({pane.server for pane in writers}) > 1:
            known_paths = {overlap.path for pane in writers for overlap in pane.overlaps}
            found |= overlaps_among(writers, known_paths.__contains__)
    return tuple(replace(pane, overlaps=found[pane.id]) if pane.id in found else pane for pane in panes)
