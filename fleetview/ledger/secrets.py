"""Fingerprints of the secrets in agents' environments. A dead agent's cannot be read, but may still be on screen."""

from collections.abc import Iterable

from fleetview.core.model.checkpoint import Run
from fleetview.core.text.redact import SecretFingerprint
from fleetview.ledger.database import Database

_NO_SERVER = ""


class SecretTable:
    """A fingerprint belongs to its pane for as long as that has an agent, living or dead.

    After that it is retired, and stays until it is pruned, because another pane may still show the secret. A retired
    row has no server, and in place of its pane it has the time at which it was retired.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, socket: str, run: Run, fingerprints: Iterable[SecretFingerprint]) -> None:
        statement = "INSERT OR IGNORE INTO secret_fingerprints VALUES (?, ?, ?, ?, ?)"
        for fingerprint in fingerprints:
            self._database.run(statement, socket, run.server, run.pane, fingerprint.length, fingerprint.digest)

    def of_server(self, socket: str) -> list[SecretFingerprint]:
        rows = self._database.rows("SELECT DISTINCT length, digest FROM secret_fingerprints WHERE socket = ?", socket)
        return [SecretFingerprint(length, digest) for length, digest in rows]

    def retire_unused(self, socket: str, now: float) -> None:
        """A secret keeps one retired row, however many panes have held it."""
        unused = """socket = ?1 AND server != ?2
            AND (server, pane) NOT IN (SELECT server, pane FROM runs WHERE socket = ?1)"""
        forget_earlier = f"""DELETE FROM secret_fingerprints WHERE socket = ?1 AND server = ?2
            AND (length, digest) IN (SELECT length, digest FROM secret_fingerprints WHERE {unused})"""
        self._database.run(forget_earlier, socket, _NO_SERVER)
        retire = f"UPDATE OR REPLACE secret_fingerprints SET server = ?2, pane = ?3 WHERE {unused}"
        self._database.run(retire, socket, _NO_SERVER, str(now))

    def remove_retired(self, before: float) -> None:
        statement = "DELETE FROM secret_fingerprints WHERE server = ? AND CAST(pane AS REAL) < ?"
        self._database.run(statement, _NO_SERVER, before)
