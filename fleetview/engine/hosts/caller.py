"""Making calls over a link, and finding out how an action ended when its reply is lost."""

import secrets
import threading
from collections.abc import Callable, Mapping
from typing import Any

from fleetview.core.model.errors import OutdatedHostError, UnreachableError
from fleetview.core.model.ids import SourceId
from fleetview.engine.hosts.connection import Connection, LinkLostError
from fleetview.engine.hosts.link import Link
from fleetview.engine.hosts.wire.messages import Call, Cancel
from fleetview.engine.hosts.wire.methods import METHODS, Effect, Method

READING_TIMEOUT = 30.0
"""For a host that keeps its link alive and does not answer, as when its disk hangs."""

_ACTING_TIMEOUT = 3600.0  # a restore of many workers is slow
_PATIENCE_FOR_OUTCOME = 20.0


class Caller:
    """One thread calls. Any thread may `give_up`."""

    def __init__(self, link: Link, server: str | None, warn: Callable[[str], object]) -> None:
        self.is_given_up = False
        self._link = link
        self._source = SourceId(link.host.name, server)
        self._warn = warn
        self._in_flight: tuple[Connection, int] | None = None

    def call(self, name: str, arguments: Mapping[str, object], waits: float = 0.0, patience: float = 0.0) -> Any:
        """`waits` is how long the call itself may wait there, and `patience` how long to wait for the link."""
        method = METHODS[name]
        connection = self._link.connection(patience)
        if name not in connection.hello.methods:
            release = connection.hello.release
            raise OutdatedHostError(f"it runs fleetview {release}, which cannot do that: upgrade it")
        if method.effect is Effect.ACTS:
            answer = self._act(connection, method, arguments, waits)
        else:
            answer = self._ask(connection, method, arguments, None, waits + READING_TIMEOUT)
        return method.result(answer)

    def give_up(self) -> None:
        self.is_given_up = True
        in_flight = self._in_flight
        if in_flight:
            connection, call_id = in_flight
            connection.send(Cancel(call_id))

    def _act(self, connection: Connection, method: Method, arguments: Mapping[str, object], waits: float) -> object:
        """An action is never sent twice: by the time that the link is back, it may no longer be wanted."""
        key = secrets.token_hex(16)
        timeout = waits + _ACTING_TIMEOUT
        try:
            return self._ask(connection, method, arguments, key, timeout)
        except LinkLostError:
            pass
        try:
            connection = self._link.connection(_PATIENCE_FOR_OUTCOME)
            return self._ask(connection, METHODS["outcome"], {"key": key}, None, timeout)
        except UnreachableError as error:
            raise UnreachableError(f"{error}. The request may have been carried out, and was not repeated") from error

    def _ask(
        self, connection: Connection, method: Method, arguments: Mapping[str, object], key: str | None, timeout: float
    ) -> object:
        call_id, pending = connection.expect_reply()
        try:
            connection.send(Call(call_id, method.name, dict(arguments), self._source.server, key))
            self._in_flight = (connection, call_id)
            if self.is_given_up:
                self.give_up()
            has_ended = pending.is_over.wait(min(timeout, threading.TIMEOUT_MAX))
        finally:
            self._in_flight = None
            connection.forget(call_id)

        reply = pending.reply
        if reply is None and has_ended:
            raise LinkLostError(f"{self._source.host} cannot be reached: {self._link.source.error or 'the link broke'}")
        if reply is None:
            connection.send(Cancel(call_id))
            raise UnreachableError(f"{self._source.host} has not answered within {timeout:g} s")
        for warning in reply.warnings:
            self._warn(warning)
        if reply.failure:
            raise reply.failure.kind(reply.failure.message)
        return pending.items or reply.result
