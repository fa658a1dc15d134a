"""Checking the database's address. No message repeats any of it, because a wrong one may hold a password anywhere."""

import re

import psycopg
from psycopg.conninfo import conninfo_to_dict

from fleetview.engine.sharing.postgres.errors import DatabaseError

_SECRET_OPTION = re.compile(r"password|secret|scram_\w+_key")
# libpq takes a password with a bare / or @ in it for a port or a host, and would quote it in its error.
_PASSWORD_IN_URL = re.compile(r"://[^/?]*:.*@", re.DOTALL)
_PORTS = re.compile(r"[0-9,]*")

_HAS_PASSWORD = (
    "`shared.database` in the settings holds a password: remove it, and put it in ~/.pgpass, "
    "in a service of ~/.pg_service.conf, or in PGPASSWORD"
)
_MALFORMED = (
    "`shared.database` in the settings is not a PostgreSQL address: "
    "write it as postgresql://USER@HOST:PORT/NAME, with no password"
)


def options_of(address: str) -> dict[str, str]:
    """libpq's options, by name."""
    if _PASSWORD_IN_URL.search(address):
        raise DatabaseError(_HAS_PASSWORD)
    options = _parsed(address)
    if options is None or not _PORTS.fullmatch(options.get("port", "")):
        raise DatabaseError(_MALFORMED)
    if any(_SECRET_OPTION.search(name) for name in options):
        raise DatabaseError(_HAS_PASSWORD)
    return options


def _parsed(address: str) -> dict[str, str] | None:
    """libpq's error quotes the address, so it must not become the context of another."""
    if "\0" in address:
        return None
    try:
        return {name: str(value) for name, value in conninfo_to_dict(address).items()}
    except (psycopg.Error, UnicodeError):
        return None
