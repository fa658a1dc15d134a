"""One bad pane never stops the rest."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from fleetview.agents.base import TranscriptError
from fleetview.core.model.errors import LedgerError, NoNewsError, UnreadableError, UsageError
from fleetview.core.text.format import one_line
from fleetview.engine.watch.tracked import TrackedAgent


@contextmanager
def isolate_errors(tracked: TrackedAgent, part: str) -> Iterator[None]:
    """Whatever goes wrong in this part of watching a pane shows as that pane's diagnostic, until it goes right."""
    try:
        yield
    except (TranscriptError, UnreadableError) as error:
        tracked.note_diagnostic(part, one_line(str(error), 400))
    except (LedgerError, NoNewsError, UsageError):
        raise  # these concern every pane
    except Exception as error:
        # The message is left out of the diagnostic, because it could quote anything.
        diagnostic = f"fleetview failed on its {part} ({type(error).__name__}); the log has more"
        if diagnostic != tracked.diagnostics.get(part):
            logging.getLogger(__name__).exception("pane %s: %s", tracked.run.pane, part)
        tracked.note_diagnostic(part, diagnostic)
    else:
        tracked.note_diagnostic(part, None)
