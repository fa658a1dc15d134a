"""A host's answers to the calls of one client. Each call has a thread of its own."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from fleetview.core.model.errors import FleetviewError, UsageError
from fleetview.core.model.fact import News
from fleetview.core.model.source import HostReport
from fleetview.engine.hosts import journal
from fleetview.engine.hosts.giving_up import GivingUp
from fleetview.engine.hosts.local_host import LocalHost
from fleetview.engine.hosts.wire.messages import Call, Failure, Part, Reply, to_bytes
from fleetview.engine.hosts.wire.methods import METHODS, Effect, Method
from fleetview.engine.options import FleetOptions
from fleetview.host.channel import Channel
from fleetview.host.clock import Clock
from fleetview.settings.failures import describe_failure

_MOST_CALLS = 100
_ITEMS_IN_A_PART = 4  # a turn may have a prompt and an answer of megabytes
_DATABASE_PATIENCE = 2.0
# Once the client has gone, an action gets so long to end. Past that it is cut short, as `kill -9` would.
_LAST_ACTIONS_TIMEOUT = 20.0
_LAST_READS_TIMEOUT = 1.0


@dataclass(slots=True)
class _Running:
    method: Method
    thread: threading.Thread | None = None
    giving_up: GivingUp = field(default_factory=GivingUp)
    warnings: list[str] = field(default_factory=list)


class Answerer:
    """`after_action` is called when something may have changed."""

    def __init__(
        self, host: LocalHost, options: FleetOptions, channel: Channel, after_action: Callable[[], object]
    ) -> None:
        self._host = host
        self._options = options
        self._channel = channel
        self._after_action = after_action
        self._host_calls = _HostCalls(host, options.read_only)
        self._running: dict[int, _Running] = {}

    def begin(self, call: Call) -> None:
        method = METHODS.get(call.method)
        if method is None:
            self._refuse(call, FleetviewError("its release of fleetview cannot do that: upgrade it"))
        elif len(self._running) >= _MOST_CALLS:
            self._refuse(call, FleetviewError(f"it is busy with {_MOST_CALLS} calls, so nothing was done"))
        else:
            running = _Running(method)
            running.thread = threading.Thread(target=self._answer, args=(call, running), name="call", daemon=True)
            self._running[call.id] = running
            running.thread.start()

    def give_up(self, call_id: int) -> None:
        running = self._running.get(call_id)
        if running:
            running.giving_up.give_up()

    def finish(self) -> None:
        """A prompt that is being typed must not be left without its Enter."""
        left = self._running.copy()
        for call_id in left:
            self.give_up(call_id)
        clock = Clock()
        for_actions = clock.deadline(_LAST_ACTIONS_TIMEOUT)
        for_reads = clock.deadline(_LAST_READS_TIMEOUT)
        for running in left.values():
            deadline = for_reads if running.method.effect is Effect.READS else for_actions
            if running.thread and not running.method.is_of_host:
                running.thread.join(max(0.0, deadline.seconds_left))

    def _answer(self, call: Call, running: _Running) -> None:
        try:
            result = self._result_of(call, running)
            if running.method.effect is Effect.ACTS:
                self._after_action()
            self._send(call, result, running.warnings)
        except FleetviewError as error:
            self._refuse(call, error, running.warnings)
        except Exception as error:
            # Its own message goes only to the log, where secrets are masked.
            describe_failure(error)
            self._refuse(call, FleetviewError(f"its fleetview crashed with {type(error).__name__}; see its log"))
        finally:
            self._running.pop(call.id, None)

    def _result_of(self, call: Call, running: _Running) -> object:
        method = running.method
        arguments = method.unpack(call.arguments)
        if method.is_of_host:
            return getattr(self._host_calls, method.name)(**arguments)
        # With -S or -L, a client gets that server and no other.
        if call.server is not None and call.server not in self._host.servers(with_ended=True):
            raise UsageError(f"it has no tmux server {call.server}")
        if call.key is None or self._options.read_only:
            return self._call_fleet(call, running, arguments)
        return journal.once(call.key, lambda: self._call_fleet(call, running, arguments))

    def _call_fleet(self, call: Call, running: _Running, arguments: dict[str, object]) -> object:
        with self._host.fleet(call.server, running.warnings.append) as fleet, running.giving_up.applying_to(fleet):
            return getattr(fleet, call.method)(**arguments)

    def _send(self, call: Call, result: object, warnings: Sequence[str]) -> None:
        if isinstance(result, list):
            for first in range(0, len(result), _ITEMS_IN_A_PART):
                self._channel.send(to_bytes(Part(call.id, result[first : first + _ITEMS_IN_A_PART])))
                self._channel.wait_until_sent()
            result = ()
        self._channel.send(to_bytes(Reply(call.id, result, warnings=tuple(warnings))))

    def _refuse(self, call: Call, error: FleetviewError, warnings: Sequence[str] = ()) -> None:
        self._channel.send(to_bytes(Reply(call.id, failure=Failure.of(error), warnings=tuple(warnings))))


class _HostCalls:
    """Implements `HostCalls`."""

    def __init__(self, host: LocalHost, read_only: bool) -> None:
        self._host = host
        self._read_only = read_only

    def servers(self, with_ended: bool = False) -> Sequence[str | None]:
        return self._host.servers(with_ended)

    def report(self) -> HostReport:
        return self._host.report()

    def clock(self) -> float:
        return Clock().now()

    def read_news(self, cursor: str, wait: float) -> News:
        if not cursor:
            self._host.sharing.exchange_once([], _DATABASE_PATIENCE)
        return self._host.sharing.own_peer.read(cursor, wait)

    def write_news(self, news: News) -> None:
        self._host.sharing.own_peer.write(news)

    def outcome(self, key: str) -> Any:
        if self._read_only:
            raise UsageError("--read-only forbids every action")
        return journal.outcome(key)
