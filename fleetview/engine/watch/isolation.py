"""One bad pane never stops the rest."""

import logging

from fleetview.agents.base import TranscriptError
from fleetview.core.model.errors import LedgerError, NoNewsError, UnreadableError, UsageError
from fleetview.core.text.format import one_line
from fleetview.engine.watch.tracked import TrackedAgent


class isolate_errors:  # noqa: N801 (it is used as `contextlib.suppress` is)
    """Whatever goes wrong in this part of watching a pane shows as that pane's diagnostic, until it goes right.

    It is a class because each look at a pane enters several, and a generator would cost more.
    """

    __slots__ = ("_part", "_tracked")

    def __init__(self, tracked: TrackedAgent, part: str) -> None:
        self._tracked = tracked
        self._part = part

    def __enter__(self) -> None:
        return

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        """Whether the error has been dealt with."""
        diagnostic = None
        if isinstance(error, TranscriptError | UnreadableError):
            diagnostic = one_line(str(error), 400)
        elif isinstance(error, LedgerError | NoNewsError | UsageError):
            return False  # these concern every pane
        elif isinstance(error, Exception):
            diagnostic = self._log(error)
        elif error is not None:
            return False
        self._tracked.note_diagnostic(self._part, diagnostic)
        return True

    def _log(self, error: Exception) -> str:
        """Returns the diagnostic. The message is left out of that, because it could quote anything."""
        diagnostic = f"fleetview failed on its {self._part} ({type(error).__name__}); the log has more"
        if diagnostic != self._tracked.diagnostics.get(self._part):
            logging.getLogger(__name__).error("pane %s: %s", self._tracked.run.pane, self._part, exc_info=error)
        return diagnostic
