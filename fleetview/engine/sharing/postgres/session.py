"""A connection to the database that is made when it is needed, and made again when it has failed."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import TYPE_CHECKING, Any, TypeVar

from fleetview.core.text.format import one_line
from fleetview.engine.sharing.postgres.errors import DatabaseError, OutdatedConnectionError, no_answer
from fleetview.engine.sharing.postgres.migrations import migrate

if TYPE_CHECKING:
    from fleetview.engine.sharing.postgres.connection import Connection, Row

TIME_LIMIT = 5.0
"""Seconds for each query. Connecting may take twice that, so that an address's second server gets its turn."""

_Result = TypeVar("_Result")


class Session:
    """Threads take turns on it. Its statements may be run twice, so each must do no harm then."""

    def __init__(self, address: str, on_connect: str | None = None) -> None:
        self._address = address
        self._on_connect = on_connect
        self._connection: Connection | None = None
        self._turn = threading.Lock()
        self._closed: Future[None] = Future()
        self._closing = threading.Lock()

    def run(self, statements: str, values: Mapping[str, object] | None = None) -> "list[Row]":
        """As one transaction. Returns the rows of the last statement."""
        return self._use(lambda connection: connection.run(statements, values))

    def wait_for_notification(self, seconds: float) -> None:
        """It also returns if the connection has been lost, and a notification may have been lost with it."""
        known = self._connection
        self._use(lambda connection: connection.wait_for_notification(seconds) if connection is known else None)

    def close(self) -> None:
        """A call that is under way fails at once, and so does every later one."""
        with self._closing:
            if self._closed.done():
                return
            self._closed.set_result(None)
        is_idle = self._turn.acquire(blocking=False)
        if not is_idle:
            if connection := self._connection:
                connection.interrupt()
            self._turn.acquire()
        self._disconnect()
        self._turn.release()

    def _use(self, action: "Callable[[Connection], _Result]") -> _Result:
        with self._turn:
            was_connected = self._connection is not None
            try:
                return self._attempt(action)
            except OutdatedConnectionError:
                if not was_connected:
                    raise
            return self._attempt(action)

    def _attempt(self, action: "Callable[[Connection], _Result]") -> _Result:
        try:
            self._require_open()
            return action(self._connection or self._connect())
        except BaseException:
            self._disconnect()
            raise

    def _connect(self) -> "Connection":
        """In a thread of its own, because nothing can interrupt the look-up of a host's name."""
        connecting: Future[Connection] = Future()
        threading.Thread(target=self._open, args=(connecting,), name="fleetview-connect", daemon=True).start()
        either: list[Future[Any]] = [connecting, self._closed]
        try:
            wait(either, 2 * TIME_LIMIT, FIRST_COMPLETED)
            if not connecting.done():
                self._require_open()
                raise no_answer(2 * TIME_LIMIT)
        except BaseException:
            connecting.add_done_callback(_close_unwanted)
            raise
        connection = self._connection = connecting.result()
        self._require_open()
        connection.configure()
        migrate(connection)
        if self._on_connect:
            connection.run(self._on_connect)
        return connection

    def _open(self, connecting: "Future[Connection]") -> None:
        try:
            from fleetview.engine.sharing.postgres.connection import Connection

            connecting.set_result(Connection(self._address, TIME_LIMIT))
        except ImportError as error:
            connecting.set_exception(_missing_psycopg(error))
        except OSError as error:
            connecting.set_exception(DatabaseError(f"no connection to the database could be made: {error.strerror}"))
        except Exception as error:
            connecting.set_exception(error)

    def _require_open(self) -> None:
        if self._closed.done():
            raise DatabaseError("the connection to the database has been closed")

    def _disconnect(self) -> None:
        connection = self._connection
        self._connection = None
        if connection:
            connection.close()


def _close_unwanted(connecting: "Future[Connection]") -> None:
    if connecting.exception() is None:
        connecting.result().close()


def _missing_psycopg(error: ImportError) -> DatabaseError:
    return DatabaseError(
        f"`shared.database` needs psycopg ({one_line(str(error), 80)}): in fleetview's folder, run "
        "`pip install '.[postgres]'`, or with pipx run `pipx inject fleetview 'psycopg[binary]'`"
    )
