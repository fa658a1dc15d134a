"""An account's id, which is the same on every host. It is a slow hash, so that guessing what is behind it is costly."""

import hashlib
from functools import lru_cache

from fleetview.agents.base import Account
from fleetview.ledger.ledger import Ledger

# Every host must use the same, so neither can ever change.
_SALT = b"fleetview account 1"
_ROUNDS = 200_000


def account_id(ledger: Ledger, account: Account) -> str | None:
    """It is slow only for an account that neither the ledger nor this process knows."""
    if account.holder is None:
        return None
    return ledger.credentials.account_id(ledger.fingerprint(account.holder)) or _slow_hash(account.holder)


def prepare_account_id(ledger: Ledger, account: Account) -> None:
    """Do the slow part now, so that a transaction that follows does not keep other writers waiting."""
    account_id(ledger, account)


def stored_account_id(ledger: Ledger, account: Account) -> str | None:
    """For use inside a transaction. No later process then pays for it."""
    found = account_id(ledger, account)
    if account.holder and found:
        ledger.credentials.note_account_id(ledger.fingerprint(account.holder), found)
    return found


@lru_cache(maxsize=1024)
def _slow_hash(holder: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", holder.encode(), _SALT, _ROUNDS, dklen=10).hex()
