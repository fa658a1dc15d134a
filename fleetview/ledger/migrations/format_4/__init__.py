"""Format 4 adds what it takes to look back: a search index, and usage."""

from fleetview.ledger.database import Database
from fleetview.ledger.migrations.format_4 import history, usage


def migrate(database: Database) -> None:
    history.migrate(database)
    usage.migrate(database)
