"""Fingerprints of the secrets in agents' environments. A dead agent's cannot be read, but may still be on screen."""

from collections.abc import Iterable

from fleetview.core.model.checkpoint import Run
from fleetview.core.model.values import SecretFingerprint
from fleetview.ledger.database import Database


class SecretTable:
    """A fingerprint belongs to its pane for as long as that has an agent, living or dead.

    After that it is retired, and stays until it is pruned, because another pane may still show the secret.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, socket: str, run: Run, fingerprints: Iterable[SecretFingerprint]) -> None:
        statement = "INSERT OR IGNORE INTO secret_fingerprints VALUES (?, ?, ?, ?, ?, NULL)"
        for fingerprint in fingerprints:
            self._database.run(statement, socket, run.server, run.pane, fingerprint.length, fingerprint.digest)

    def of_server(self, socket: str) -> list[SecretFingerprint]:
        """With those of the runs that have no pane, which any server's process may read."""
        query = "SELECT DISTINCT length, digest FROM secret_fingerprints WHERE socket IN (?, '')"
        rows = self._database.rows(query, socket)
        return [SecretFingerprint(length, digest) for length, digest in rows]

    def retire_unused(self, socket: str, now: float) -> None:
        """A secret keeps one retired row, however many panes have held it."""
        unused = """socket = ?1 AND retired_at IS NULL
            AND (server, pane) NOT IN (SELECT server, pane FROM runs WHERE socket = ?1)"""
        retire = f"UPDATE OR REPLACE secret_fingerprints SET server = '', pane = '', retired_at = ?2 WHERE {unused}"
        self._database.run(retire, socket, now)

    def remove_retired(self, before: float) -> None:
        self._database.run("DELETE FROM secret_fingerprints WHERE retired_at < ?", before)
