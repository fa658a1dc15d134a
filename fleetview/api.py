"""The public Python interface, over the same protocol as the commands. Nothing else in the package is public."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Literal, Self, overload

from msgspec.structs import replace

from fleetview.core.model.enums import Outcome
from fleetview.core.model.errors import FleetviewError, NoCredentialError, TimedOutError, UsageError
from fleetview.core.model.history import DIGEST_LISTED, DIGEST_PERIOD, HITS_LISTED, TurnFilter
from fleetview.core.model.ids import Ref
from fleetview.core.model.usage import Grouping
from fleetview.core.text.match import no_such_name
from fleetview.core.text.moments import parse_moment
from fleetview.engine.connect import FleetOptions, Scope, open_fleet
from fleetview.engine.fleet import AfterLimit, SendRequest, StartRequest, WaitResult, WorkerResult
from fleetview.host.tmux import Server
from fleetview.public.answers import export_answer
from fleetview.public.changes import export_changes
from fleetview.public.history import export_digest, export_hit, export_pruning
from fleetview.public.hosts import export_host
from fleetview.public.serialize import (
    export_event,
    export_explanation,
    export_order,
    export_status,
    export_turn,
    export_worker,
)
from fleetview.public.types import (
    Answer,
    Change,
    Credential,
    Dialog,
    Digest,
    Event,
    Explanation,
    Hit,
    Host,
    Meter,
    Order,
    Overlap,
    Pane,
    Pruning,
    Source,
    Status,
    Subagent,
    Turn,
    UsageRow,
    Worker,
)
from fleetview.public.usage import export_usage_row
from fleetview.settings.schema import load_settings

__all__ = [
    "Answer",
    "Change",
    "Credential",
    "Dialog",
    "Digest",
    "Event",
    "Explanation",
    "Fleet",
    "FleetviewError",
    "Hit",
    "Host",
    "Meter",
    "NoCredentialError",
    "Order",
    "Overlap",
    "Pane",
    "Pruning",
    "Source",
    "Status",
    "Subagent",
    "TimedOutError",
    "Turn",
    "UsageError",
    "UsageRow",
    "Worker",
]

_warn = logging.getLogger(__name__).warning


class Fleet:
    """The agents of one tmux server, or of many. Each method does what the command of its name does.

    Use one for each thread. It watches only while a call runs. In between, another process may watch instead.
    """

    def __init__(
        self,
        socket_path: str | Path | None = None,
        *,
        socket_name: str | None = None,
        config: str | Path | None = None,
        read_only: bool = False,
        all: bool = False,
        host: str | None = None,
    ) -> None:
        if all and host is not None:
            raise UsageError("expected either `all` or `host`")
        server = Server.choose(str(socket_path) if socket_path else None, socket_name)
        settings = load_settings(Path(config) if config else None)
        is_named = bool(socket_path or socket_name)
        scope = Scope.of(all, is_named, host)
        self._options = FleetOptions(server, settings, read_only, warn=_warn, is_server_named=is_named, scope=scope)
        self._fleet = open_fleet(self._options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @overload
    def close(self) -> None: ...

    @overload
    def close(self, pane: str, *, force: bool = False) -> Worker: ...

    def close(self, pane: str | None = None, *, force: bool = False) -> Worker | None:
        """With a pane, close its worker. Without one, let go of the ledger, as leaving a `with` block does."""
        if pane is not None:
            return export_worker(self._fleet.close_worker(Ref(pane), force))
        self._fleet.close()
        return None

    def status(self) -> Status:
        return export_status(self._fleet.status())

    def hosts(self) -> list[Host]:
        return [export_host(report) for report in self._fleet.hosts()]

    def events(self, after: int | None = None, *, extended: bool = False) -> Iterator[Event]:
        """Never ends. It has an engine of its own, so other calls may be made between two events."""
        with closing(open_fleet(replace(self._options, carries_out_orders=True))) as fleet:
            for event in fleet.events(after, extended):
                yield export_event(event)

    def changes(self, subject: str, *, diff: bool = False) -> list[Change]:
        """`subject` is a pane, a worker or a turn."""
        return export_changes(self._fleet.changes(Ref(subject), diff), diff)

    # Turns

    @overload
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
        allow_command: Literal[False] = False,
        wait: bool = False,
        follow: bool = False,
        timeout: float = 600,
    ) -> Turn: ...

    @overload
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
        allow_command: bool,
        wait: bool = False,
        follow: bool = False,
        timeout: float = 600,
    ) -> Turn | None: ...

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
        allow_command: bool = False,
        wait: bool = False,
        follow: bool = False,
        timeout: float = 600,
    ) -> Turn | None:
        """To `pane`, or else to an idle, healthy one that `agent` and `filter` allow. A command may open no turn."""
        request = SendRequest(
            text,
            pane=None if pane is None else Ref(pane),
            agent=agent,
            filter=filter,
            key=key,
            max_steps=max_steps,
            steer=steer,
            leave_copy_mode=leave_copy_mode,
            allow_command=allow_command,
            wait=wait,
            follow=follow,
            timeout=timeout,
        )
        turns = _turns_of(self._fleet.send(request))
        return turns[0] if turns else None

    def wait(self, turn: str, *, timeout: float = 600, until_input: bool = False, follow: bool = False) -> Turn:
        """`turn` is a turn's id, an order's or a pane. At the timeout the turn comes back with the outcome "open"."""
        turns = self.wait_any([turn], timeout=timeout, until_input=until_input, follow=follow)
        if not turns:
            raise FleetviewError(f"{turn} has opened no turn")
        return turns[0]

    def wait_any(
        self, turns: list[str], *, timeout: float = 600, until_input: bool = False, follow: bool = False
    ) -> list[Turn]:
        """All of these turns, in order, as they stand once one has settled. An order that has none is left out."""
        return _turns_of(self._fleet.wait([Ref(turn) for turn in turns], timeout, True, until_input, follow))

    def interrupt(self, pane: str) -> bool:
        """Whether there was a turn to stop or a continuation to cancel."""
        result = self._fleet.interrupt(Ref(pane))
        return result.was_pressed or result.was_planned

    def answer(self, pane: str, choice: str | int, *, dialog: str | None = None) -> Answer:
        return export_answer(*self._fleet.answer(Ref(pane), str(choice), dialog))

    def pick(self, *, agent: str | None = None, model: str | None = None) -> str:
        return self._fleet.pick(agent, model).name

    # Orders

    def queue(
        self,
        text: str,
        *,
        pane: str | None = None,
        agent: str | None = None,
        filter: str = "",
        key: str | None = None,
        max_steps: int | None = None,
        leave_copy_mode: bool = False,
        allow_command: bool = False,
    ) -> Order:
        """As `send --queue`."""
        request = SendRequest(
            text,
            pane=None if pane is None else Ref(pane),
            agent=agent,
            filter=filter,
            key=key,
            max_steps=max_steps,
            leave_copy_mode=leave_copy_mode,
            allow_command=allow_command,
        )
        return export_order(self._fleet.queue(request))

    def orders(self, pane: str | None = None, *, release: str | None = None) -> list[Order]:
        if release is not None:
            return [export_order(order) for order in self._fleet.release_orders(Ref(release))]
        return [export_order(order) for order in self._fleet.orders(None if pane is None else Ref(pane))]

    def cancel(self, *orders: str) -> list[Order]:
        return [export_order(order) for order in self._fleet.cancel([Ref(order) for order in orders])]

    def recover(self, *panes: str, dry_run: bool = False, move: bool | None = None) -> list[Order]:
        """`move` is `--move` if it is true, and `--stay` if it is false."""
        result = self._fleet.recover([Ref(pane) for pane in panes], dry_run, AfterLimit.of(move))
        for note in result.notes:
            _warn("%s", note)
        if result.failures:
            raise FleetviewError("; ".join(result.failures))
        return [export_order(order) for order in result.orders]

    def usage(self, by: str = "credential", *, since: str | datetime | None = None) -> list[UsageRow]:
        """`since` is what `--since` takes, or a `datetime`."""
        names = [grouping.value for grouping in Grouping]
        if by not in names:
            raise no_such_name("grouping", by, names)
        return [export_usage_row(row) for row in self._fleet.usage(Grouping(by), _moment(since))]

    def daemon(self) -> None:
        """Never returns."""
        options = self._options
        everything = options.scope.every_host or not options.is_server_named
        scope = Scope.of(everything, options.is_server_named, options.scope.only_host)
        with closing(open_fleet(replace(options, scope=scope))) as fleet:
            fleet.serve()

    # Workers

    def workers(self) -> list[Worker]:
        return [export_worker(worker) for worker in self._fleet.workers()]

    def start(
        self,
        agent: str,
        *,
        name: str | None = None,
        dir: str | Path | None = None,
        credential: str | None = None,
        worktree: str | None = None,
        prompt: str | None = None,
        args: Sequence[str] = (),
    ) -> Worker:
        """If it shows a dialog in place of its input box, it comes back with `needs_operator`."""
        request = StartRequest(agent, name, str(dir) if dir else None, credential, worktree, prompt, tuple(args))
        return _worker_of(self._fleet.start(request))

    def restart(
        self, pane: str, *, credential: str | None = None, no_continue: bool = False, force: bool = False
    ) -> Worker:
        return _worker_of(self._fleet.restart(Ref(pane), credential, not no_continue, force))

    def restore(self, *names: str, yes: bool = False, no_continue: bool = False) -> list[Worker]:
        """If one does not come back, this raises after the others have been tried."""
        result = self._fleet.restore([Ref(name) for name in names], yes, not no_continue)
        for note in result.notes:
            _warn("%s", note)
        if result.failures:
            raise FleetviewError("; ".join(result.failures))
        return [export_worker(worker) for worker in result.workers]

    def reopen(self, turn: str, *, name: str | None = None, credential: str | None = None) -> Worker:
        return _worker_of(self._fleet.reopen(Ref(turn), name, credential))

    def rename(self, pane: str, name: str) -> Worker:
        return export_worker(self._fleet.rename(Ref(pane), name))

    # History. A time is what `--since` takes, or a `datetime`.

    def turns(
        self,
        pane: str | None = None,
        *,
        since: str | datetime | None = None,
        outcome: str | None = None,
        credential: str | None = None,
        limit: int | None = None,
        extended: bool = False,
    ) -> Iterator[Turn]:
        """Few of them are in memory at once."""
        if outcome is not None and outcome not in list(Outcome):
            raise no_such_name("outcome", outcome, list(Outcome))
        outcomes = (Outcome(outcome),) if outcome else ()
        wanted = TurnFilter(_moment(since), outcomes, credential, extended, None if limit is None else _count(limit))
        return map(export_turn, self._fleet.history(None if pane is None else Ref(pane), wanted))

    def search(self, *words: str, since: str | datetime | None = None, limit: int = HITS_LISTED) -> list[Hit]:
        return [export_hit(hit) for hit in self._fleet.search(" ".join(words), _moment(since), _count(limit)).hits]

    def digest(self, *, since: str | datetime | None = None, limit: int = DIGEST_LISTED) -> Digest:
        start = _moment(since)
        return export_digest(self._fleet.digest(time.time() - DIGEST_PERIOD if start is None else start, _count(limit)))

    def explain(self, pane: str) -> Explanation:
        """It may also name a turn."""
        return export_explanation(self._fleet.explain(Ref(pane)))

    def prune(self, *, before: str | datetime | None = None, yes: bool = False) -> list[Pruning]:
        """If one host fails, this raises after the others have been pruned."""
        result = self._fleet.prune(_moment(before), yes)
        if yes and result.failures:
            raise FleetviewError("; ".join(result.failures))
        return [export_pruning(pruning) for pruning in result.ledgers]


def _moment(when: str | datetime | None) -> float | None:
    if isinstance(when, datetime):
        return when.timestamp()
    return None if when is None else parse_moment(when, time.time())


def _count(limit: int) -> int:
    if limit < 1:
        raise UsageError(f"expected a limit of at least 1, and not {limit}")
    return limit


def _turns_of(result: WaitResult) -> list[Turn]:
    """A turn whose work is still to be continued must not pass for the last."""
    is_any_over = any(not turn.is_open and turn.id not in result.to_be_continued for turn in result.turns)
    if result.to_be_continued and not is_any_over and not result.asking:
        raise TimedOutError(f"the work of turn {result.to_be_continued[0]} is still to be continued")
    return [export_turn(turn) for turn in result.turns]


def _worker_of(result: WorkerResult) -> Worker:
    for note in result.notes:
        _warn("%s: %s", result.worker.name, note)
    return export_worker(result.worker)
