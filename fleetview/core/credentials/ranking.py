"""Which healthy credential, or which pane, gets the next piece of work."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct, field

from fleetview.core.model.credential import CredentialState
from fleetview.core.model.enums import State
from fleetview.core.model.view import Pane

_AT_WORK = (State.WORKING, State.STALLED, State.NEEDS_INPUT)
_BETWEEN_TURNS = (State.IDLE, State.ERROR, State.EXHAUSTED)


class Load(Struct, frozen=True):
    """For each credential's name, how many agents live on it and how many of those are at work."""

    agents: Counter[str] = field(default_factory=Counter)
    busy: Counter[str] = field(default_factory=Counter)

    def count(self, credential: str, state: State) -> None:
        self.agents[credential] += 1
        if state in _AT_WORK:
            self.busy[credential] += 1


def least_loaded(healthy: Sequence[CredentialState], load: Load, model: str | None, now: float) -> CredentialState:
    """An agent counts once, and twice while it works. Any credential goes before a doubtful one."""

    def rank(state: CredentialState) -> tuple[bool, bool, int, int, str]:
        is_suspect = state.suspect is not None
        # With no model given, the agent may start on the very one that is quarantined.
        may_be_blocked = model is None and bool(state.in_force(now))
        busy = load.busy[state.name]
        return is_suspect, may_be_blocked, load.agents[state.name] + busy, busy, state.name

    return min(healthy, key=rank)


def is_free(pane: Pane) -> bool:
    """One whose work will go on is not free, because a prompt would cancel that. Nor is one that has a queue."""
    has_plans = pane.resumes_at is not None or pane.planned is not None or pane.waiting_prompts > 0
    return pane.state in _BETWEEN_TURNS and not has_plans


def best_panes_first(
    candidates: Iterable[Pane], fleet: Iterable[Pane], credentials: Mapping[str, CredentialState]
) -> list[Pane]:
    """Those on the least busy credential first. Of equals, the one that has waited longest."""
    busy = Counter(pane.credential for pane in fleet if pane.state in _AT_WORK)
    suspect = {name for name, state in credentials.items() if state.suspect}
    return sorted(candidates, key=lambda pane: (pane.credential in suspect, busy[pane.credential], pane.since))
