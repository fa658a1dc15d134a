"""The steps from an empty file to the present format. A file's `user_version` is the number of steps that it has had.

Add to the end of the list, and never change a step that has been released. A step works on plain rows and JSON, and
imports nothing that describes the present format, so that it does the same in every later release.

A process of the release before may have the file open during the upgrade. From format 2 on, it checks the version in
each transaction and stops. Format 1 has no such check, so `format_2` leaves no statement of it valid that could begin a
write.
"""

from collections.abc import Callable

from fleetview.ledger.database import Database

APPLICATION_ID = 0x666C7677  # "flvw"


def _to_format_1(database: Database) -> None:
    from fleetview.ledger.migrations import format_1

    format_1.migrate(database)


def _to_format_2(database: Database) -> None:
    from fleetview.ledger.migrations import format_2

    format_2.migrate(database)


def _to_format_3(database: Database) -> None:
    from fleetview.ledger.migrations import format_3

    format_3.migrate(database)


def _to_format_4(database: Database) -> None:
    from fleetview.ledger.migrations import format_4

    format_4.migrate(database)


# Each step is imported only when it is needed, which for most commands is never.
MIGRATIONS: tuple[Callable[[Database], None], ...] = (_to_format_1, _to_format_2, _to_format_3, _to_format_4)
