"""The way to one host: a thread that keeps its command running, and says how that goes."""

import shlex
import threading
from collections.abc import Callable
from typing import Protocol

from msgspec.structs import replace

from fleetview.core.link_failures import LinkFailure, diagnose, last_words
from fleetview.core.model.errors import UnreachableError
from fleetview.core.model.ids import SourceId
from fleetview.core.model.source import Source, SourceState
from fleetview.engine.hosts.commands import environment, serve_command
from fleetview.engine.hosts.connection import Connection
from fleetview.host.channel import ChannelError, ClosedError, NonsenseError
from fleetview.host.child import Child
from fleetview.host.clock import Clock
from fleetview.settings.failures import describe_failure
from fleetview.settings.schema import HostSettings

FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 20.0
_PAUSE_FOR_OPERATOR = 600.0  # more frequent failed logins can get this machine banned
_STABLE_AFTER = 30.0  # a link that is lost sooner goes on with the longer pauses
_PATIENCE_FOR_FIRST = 10.0
_EXIT_GRACE = 2.0
_CONNECTING = "connecting"


class Listener(Protocol):
    """It is called by the link's thread."""

    def connected(self, connection: Connection) -> None: ...

    def state_changed(self) -> None: ...


class Link:
    """All fleets of one process share it, so that each host has one ssh. `acquire` gives it out."""

    def __init__(self, host: HostSettings, read_only: bool, warn: Callable[[str], object]) -> None:
        self.host = host
        self.users = 0
        self._read_only = read_only
        self._warn = warn
        self._clock = Clock()
        self.source = Source(SourceId(host.name), None, SourceState.RECONNECTING, self._clock.now(), _CONNECTING)
        self._first_attempt = self._clock.deadline(_PATIENCE_FOR_FIRST)
        self._changed = threading.Condition()
        self._connection: Connection | None = None
        self._child: Child | None = None
        self._listeners: list[Listener] = []
        self._attempts_ended = 0
        self._is_retry_wanted = False
        self._is_closed = False
        self._thread = threading.Thread(target=self._keep_connected, name=f"link to {host.name}", daemon=True)
        self._thread.start()

    @property
    def has_been_tried(self) -> bool:
        return self._attempts_ended > 0

    def connection(self, patience: float = 0.0) -> Connection:
        """It waits a while for the first attempt to end, and for a later one for up to `patience` seconds."""
        with self._changed:
            self._changed.wait_for(lambda: self.has_been_tried or self._is_closed, self._first_attempt.seconds_left)
            self._changed.wait_for(self._is_no_use_waiting, patience)
            if self._connection:
                return self._connection
            if not self.has_been_tried:
                self.source = replace(self.source, error=f"it has not answered within {_PATIENCE_FOR_FIRST:g} s")
            source = self.source
        raise UnreachableError(f"{self.host.name} cannot be reached: {source.error}")

    def retry(self) -> None:
        """If it is not connected, try now, and wait for that attempt to end."""
        with self._changed:
            if self._connection:
                return
            attempts = self._attempts_ended
            self._is_retry_wanted = self._child is None and self.has_been_tried
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._attempts_ended > attempts or self._is_closed)

    def listen(self, listener: Listener) -> None:
        with self._changed:
            self._listeners.append(listener)
            if self._connection:
                listener.connected(self._connection)

    def stop_listening(self, listener: Listener) -> None:
        with self._changed:
            self._listeners.remove(listener)

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
            child = self._child
            grace = _EXIT_GRACE if self._connection else 0.0
        if child:
            child.end(grace)

    def _is_no_use_waiting(self) -> bool:
        return bool(self._connection) or self._is_closed or self.source.state is SourceState.ATTENTION

    def _keep_connected(self) -> None:
        pause = FIRST_PAUSE
        while not self._is_closed:
            stable = self._clock.deadline(_STABLE_AFTER)
            failure = self._attempt()
            if stable.has_passed:
                pause = FIRST_PAUSE
            with self._changed:
                self._child = None
                self._note_failure(failure)
                seconds = _PAUSE_FOR_OPERATOR if failure.needs_operator else pause
                self._changed.wait_for(lambda: self._is_retry_wanted or self._is_closed, seconds)
                self._is_retry_wanted = False
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _attempt(self) -> LinkFailure:
        """It returns when the link is lost."""
        command = serve_command(self.host)
        try:
            child = Child(command, environment())
        except (OSError, ValueError) as error:
            is_lasting = isinstance(error, FileNotFoundError | PermissionError | ValueError)
            cause = error.strerror if isinstance(error, OSError) else error
            advice = "install it, or correct the host in the settings"
            return LinkFailure(f"{command[0]} cannot be run: {cause}", advice, is_lasting)
        with self._changed:
            self._child = child
            if self._is_closed:
                child.channel.close()
        try:
            return self._converse(child)
        finally:
            child.channel.release()

    def _converse(self, child: Child) -> LinkFailure:
        try:
            connection = Connection(child.channel, self._read_only, self._warn)
        except ChannelError as error:
            exit_code = child.end(_EXIT_GRACE if isinstance(error, ClosedError) else 0.0)
            if isinstance(error, NonsenseError):
                return self._nonsense(error)
            return diagnose(self.host.ssh, self._check_command(), exit_code, child.printed, str(error))

        try:
            self._note_connected(connection)
            connection.run()
        except NonsenseError as error:
            failure = self._nonsense(error)
        except ChannelError as error:
            failure = LinkFailure(str(error), f"check that `{self._check_command()}` works")
        except Exception as error:
            failure = self._nonsense(NonsenseError(describe_failure(error)))
        # The operator is told before the command has ended, which can take a while.
        with self._changed:
            self._note_failure(failure)
        connection.fail_calls()
        child.end(_EXIT_GRACE)
        return failure

    def _nonsense(self, error: NonsenseError) -> LinkFailure:
        return LinkFailure(str(error), f"check that `{self._check_command()}` prints only a version", True)

    def _check_command(self) -> str:
        """Arguments may hold a token, so keys are masked."""
        host = self.host
        words = ["ssh", host.ssh, *(host.program or ["fleetview"])] if host.ssh else host.command
        return last_words(shlex.join([*words, "--version"]))

    def _note_connected(self, connection: Connection) -> None:
        with self._changed:
            self._connection = connection
            self._attempts_ended += 1
            self.source = Source(self.source.id, since=self._clock.now(), is_read_only=connection.hello.read_only)
            for listener in self._listeners:
                listener.connected(connection)
            self._changed.notify_all()

    def _note_failure(self, failure: LinkFailure) -> None:
        """`since` stays the time of the last news, however the attempts fail."""
        state = SourceState.ATTENTION if failure.needs_operator else SourceState.RECONNECTING
        since = self._connection.heard_at if self._connection else self.source.since
        self._connection = None
        self._attempts_ended += 1
        self.source = Source(self.source.id, None, state, since, failure.error, failure.advice)
        self._changed.notify_all()
        for listener in self._listeners:
            listener.state_changed()


_links: dict[tuple[HostSettings, bool], Link] = {}
_links_lock = threading.Lock()


def acquire(host: HostSettings, read_only: bool, warn: Callable[[str], object]) -> Link:
    """The link that this process has to the host, or a new one. Each call needs a `release`."""
    with _links_lock:
        if (host, read_only) not in _links:
            _links[host, read_only] = Link(host, read_only, warn)
        link = _links[host, read_only]
        link.users += 1
        return link


def release(link: Link) -> None:
    with _links_lock:
        link.users -= 1
        if link.users:
            return
        del _links[next(key for key, known in _links.items() if known is link)]
    link.close()
