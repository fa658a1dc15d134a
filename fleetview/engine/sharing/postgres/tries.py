"""Which host tries an account first, as the database decides it. Every time in it is by the server's clock."""

from fleetview.core.recovery.stagger import FirstTry, TryState
from fleetview.engine.sharing.postgres.migrations import present_version, require_known
from fleetview.engine.sharing.postgres.session import Session

# For how many seconds each state stands.
_LIFETIMES = {
    TryState.TRYING: 15.0,  # its holder renews it, so a host that dies holds nobody up for long
    TryState.ANSWERED: 600.0,
    TryState.FAILED: 5.0,  # in which the new limit, if there is one, reaches the other hosts
}

# An answer from before the account's latest limit says nothing about the reset of that limit.
_CLAIM = """
INSERT INTO fleetview_tries AS known (account, holder, host, state, after_number, expires_at)
SELECT %(account)s, %(holder)s, %(host)s, 'trying', last_number, now() + %(seconds)s * interval '1 second'
FROM fleetview_state WHERE version = %(version)s
ON CONFLICT (account) DO UPDATE
SET holder = excluded.holder, host = excluded.host, state = excluded.state, after_number = excluded.after_number,
    expires_at = excluded.expires_at
WHERE known.expires_at <= now()
    OR (known.state <> 'answered' AND known.holder = excluded.holder)
    OR (known.state = 'answered' AND EXISTS (
        SELECT FROM fleetview_facts WHERE account = known.account AND kind = 'limit' AND number > known.after_number
    ));

SELECT version, holder, host, state FROM fleetview_state LEFT JOIN fleetview_tries ON account = %(account)s
"""

_REPORT = """
UPDATE fleetview_tries
SET state = %(state)s, after_number = last_number, expires_at = now() + %(seconds)s * interval '1 second'
FROM fleetview_state
WHERE version = %(version)s AND account = %(account)s AND holder = %(holder)s AND state = 'trying'
"""


class TryTable:
    """One holder's use of it. `host` is the name that the others show."""

    def __init__(self, address: str, holder: str, host: str) -> None:
        self._session = Session(address)
        self._holder = holder
        self._values = {"holder": holder, "host": host, "version": present_version()}

    def claim(self, account: str) -> FirstTry | None:
        """Another holder's try that stands. With None there is none, and the first try is this holder's."""
        values = {**self._values, "account": account, "seconds": _LIFETIMES[TryState.TRYING]}
        rows = self._session.run(_CLAIM, values)
        require_known(rows[0][0] if rows else None)
        _, holder, host, state = rows[0]
        if holder == self._holder or state not in list(TryState):
            return None
        return FirstTry(host, TryState(state))

    def report(self, account: str, state: TryState) -> None:
        """It changes nothing unless the first try is this holder's, and is still under way."""
        values = {**self._values, "account": account, "state": state.value, "seconds": _LIFETIMES[state]}
        self._session.run(_REPORT, values)

    def close(self) -> None:
        self._session.close()
