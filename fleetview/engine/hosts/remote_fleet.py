"""One tmux server of another host."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from fleetview.core.model.errors import FleetviewError, UsageError
from fleetview.core.model.ids import Ref, SourceId, order_number, turn_number
from fleetview.engine.fleet import LaunchPlan, SendRequest, WaitResult
from fleetview.engine.hosts.caller import Caller
from fleetview.engine.hosts.commands import terminal_command
from fleetview.engine.hosts.connection import LinkLostError
from fleetview.engine.hosts.link import Link
from fleetview.engine.hosts.wire.methods import METHODS
from fleetview.host.clock import Clock

_PLAIN_FILE_NAME = re.compile(r"\w[\w.-]*")
_PLAIN_ADDRESS = re.compile(r"local/%\d+(@[\w./-]+)?")


class RemoteFleet:
    """Implements `ServerFleet`. Each call that is not written out here crosses the link as it is."""

    def __init__(self, link: Link, server: str | None, warn: Callable[[str], object]) -> None:
        self._link = link
        self._server = server
        self._caller = Caller(link, server, warn)
        self._clock = Clock()

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in METHODS:
            raise AttributeError(name)
        return lambda *positional, **named: self._caller.call(name, METHODS[name].pack(positional, named))

    def give_up(self) -> None:
        self._caller.give_up()

    def send(self, request: SendRequest) -> WaitResult:
        """The waiting is a call of its own, which unlike an action can be made again if the link is lost."""
        deadline = self._clock.deadline(request.timeout)
        delivery = replace(request, wait=False, follow=False, until_input=False, is_awaited_later=request.wait)
        delivered: WaitResult = self._caller.call("send", {"request": delivery}, waits=request.timeout)
        if not request.wait or not delivered.turns:
            return delivered
        turn = Ref(delivered.turns[0].id)
        try:
            return self._wait([turn], max(0.0, deadline.seconds_left), False, request.until_input, request.follow)
        except FleetviewError as error:
            address = SourceId(self._link.host.name, self._server).qualified(turn.name)
            raise type(error)(f"{error}. The prompt was delivered, as turn {address}") from error

    def wait(
        self,
        turns: Sequence[Ref],
        timeout: float,
        for_any: bool = False,
        until_input: bool = False,
        follow: bool = False,
    ) -> WaitResult:
        return self._wait(self._pinned(turns), timeout, for_any, until_input, follow)

    def _pinned(self, targets: Sequence[Ref]) -> list[Ref]:
        """A pane stands for the turn that it has now, and not for the one that it has when a lost link is back."""
        panes = [ref for ref in targets if turn_number(ref.name) is None and order_number(ref.name) is None]
        if not panes:
            return list(targets)
        present: WaitResult = self._caller.call("wait", {"turns": panes, "timeout": 0.0})
        turn_of = {ref: Ref(turn.id) for ref, turn in zip(panes, present.turns, strict=False)}
        return [turn_of.get(ref, ref) for ref in targets]

    def _wait(self, turns: Sequence[Ref], timeout: float, for_any: bool, until_input: bool, follow: bool) -> WaitResult:
        deadline = self._clock.deadline(timeout)
        patience = 0.0
        while True:
            self._link.connection(patience)
            seconds = max(0.0, deadline.seconds_left)
            arguments = METHODS["wait"].pack((turns, seconds, for_any, until_input, follow), {})
            try:
                result: WaitResult = self._caller.call("wait", arguments, waits=seconds)
            except LinkLostError:
                if deadline.has_passed or self._caller.is_given_up:
                    raise
                patience = deadline.seconds_left
            else:
                return result

    def case_files(self, pane: Ref) -> Mapping[str, str]:
        files: Mapping[str, str] = self._caller.call("case_files", {"pane": pane})
        if not all(_PLAIN_FILE_NAME.fullmatch(name) for name in files):
            raise FleetviewError("it has named a file outside the folder, so none was saved")
        return files

    def plan_launch(
        self, agent: str, arguments: Sequence[str], continues: Ref | None = None, timeout: float | None = 0
    ) -> LaunchPlan:
        raise UsageError("`run` becomes an agent on this machine; `fleetview start` starts one there")

    def go_to(self, pane: Ref) -> Sequence[str] | None:
        """The command is put together here, and from the host it takes only an id that no shell reads as more."""
        found = self._caller.call("resolve", {"pane": pane})
        address = f"local/{found.id}" if self._server is None else f"local/{found.id}@{self._server}"
        if not _PLAIN_ADDRESS.fullmatch(address):
            raise FleetviewError(f"the name of its tmux server is not plain: log in there, and attach to {address}")
        return terminal_command(self._link.host, ["attach", address])
