"""Fingerprints of the secrets in agents' environments. A dead agent's cannot be read, but may still be on screen."""

from collections.abc import Iterable

from fleetview.core.model.checkpoint import Run
from fleetview.core.text.redact import SecretFingerprint
from fleetview.ledger.database import Database


class SecretTable:
    """They are kept for as long as their pane has an agent, living or dead."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, socket: str, run: Run, fingerprints: Iterable[SecretFingerprint]) -> None:
        statement = "INSERT OR IGNORE INTO secret_fingerprints VALUES (?, ?, ?, ?, ?)"
        for fingerprint in fingerprints:
            self._database.run(statement, socket, run.server, run.pane, fingerprint.length, fingerprint.digest)

    def of_server(self, socket: str) -> list[SecretFingerprint]:
        rows = self._database.rows("SELECT DISTINCT length, digest FROM secret_fingerprints WHERE socket = ?", socket)
        return [SecretFingerprint(length, digest) for length, digest in rows]

    def remove_unused(self, socket: str) -> None:
        statement = """DELETE FROM secret_fingerprints
            WHERE socket = ?1 AND (server, pane) NOT IN (SELECT server, pane FROM runs WHERE socket = ?1)"""
        self._database.run(statement, socket)
