"""The other agents of one CLI, which a binding must exclude."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from fleetview.agents.base import BindRequest
from fleetview.core.model.enums import Activity
from fleetview.core.model.ids import TranscriptRef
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


class Peers:
    """It lasts for one pass, and costs nothing in a pass that binds no pane."""

    def __init__(self, agents: Iterable[TrackedAgent], noted: NotedRuns, now: float) -> None:
        self._agents = agents
        self.noted = noted
        self._paneless_by_cli: dict[str, list[BindRequest]] = {}
        self._now = now

    @cached_property
    def _requests_by_cli(self) -> dict[str, dict[TrackedAgent, BindRequest]]:
        requests: dict[str, dict[TrackedAgent, BindRequest]] = defaultdict(dict)
        for tracked in self._agents:
            request = bind_request(tracked, even_if_dead=_was_short_run(tracked, self._now))
            if request:
                requests[tracked.run.agent][tracked] = request
        return requests

    @cached_property
    def _holders(self) -> dict[TranscriptRef | None, set[TrackedAgent]]:
        holders: dict[TranscriptRef | None, set[TrackedAgent]] = defaultdict(set)
        for tracked in self._agents:
            holders[tracked.transcript.position.ref].add(tracked)
        return holders

    def others(self, tracked: TrackedAgent) -> list[BindRequest]:
        """Call `update` once it has been bound."""
        requests = self._requests_by_cli[tracked.run.agent]
        requests.pop(tracked, None)
        started_at = tracked.process.id.started_at if tracked.process else 0.0
        # One that started after another had ended may have resumed its conversation.
        found = [request for other, request in requests.items() if (other.run.died_at or started_at) >= started_at]
        return found + self._paneless(tracked.run.agent)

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
        request = bind_request(tracked, even_if_dead=_was_short_run(tracked, self._now))
        if request:
            self._requests_by_cli[tracked.run.agent][tracked] = request
            self._holders[request.binding].add(tracked)

    def rival(self, tracked: TrackedAgent) -> str | None:
        """Another pane whose process writes the same conversation. Through one daemon, two share it in good order."""
        position = tracked.transcript.position
        if position.bound is None or position.daemon or tracked.is_gone:
            return None
        rivals = []
        for other in self._holders[position.bound]:
            if other is not tracked and not other.is_gone and other.transcript.position.bound == position.bound:
                rivals.append(other.run.pane)
        return min(rivals, default=None)
