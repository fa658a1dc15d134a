"""Sharing through PostgreSQL. psycopg is imported at the first connection, and not before."""

from fleetview.engine.sharing.postgres.peer import DatabasePeer

__all__ = ["DatabasePeer", "open_database"]


def open_database(address: str) -> DatabasePeer:
    """It connects nothing and never fails. Whatever is wrong, `check` and each call will say."""
    return DatabasePeer(address)
