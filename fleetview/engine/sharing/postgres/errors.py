"""Why the database cannot be used."""

from fleetview.core.model.errors import FleetviewError

GENERAL_ADVICE = "check that its server runs, and that `shared.database` in the settings is right"
GRANT_ADVICE = (
    "let the database's owner run `fleetview doctor` once, which makes or upgrades the tables, and then grant this "
    "user SELECT, INSERT, UPDATE and DELETE on the fleetview_ tables"
)
DROP_ADVICE = "drop the fleetview_ tables, which the hosts will make and fill again"


class DatabaseError(FleetviewError):
    """Its message names the cause and what to do, and never repeats the address."""


class OutdatedConnectionError(DatabaseError):
    """The server has closed the connection, or the tables have gone. A new connection may work."""


def no_answer(seconds: float) -> DatabaseError:
    return DatabaseError(f"the database did not answer within {seconds:g} s: {GENERAL_ADVICE}")
