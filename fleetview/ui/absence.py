"""Opening the digest when the operator comes back."""

import time
from collections.abc import Callable

from fleetview.core.model.history import DIGEST_LISTED, Digest
from fleetview.core.model.view import EventType
from fleetview.settings import presence
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.actions.history import show_digest
from fleetview.ui.jobs import Job

_NOTE_EVERY = 10.0  # seconds


class Absence:
    """It is an absence when no console has had a key or a click for `away_after` seconds. With 0 there is none."""

    def __init__(self, context: ActionContext, away_after: float, clock: Callable[[], float] = time.time) -> None:
        self._context = context
        self._away_after = away_after
        self._clock = clock
        self._last_input: float | None = None
        self._noted_at = 0.0

    def begin(self, is_operator_busy: bool = False) -> None:
        """For when the console has its first view."""
        state = self._context.state
        since = self._away_since()
        if is_operator_busy:
            self._last_input = self._clock()
        if since is not None:
            state.away_since = since
            job = Job(lambda fleet: fleet.digest(since, DIGEST_LISTED), self._welcome, lambda _: None, lane="history")
            state.submit(job)
        elif not state.read_only:
            presence.note_first_seen(self._clock())

    def _welcome(self, digest: Digest) -> None:
        """Once the operator has begun to press keys, a dialog would take some that were not meant for it."""
        state = self._context.state
        if digest.is_empty or state.has_shown_digest:
            return
        if self._last_input is None:
            show_digest(self._context, digest)
        elif state.keymap.keys["digest"]:
            state.tell(f"{state.keymap.label('digest')} shows what happened while you were away")

    def takes_input(self, may_interrupt: bool) -> bool:
        """For each key or click. Returns whether the digest has opened in its place."""
        now = self._clock()
        was_left_open = self._last_input is None or now - self._last_input >= self._away_after
        since = self._away_since() if was_left_open else None
        if since is not None:
            self._context.state.away_since = since
        self._last_input = now
        if abs(now - self._noted_at) >= min(_NOTE_EVERY, self._away_after / 2) and not self._context.state.read_only:
            presence.note_seen(now)
            self._noted_at = now
        is_due = may_interrupt and since is not None and self._has_news(since)
        if is_due:
            show_digest(self._context)
        return is_due

    def _away_since(self) -> float | None:
        seen = max(presence.last_seen() or 0, self._last_input or 0)
        is_away = seen and self._away_after and self._clock() - seen >= self._away_after
        return seen if is_away else None

    def _has_news(self, since: float) -> bool:
        events = self._context.state.view.events
        return any(event.type is EventType.TURN_SETTLED and event.at >= since for event in events)
