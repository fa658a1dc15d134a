"""One connection through psycopg, on which nothing takes longer than its time limit.

libpq limits only the connecting. On a half-open link a query would wait for ever, and so would its cancellation. So a
timer shuts the socket down, which ends any call on it.
"""

import os
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import make_conninfo

from fleetview.core.text.format import one_line
from fleetview.engine.sharing.postgres.address import options_of
from fleetview.engine.sharing.postgres.errors import (
    DROP_ADVICE,
    GENERAL_ADVICE,
    GRANT_ADVICE,
    DatabaseError,
    OutdatedConnectionError,
    no_answer,
)

Row = tuple[Any, ...]

# The server's own limits free the locks of a host that has gone silent.
_SESSION = """
    SET statement_timeout = %(milliseconds)s;
    SET idle_in_transaction_session_timeout = %(milliseconds)s;
    SET default_transaction_isolation = 'read committed';
    SET tcp_keepalives_idle = 60
"""
# An error in connecting has no code, so its words decide. The first that match count.
_ADVICE = {
    "permission denied for database": "grant this user CONNECT on it",
    "password": "put the right password in ~/.pgpass, with mode 600, or in PGPASSWORD",
    "pg_hba.conf": "let this host and user in, in the server's pg_hba.conf",
    'role "': "create that user with `createuser`, or name another in `shared.database`",
    'database "': "create it with `createdb`, or name another in `shared.database`",
    "read-only": "name a server that can be written to in `shared.database`",
    "recovery": "name a server that can be written to in `shared.database`",
}


class Connection:
    """One thread uses it at a time, and any may `interrupt` it. After a failure it can only be closed."""

    def __init__(self, address: str, time_limit: float) -> None:
        self._time_limit = time_limit
        self._is_late = False
        options = {"connect_timeout": str(max(2, round(time_limit))), "fallback_application_name": "fleetview"}
        options |= options_of(address) | {"client_encoding": "UTF8"}
        try:
            # With this cursor, several statements and their values travel as one message, and are one transaction.
            # The server has all of it before it takes a lock, so a link that stalls cannot keep one.
            self._connection = psycopg.connect(
                make_conninfo("", **options), autocommit=True, cursor_factory=psycopg.ClientCursor
            )
        except (psycopg.Error, UnicodeError) as error:
            raise DatabaseError(_explain(error)) from error
        self._socket = socket.socket(fileno=os.dup(self._connection.fileno()))

    def configure(self) -> None:
        self.run(_SESSION, {"milliseconds": round(self._time_limit * 1000)})

    def run(self, statements: str, values: Mapping[str, object] | None = None) -> list[Row]:
        """The rows of the last statement."""
        timer = threading.Timer(self._time_limit, self._give_up)
        timer.daemon = True
        timer.start()
        try:
            with self._explaining():
                cursor = self._connection.execute(statements, values)
                while cursor.nextset():
                    pass
                return cursor.fetchall() if cursor.description else []
        finally:
            timer.cancel()

    def wait_for_notification(self, seconds: float) -> None:
        """One that has come during an earlier call counts."""
        with self._explaining():
            list(self._connection.notifies(timeout=seconds, stop_after=1))

    def interrupt(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._connection.close()
        self._socket.close()

    def _give_up(self) -> None:
        self._is_late = True
        self.interrupt()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            if self._is_late or isinstance(error, psycopg.errors.QueryCanceled):
                raise no_answer(self._time_limit) from error
            if self._connection.broken or isinstance(error, psycopg.errors.UndefinedTable):
                raise OutdatedConnectionError(_explain(error)) from error
            raise DatabaseError(_explain(error)) from error


def _explain(error: Exception) -> str:
    cause = one_line(str(error).strip().partition("\n")[0].removeprefix("connection failed: "), 300)
    if isinstance(error, psycopg.errors.InsufficientPrivilege | psycopg.errors.InvalidSchemaName):
        advice = GRANT_ADVICE
    elif isinstance(error, psycopg.errors.UndefinedTable | psycopg.errors.DuplicateTable):
        advice = DROP_ADVICE
    else:
        advice = next((advice for words, advice in _ADVICE.items() if words in cause), GENERAL_ADVICE)
    return f"the database cannot be used ({cause}): {advice}"
