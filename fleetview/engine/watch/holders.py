"""Noticing two panes that have the same conversation open."""

from collections.abc import Iterable

from fleetview.core.model.ids import TranscriptRef
from fleetview.engine.watch.tracked import TrackedAgent


class Holders:
    """Which agents have been bound to each conversation. It lasts as long as its watcher."""

    def __init__(self, restored: Iterable[TrackedAgent]) -> None:
        self._by_conversation: dict[TranscriptRef, set[TrackedAgent]] = {}
        self._conversations: dict[TrackedAgent, TranscriptRef] = {}
        for tracked in restored:
            self.update(tracked)

    def update(self, tracked: TrackedAgent) -> None:
        """After it has been bound, and once it has left its pane."""
        known = self._conversations.pop(tracked, None)
        if known:
            self._by_conversation[known].discard(tracked)
            if not self._by_conversation[known]:
                del self._by_conversation[known]
        bound = tracked.transcript.position.bound
        if bound and not tracked.run.left_pane:
            self._conversations[tracked] = bound
            self._by_conversation.setdefault(bound, set()).add(tracked)

    def note_sharing(self, tracked: TrackedAgent) -> None:
        self.update(tracked)
        rival = self._rival(tracked)
        sharing = f"pane {rival} has the same conversation open, so their turns may be mixed up" if rival else None
        tracked.note_diagnostic("sharing", sharing)

    def _rival(self, tracked: TrackedAgent) -> str | None:
        """Another pane whose process writes the same conversation. Through one daemon, two share it in good order."""
        position = tracked.transcript.position
        if position.bound is None or position.daemon or tracked.is_gone:
            return None
        rivals = []
        for other in self._by_conversation.get(position.bound, ()):
            if other is not tracked and not other.is_gone and not other.run.left_pane:
                rivals.append(other.run.pane)
        return min(rivals, default=None)
