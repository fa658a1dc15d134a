"""The tmux servers that the ledger has seen on this machine."""

from fleetview.ledger.database import Database
from fleetview.ledger.machines import JUDGED_HERE

_HERE = f"socket IS NOT NULL AND (machine IS NULL OR {JUDGED_HERE})"
_IS_UNACKNOWLEDGED = "json_valid(details) AND json_extract(details, '$.is_acknowledged') IS NULL"
_HAS_ORDERS = "id IN (SELECT worker FROM orders WHERE state IN ('waiting', 'running'))"


def sockets_with_history(database: Database) -> set[str]:
    return {socket for (socket,) in database.rows(f"SELECT DISTINCT socket FROM workers WHERE {_HERE}")}


def sockets_ever_watched(database: Database) -> set[str]:
    """Also those that have had no agent yet."""
    return {socket for (socket,) in database.rows(f"SELECT socket FROM leases WHERE {_HERE}")}


def sockets_with_work_left(database: Database) -> set[str]:
    """Even if such a server has gone, its end must be recorded, or its workers shown and restored."""
    has_work = f"state = 'running' OR (state = 'lost' AND ({_IS_UNACKNOWLEDGED} OR {_HAS_ORDERS}))"
    return {
        socket for (socket,) in database.rows(f"SELECT DISTINCT socket FROM workers WHERE {_HERE} AND ({has_work})")
    }
