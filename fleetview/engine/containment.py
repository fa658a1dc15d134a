"""One bad pane never stops the rest."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from fleetview.agents.base import TranscriptError
from fleetview.core.model.errors import LedgerError, UsageError
from fleetview.core.text.format import one_line
from fleetview.engine.dossier import Watched


@contextmanager
def contained(one: Watched, part: str) -> Iterator[None]:
    """Whatever goes wrong in this part of watching a pane shows as that pane's diagnostic, until it goes right."""
    before = one.troubles.get(part)
    try:
        yield
    except (LedgerError, UsageError):
        raise
    except TranscriptError as error:
        one.troubles[part] = one_line(str(error), 400)
    except Exception as error:
        # The message is left out of the diagnostic, because it could quote anything.
        one.troubles[part] = f"fleetview failed on its {part} ({type(error).__name__}); the log has more"
        if before != one.troubles[part]:
            logging.getLogger(__name__).exception("pane %s: %s", one.dossier.pane, part)
    else:
        one.troubles.pop(part, None)
    one.changed |= before != one.troubles.get(part)
