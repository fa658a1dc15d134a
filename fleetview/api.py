"""The public Python interface, over the same protocol as the commands. Nothing else in the package is public."""

import logging
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Self

from fleetview.core.model.errors import FleetviewError, NoCredentialError, TimedOutError, UsageError
from fleetview.core.model.ids import Ref
from fleetview.engine.connect import FleetOptions, open_fleet
from fleetview.engine.fleet import SendRequest
from fleetview.host.tmux import Server
from fleetview.public.serialize import export_event, export_status, export_turn
from fleetview.public.types import Credential, Event, Pane, Status, Subagent, Turn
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
        settings = load_settings(Path(config) if config else None)
        self._options = FleetOptions(server, settings, read_only, warn=logging.getLogger(__name__).warning)
        self._fleet = open_fleet(self._options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._fleet.close()

    def status(self) -> Status:
        return export_status(self._fleet.status())

    def events(self, after: int | None = None) -> Iterator[Event]:
        """Never ends. It has an engine of its own, so other calls may be made between two events."""
        with closing(open_fleet(self._options)) as fleet:
            for event in fleet.events(after):
                yield export_event(event)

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
        request = SendRequest(
            text,
            pane=None if pane is None else Ref(pane),
            agent=agent,
            filter=filter,
            key=key,
            max_steps=max_steps,
            steer=steer,
            leave_copy_mode=leave_copy_mode,
            wait=wait,
            timeout=timeout,
        )
        [turn] = self._fleet.send(request).turns  # only a command opens no turn, and none is allowed here
        return export_turn(turn)

    def wait(self, turn: str, *, timeout: float = 600, until_input: bool = False) -> Turn:
        """`turn` is a turn's id or a pane. At the timeout the turn comes back with the outcome "open"."""
        return self.wait_any([turn], timeout=timeout, until_input=until_input)[0]

    def wait_any(self, turns: list[str], *, timeout: float = 600, until_input: bool = False) -> list[Turn]:
        """All of these turns, in order, as they stand once one has settled."""
        result = self._fleet.wait([Ref(turn) for turn in turns], timeout, for_any=True, until_input=until_input)
        return [export_turn(turn) for turn in result.turns]

    def interrupt(self, pane: str) -> bool:
        """Whether there was a turn to stop or a continuation to cancel."""
        return self._fleet.interrupt(Ref(pane)).was_pressed

    def pick(self, *, agent: str | None = None, model: str | None = None) -> str:
        return self._fleet.pick(agent, model).name
