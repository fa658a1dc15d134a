"""A digest as the console lists it."""

from typing import NamedTuple

from fleetview.core.history.phrases import aftermath, failed_words, recovery_time, recovery_words
from fleetview.core.model.history import Digest, Failure
from fleetview.core.model.ids import Ref
from fleetview.core.model.order import Order, OrderState
from fleetview.core.model.screen import Line, Span
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Pane
from fleetview.core.model.worker import Worker
from fleetview.core.text.usage_words import cost_words
from fleetview.ui.format.badges import LOST, pane_badge
from fleetview.ui.format.reasons import reason_text, turn_result
from fleetview.ui.format.turns import outcome_span
from fleetview.ui.format.workers import fate
from fleetview.ui.lines.styles import ACCENT, BAD, GOOD, HEADING, MUTED, PLAIN, STRONG, WARNING, WORKING, bold
from fleetview.ui.lines.text import join, join_spans, safe_span

_DOT = Span(" · ", MUTED)
_ARROW = Span(" ↳ ", MUTED)
_PROMPT_SHOWN = 44

Subject = Pane | Worker | Failure | Order | Turn


class Entry(NamedTuple):
    """One line. Its words are worked out only when it is drawn."""

    subject: Subject
    heading: Line = ()  # of the part that it begins

    @property
    def owner(self) -> Pane | Worker | Order | Turn:
        return self.subject.turn if isinstance(self.subject, Failure) else self.subject

    @property
    def worker(self) -> str | None:
        return self.owner.id if isinstance(self.owner, Worker) else self.owner.worker

    @property
    def turn(self) -> Turn | Ref | None:
        """Where it leads."""
        owner = self.owner
        if isinstance(owner, Turn):
            return owner
        if isinstance(owner, Pane):
            return owner.turn
        turn_id = owner.latest_turn if isinstance(owner, Worker) else owner.turn or owner.continues
        return owner.source_id.ref(turn_id) if turn_id else None

    @property
    def at(self) -> float | None:
        owner = self.owner
        if isinstance(owner, Turn):
            return owner.settled_at
        if isinstance(owner, Order):
            return recovery_time(owner)
        return owner.since if isinstance(owner, Pane) else owner.ended_at


def entries_of(digest: Digest) -> list[Entry]:
    """What needs the operator comes first."""
    waiting: tuple[Subject, ...] = (*digest.waiting, *digest.lost)
    parts: list[tuple[str, tuple[Subject, ...], int]] = [
        ("WAITING FOR YOU", waiting, len(waiting)),
        ("FAILED", digest.failed, digest.failed_count),
        ("WHAT RECOVERY DID", digest.recovery, digest.recovery_count),
        ("FINISHED", digest.finished, digest.finished_count),
    ]
    entries = []
    for title, subjects, total in parts:
        how_many = f"  {total:,}" if total == len(subjects) else f"  {len(subjects):,} of {total:,}"
        heading = (Span(title, HEADING), Span(how_many, MUTED))
        entries += [Entry(subject, () if number else heading) for number, subject in enumerate(subjects)]
    return entries


def totals(digest: Digest) -> list[Line]:
    """Each count with its words, and the cost, but for those that are 0."""
    is_all_mended = digest.mended_count == digest.failed_count
    counts = (
        ("✓", digest.finished_count, "finished", GOOD),
        ("✗", digest.failed_count, failed_words(digest), MUTED if is_all_mended else BAD),
        ("◆", len(digest.waiting) + len(digest.lost), "waiting for you", WARNING),
        ("●", digest.working_count, "working", WORKING),
    )
    lines: list[Line] = [
        (Span(f"{sign} {number:,}", bold(style)), Span(f" {words}", PLAIN))
        for sign, number, words, style in counts
        if number
    ]
    if digest.usage.tokens:
        lines.append((Span(cost_words(digest.usage), STRONG), Span(" at list price", PLAIN)))
    return lines


def badge_of(subject: Subject) -> Span:
    match subject:
        case Pane():
            return pane_badge(subject).span()
        case Worker():
            return LOST.span()
        case Failure():
            span = outcome_span(subject.turn)
            return Span(span.text, MUTED) if subject.is_mended else span
        case Order():
            style = BAD if subject.state is OrderState.FAILED else ACCENT
            return Span(f"↻ {'PLANNED' if subject.is_live else subject.kind.upper()}", style)
        case Turn():
            return outcome_span(subject)


def words_of(subject: Subject) -> Line:
    match subject:
        case Pane():
            return (safe_span(reason_text(subject)),)
        case Worker():
            return (safe_span(fate(subject)),)
        case Failure():
            then = safe_span(aftermath(subject), GOOD if subject.is_mended else WARNING)
            return join(((then,), _prompt_and_result(subject.turn)), _DOT)
        case Order():
            return (safe_span(recovery_words(subject)),)
        case Turn():
            return _prompt_and_result(subject)


def _prompt_and_result(turn: Turn) -> Line:
    prompt = f"continues {turn.continues}" if turn.continues else safe_span(turn.prompt).text
    if len(prompt) > _PROMPT_SHOWN:
        prompt = prompt[: _PROMPT_SHOWN - 1] + "…"
    return join_spans([Span(prompt, PLAIN), safe_span(turn_result(turn), MUTED)], _ARROW)
