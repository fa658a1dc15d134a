"""The tables of meters."""

from fleetview.ledger.database import Database

_TABLES = """
"""


def migrate(database: Database) -> None:
    database.run_script(_TABLES)
