"""Format 4 adds what it takes to look back: a search index, usage, the files that were changed, and meters."""

from fleetview.ledger.database import Database
from fleetview.ledger.migrations.format_4 import changes, history, usage


def migrate(database: Database) -> None:
    history.migrate(database)
    usage.migrate(database)
    changes.migrate(database)
