"""The load that other hosts have reported."""

from math import inf

from fleetview.core.model.fact import LOAD_LIFETIME, MOST_LOADS, AccountLoad, HostLoad
from fleetview.ledger.codec import decode, encode
from fleetview.ledger.database import Database
from fleetview.ledger.schema import StoredAccountLoad

_ACCOUNTS = tuple[StoredAccountLoad, ...]
# The wall clock also runs while the machine sleeps. If it is set back, a report ends, and does not count for longer.
_IS_CURRENT = "(learnt_at - 2 <= ?1 AND ?1 < expires_at)"


class LoadTable:
    """One row for each host. A row that has run out stays a while, so that the same report is not taken again."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def is_news(self, load: HostLoad, now: float) -> bool:
        query = f"SELECT serial, {_IS_CURRENT} FROM loads WHERE host_id = ?2"
        for serial, is_current in self._database.rows(query, now, load.host_id):
            return bool(load.serial > serial or (load.serial < serial and not is_current))
        return int(self._database.value("SELECT count(*) FROM loads")) < MOST_LOADS

    def put(self, load: HostLoad, sender: str, now: float) -> None:
        statement = """INSERT OR REPLACE INTO loads (host_id, serial, learnt_at, expires_at, sender, details)
            VALUES (?, ?, ?, ?, ?, ?)"""
        details = encode(load.accounts, _ACCOUNTS)
        self._database.run(statement, load.host_id, load.serial, now, now + load.seconds_left, sender, details)

    def current(self, now: float, after: int = 0, last: float = inf, not_from: str | None = None) -> list[HostLoad]:
        query = f"""SELECT host_id, serial, expires_at, details FROM loads
            WHERE {_IS_CURRENT} AND number > ?2 AND number <= ?3 AND sender IS NOT ?4 ORDER BY number"""
        found = []
        for host_id, serial, expires_at, details in self._database.rows(query, now, after, last, not_from):
            accounts = decode(details, _ACCOUNTS, tuple[AccountLoad, ...])
            if accounts is not None:
                found.append(HostLoad(host_id, serial, round(expires_at - now, 1), accounts))
        return found

    @property
    def last_number(self) -> int:
        return int(self._database.value("SELECT seq FROM sqlite_sequence WHERE name = 'loads'") or 0)

    def prune(self, now: float) -> None:
        self._database.run("DELETE FROM loads WHERE abs(expires_at - ?) > ?", now, 2 * LOAD_LIFETIME)
