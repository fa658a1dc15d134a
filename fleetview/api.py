"""The public Python interface, over the same engine as the commands. Nothing else in the package is public."""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

from fleetview.core.model.errors import FleetviewError, NoCredentialError, TimedOutError, UsageError
from fleetview.engine import dispatch, placement
from fleetview.engine.desk import Desk
from fleetview.engine.exporting import export_event, export_status, export_turn
from fleetview.engine.kit import Kit
from fleetview.engine.objects import Credential, Event, Pane, Status, Subagent, Turn
from fleetview.engine.sending import Request, require_taken
from fleetview.engine.stream import follow_events
from fleetview.host.tmux import Server
from fleetview.settings.schema import load_settings

__all__ = [
    "Credential",
    "Event",
    "Fleet",
    "FleetviewError",
    "NoCredentialError",
    "Pane",
    "Status",
    "Subagent",
    "TimedOutError",
    "Turn",
    "UsageError",
]


class Fleet:
    """The agents of one tmux server. Each method does what the command of its name does. Use one for each thread.

    It watches only while a call runs. In between, a console or another script may watch instead.
    """

    def __init__(
        self,
        socket_path: str | Path | None = None,
        *,
        socket_name: str | None = None,
        config: str | Path | None = None,
        read_only: bool = False,
    ) -> None:
        server = Server.choose(str(socket_path) if socket_path else None, socket_name)
        kit = Kit(server, load_settings(Path(config) if config else None))
        kit.rules.check()
        self._desk = Desk(kit, read_only)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._desk.close()

    def status(self) -> Status:
        with self._desk.on_duty() as view:
            return export_status(view)

    def events(self, after: int | None = None) -> Iterator[Event]:
        """Never ends. It has an engine of its own, so other calls may be made between two events."""
        with Desk(self._desk.kit, self._desk.read_only, watches_on=True) as desk:
            desk.fresh(needs_server=False)
            yield from map(export_event, follow_events(desk, after))

    def send(
        self,
        text: str,
        *,
        pane: str | None = None,
        agent: str | None = None,
        filter: str = "",
        key: str | None = None,
        max_steps: int | None = None,
        steer: bool = False,
        leave_copy_mode: bool = False,
        wait: bool = False,
        timeout: float = 600,
    ) -> Turn:
        """To `pane`, or else to an idle, healthy one that `agent` and `filter` allow."""
        request = Request(text, key, max_steps, steer, leave_copy_mode, timeout=timeout)
        with self._desk.on_duty(needs_server=key is None):
            turn = dispatch.deliver(self._desk, request, pane, agent, filter, waits=wait)
        assert turn is not None, "only a command opens no turn, and none is allowed here"
        return export_turn(turn if wait else require_taken(turn))

    def wait(self, turn: str, *, timeout: float = 600, until_input: bool = False) -> Turn:
        """`turn` is a turn's id or a pane. At the timeout the turn comes back with the outcome "open"."""
        return self.wait_any([turn], timeout=timeout, until_input=until_input)[0]

    def wait_any(self, turns: list[str], *, timeout: float = 600, until_input: bool = False) -> list[Turn]:
        """All of these turns, in order, as they stand once one has settled."""
        with self._desk.on_duty(needs_server=False):
            found = dispatch.wait(self._desk, [self._desk.turn(turn) for turn in turns], timeout, True, until_input)
        return [export_turn(turn) for turn in found]

    def interrupt(self, pane: str) -> bool:
        """Whether there was a turn to stop or a continuation to cancel."""
        with self._desk.on_duty():
            return dispatch.interrupt(self._desk, self._desk.pane(pane))

    def pick(self, *, agent: str | None = None, model: str | None = None) -> str:
        with self._desk.on_duty(needs_server=False):
            return placement.pick(self._desk, agent, model).name
