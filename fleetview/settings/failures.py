"""What the operator is told when a call to the fleet fails."""

import logging

from fleetview.core.model.errors import FleetviewError

log = logging.getLogger(__name__)


def describe_failure(error: Exception) -> str:
    """A fault in fleetview itself goes to the log too, and does not take the console down."""
    if isinstance(error, FleetviewError):
        return str(error)
    log.error("unexpected failure", exc_info=error)
    return f"{type(error).__name__}: {error}"
