"""The credentials in the ledger, under the names that the settings give them."""

import os
from pathlib import Path

from fleetview.core.credentials.names import ChosenName, Credentials, with_chosen_names
from fleetview.ledger.ledger import Ledger
from fleetview.settings.schema import Settings


def read_credentials(ledger: Ledger, settings: Settings) -> Credentials:
    """Those that have been seen, and those that only the settings know."""
    chosen = chosen_names(ledger, settings)
    return with_chosen_names(ledger.credentials.all(), chosen).as_named_by(chosen)


def chosen_names(ledger: Ledger, settings: Settings) -> list[ChosenName]:
    chosen = []
    for entry in settings.credentials:
        if entry.key_variable:
            key = os.environ.get(entry.key_variable)
            chosen.append(ChosenName(entry.name, entry.agent, fingerprint=ledger.fingerprint(key) if key else None))
        elif entry.folder:
            folder = os.path.realpath(Path(entry.folder).expanduser())
            chosen.append(ChosenName(entry.name, entry.agent, folder, provider=entry.provider))
    return chosen
