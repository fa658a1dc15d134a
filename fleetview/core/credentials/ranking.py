"""Which healthy credential, or which pane, gets the next piece of work."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct, field

from fleetview.core.credentials.headroom import Headroom, headroom_of, to_avoid
from fleetview.core.model.credential import CredentialState
from fleetview.core.model.enums import State
from fleetview.core.model.fact import AccountLoad
from fleetview.core.model.view import Credential, Pane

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

    def weight(self, credential: str) -> int:
        """An agent counts once, and twice while it works."""
        return self.agents[credential] + self.busy[credential]

    def of_accounts(
        self, credentials: Mapping[str, CredentialState], elsewhere: Iterable[AccountLoad] = ()
    ) -> dict[str, AccountLoad]:
        """The sum for each account that has any load."""
        parts = list(elsewhere)
        for name, state in credentials.items():
            if state.account and self.weight(name):
                parts.append(AccountLoad(state.account, self.agents[name], self.busy[name]))
        sums: dict[str, AccountLoad] = {}
        for part in parts:
            known = sums.get(part.account, AccountLoad(part.account))
            sums[part.account] = AccountLoad(part.account, known.agents + part.agents, known.busy + part.busy)
        return sums

    def over_accounts(self, credentials: Mapping[str, CredentialState], elsewhere: Iterable[AccountLoad]) -> "Load":
        """A copy in which each credential has all the load of its account, under any name and on any host."""
        sums = self.of_accounts(credentials, elsewhere)
        load = Load(self.agents.copy(), self.busy.copy())
        for name, state in credentials.items():
            if state.account and state.account in sums:
                load.agents[name] = sums[state.account].agents
                load.busy[name] = sums[state.account].busy
        return load


def credentials_to_avoid(healthy: Iterable[CredentialState], model: str | None, now: float) -> set[str]:
    """The names of those that are nearly spent, if another has room."""
    return to_avoid({state.name: headroom_of(state, model, now) for state in healthy})


def panes_to_avoid(healthy: Iterable[Pane], credentials: Mapping[str, CredentialState], now: float) -> set[str]:
    """The ids of those whose accounts are nearly spent, if another's has room."""
    return to_avoid({pane.id: headroom_of(credentials.get(pane.credential or ""), pane.model, now) for pane in healthy})


def least_loaded(healthy: Sequence[CredentialState], load: Load, model: str | None, now: float) -> CredentialState:
    """Any credential goes before a doubtful one, and load decides only among those that need not be avoided."""
    avoided = credentials_to_avoid(healthy, model, now)

    def rank(state: CredentialState) -> tuple[bool, bool, bool, int, int, str]:
        is_suspect = state.suspect is not None
        # With no model given, the agent may start on the very one that is quarantined.
        may_be_blocked = model is None and bool(state.in_force(now))
        is_avoided = state.name in avoided
        return is_suspect, is_avoided, may_be_blocked, load.weight(state.name), load.busy[state.name], state.name

    return min(healthy, key=rank)


def best_of_picks(picks: Sequence[Credential], model: str | None, now: float) -> Credential:
    """Of each host's own pick, in the order of `least_loaded`. Of equals, the first."""
    headrooms = {picked.name: headroom_of(picked, model, now) for picked in picks}
    is_room_known = Headroom.ROOM in headrooms.values() or any(picked.is_beside_room for picked in picks)

    def rank(picked: Credential) -> tuple[bool, bool, bool, int]:
        is_avoided = is_room_known and headrooms[picked.name] is Headroom.NEARLY_SPENT
        may_be_blocked = model is None and bool(picked.quarantines)
        return picked.suspect is not None, is_avoided, may_be_blocked, picked.load

    return min(picks, key=rank)


def is_free(pane: Pane) -> bool:
    """One whose work will go on is not free, because a prompt would cancel that. Nor is one that has a queue."""
    has_plans = pane.resumes_at is not None or pane.planned is not None or pane.waiting_prompts > 0
    return pane.state in _BETWEEN_TURNS and not has_plans


def best_panes_first(
    candidates: Sequence[Pane],
    fleet: Iterable[Pane],
    credentials: Mapping[str, CredentialState],
    now: float,
    elsewhere: Iterable[AccountLoad] = (),
) -> list[Pane]:
    """Those on the least busy credential first. Of equals, the one that has waited longest."""
    here = Load()
    for pane in fleet:
        here.count(pane.credential or "", pane.state)
    busy = here.over_accounts(credentials, elsewhere).busy
    suspect = {name for name, state in credentials.items() if state.suspect}
    avoided = panes_to_avoid(candidates, credentials, now)

    def rank(pane: Pane) -> tuple[bool, bool, int, float]:
        return pane.credential in suspect, pane.id in avoided, busy[pane.credential or ""], pane.since

    return sorted(candidates, key=rank)
