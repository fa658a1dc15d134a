"""The other agents of one CLI, which a binding must exclude."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from fleetview.agents.base import BindRequest
from fleetview.core.model.enums import Activity
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.engine.paneless.panes import NotedRuns
from fleetview.engine.watch.tracked import TrackedAgent
from fleetview.host.processes import Process

_SHORT_RUN = 60.0


def bind_request(tracked: TrackedAgent, even_if_dead: bool = False) -> BindRequest | None:
    if tracked.process is None or (tracked.is_gone and not even_if_dead):
        return None
    screen = tracked.screen
    parsed = screen.parsed or ParsedScreen()
    bound = tracked.transcript.position.bound
    return BindRequest(tracked.run.pane, tracked.process, screen.title, screen.rows, parsed, bound, screen.prompted_at)


def _was_short_run(tracked: TrackedAgent, now: float) -> bool:
    """Whether it drew no interface, and began so lately that a neighbour could take its transcript for its own."""
    parsed = tracked.screen.parsed
    if tracked.process is None or (parsed and parsed.activity is not Activity.UNKNOWN):
        return False
    return now - tracked.process.id.started_at < _SHORT_RUN


class _OnDemand(Sequence[BindRequest]):
    """Most bindings have evidence of their own, and never ask for the others."""

    def __init__(self, list_all: Callable[[], list[BindRequest]]) -> None:
        self._list_all = list_all

    @cached_property
    def _requests(self) -> list[BindRequest]:
        return self._list_all()

    def __len__(self) -> int:
        return len(self._requests)

    def __iter__(self) -> Iterator[BindRequest]:
        return iter(self._requests)

    def __getitem__(self, index: Any) -> Any:
        return self._requests[index]


class Peers:
    """It lasts for one pass, and costs nothing in a pass that binds no pane."""

    def __init__(self, agents: Iterable[TrackedAgent], noted: NotedRuns, now: float) -> None:
        self._agents = agents
        self.noted = noted
        self._requests_by_cli: dict[str, dict[TrackedAgent, BindRequest]] = {}
        self._paneless_by_cli: dict[str, list[BindRequest]] = {}
        self._now = now

    def others(self, tracked: TrackedAgent) -> Sequence[BindRequest]:
        """Call `update` once it has been bound."""
        return _OnDemand(lambda: self._list_others(tracked))

    def _list_others(self, tracked: TrackedAgent) -> list[BindRequest]:
        started_at = tracked.process.id.started_at if tracked.process else 0.0
        found = []
        for other, request in self._requests_of(tracked.run.agent).items():
            # One that started after another had ended may have resumed its conversation.
            if other is not tracked and (other.run.died_at or started_at) >= started_at:
                found.append(request)
        return found + self._paneless(tracked.run.agent)

    def _requests_of(self, agent: str) -> dict[TrackedAgent, BindRequest]:
        if agent not in self._requests_by_cli:
            self._requests_by_cli[agent] = {}
            for tracked in self._agents:
                if tracked.run.agent == agent:
                    self._renew_request(tracked)
        return self._requests_by_cli[agent]

    def _renew_request(self, tracked: TrackedAgent) -> None:
        requests = self._requests_by_cli[tracked.run.agent]
        request = bind_request(tracked, even_if_dead=_was_short_run(tracked, self._now))
        if request:
            requests[tracked] = request
        else:
            requests.pop(tracked, None)

    def _paneless(self, agent: str) -> list[BindRequest]:
        if agent not in self._paneless_by_cli:
            requests = []
            for noted in self.noted.held_outside_tmux(agent):
                process = Process.revive(noted.run.process) if noted.run.process else None
                if process:
                    name = f"process {process.pid}"
                    requests.append(BindRequest(name, process, "", (), ParsedScreen(), noted.position.ref))
            self._paneless_by_cli[agent] = requests
        return self._paneless_by_cli[agent]

    def update(self, tracked: TrackedAgent) -> None:
        if tracked.run.agent in self._requests_by_cli:
            self._renew_request(tracked)
