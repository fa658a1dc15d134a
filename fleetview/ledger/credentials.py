"""Credentials, which all of a user's tmux servers share."""

from fleetview.core.model.credential import CredentialState
from fleetview.core.model.view import WATCHER, Quarantine
from fleetview.ledger.codec import decode, encode
from fleetview.ledger.database import Database
from fleetview.ledger.machines import MachineTable
from fleetview.ledger.schema import StoredCredentialState

_DAMAGED = Quarantine(WATCHER, "its row in the ledger is damaged, and may have held a quarantine", since=0.0)


class CredentialTable:
    """One row for each credential's name."""

    def __init__(self, database: Database, machines: MachineTable) -> None:
        self._database = database
        self._machines = machines

    def all(self) -> dict[str, CredentialState]:
        """A damaged one counts as quarantined, until it is released or a turn on it completes."""
        states = {}
        for name, agent, details in self._database.rows("SELECT name, agent, details FROM credentials ORDER BY name"):
            state = decode(details, StoredCredentialState, CredentialState)
            states[name] = state or CredentialState(name, agent, quarantines=(_DAMAGED,))
        return states

    def revisions(self) -> dict[str, int]:
        return dict(self._database.rows("SELECT name, revision FROM credentials"))

    def save(self, state: CredentialState) -> None:
        statement = """INSERT INTO credentials (name, agent, machine, details) VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT (name) DO UPDATE SET agent = ?2, machine = ?3, details = ?4, revision = revision + 1"""
        details = encode(state, StoredCredentialState)
        self._database.run(statement, state.name, state.agent, self._machines.own_id(), details)

    def account_id(self, fingerprint: str) -> str | None:
        account: str | None = self._database.value("SELECT account FROM account_ids WHERE fingerprint = ?", fingerprint)
        return account

    def note_account_id(self, fingerprint: str, account: str) -> None:
        self._database.run("INSERT OR IGNORE INTO account_ids VALUES (?, ?)", fingerprint, account)

    def remove(self, name: str) -> None:
        self._database.run("DELETE FROM credentials WHERE name = ?", name)
