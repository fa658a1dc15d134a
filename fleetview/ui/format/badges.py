"""How badges look. A badge is a glyph and a word, so that it reads the same without colour."""

from collections.abc import Sequence
from typing import NamedTuple

from fleetview.core.model.enums import Outcome
from fleetview.core.model.screen import CellStyle, Line, Span
from fleetview.core.model.view import Pane, TurnSummary
from fleetview.core.status.badge import BadgeKind, outcome_badge_kind, pane_badge_kind
from fleetview.ui.lines.styles import BAD, GOOD, MUTED, STALE, WARNING, WORKING, inverse
from fleetview.ui.roster import has_exited_cleanly, is_between_processes, is_lost, is_stale


class Badge(NamedTuple):
    """The look of one badge, and what the help says of it."""

    glyph: str
    word: str
    style: CellStyle
    meaning: str = ""

    def span(self) -> Span:
        return Span(f"{self.glyph} {self.word}", self.style)

    def chip(self, needs_operator: bool, width: int = 0) -> Span:
        """With a space on each side, and in reverse video when it needs the operator."""
        style = inverse(self.style) if needs_operator else self.style
        return Span(f" {self.glyph} {self.word} ".ljust(width), style)


BADGES = {
    BadgeKind.BLOCKED: Badge("◆", "BLOCKED", WARNING, "waits for your approval or answer"),
    BadgeKind.EXHAUSTED: Badge("■", "EXHAUSTED", BAD, "its allowance or credit is spent"),
    BadgeKind.ERROR: Badge("✗", "ERROR", BAD, "the turn ended in an error"),
    BadgeKind.DEAD: Badge("†", "DEAD", BAD, "the agent's process is gone"),
    BadgeKind.STALLED: Badge("▲", "STALLED", WARNING, "an open turn makes no progress"),
    BadgeKind.EMPTY: Badge("∅", "EMPTY", WARNING, "the turn ended with no answer"),
    BadgeKind.CUT_OFF: Badge("¬", "CUT OFF", WARNING, "it reached the output limit"),
    BadgeKind.BUDGET: Badge("¬", "BUDGET", WARNING, "it used up its steps"),
    BadgeKind.FAILED: Badge("✗", "FAILED", BAD, "an operator settled it as failed"),
    BadgeKind.WORKING: Badge("●", "WORKING", WORKING, "a turn is running"),
    BadgeKind.DONE: Badge("✓", "DONE", GOOD, "the turn has a final answer"),
    BadgeKind.STOPPED: Badge("□", "STOPPED", MUTED, "the turn was interrupted"),
    BadgeKind.IDLE: Badge("○", "IDLE", MUTED, "ready for a prompt"),
    BadgeKind.UNKNOWN: Badge("?", "UNKNOWN", MUTED, "no witness can tell"),
}
# These three follow from what has become of a worker, which a state and an outcome do not tell.
LOST = Badge("†", "LOST", BAD, "its pane is gone; it can be brought back")
STARTING = Badge("↻", "STARTING", WORKING, "its process is being replaced")
EXITED = Badge("·", "EXITED", MUTED, "it ended with no work unfinished")
EVERY_BADGE = (*BADGES.values(), LOST, STARTING, EXITED)
CHIP_WIDTH = max(len(badge.chip(False).text) for badge in EVERY_BADGE)


def badge_kind(pane: Pane) -> BadgeKind:
    return pane_badge_kind(pane.state, pane.turn.outcome if pane.turn and not pane.is_undone else None)


def pane_badge(pane: Pane) -> Badge:
    if is_lost(pane):
        return LOST
    if is_between_processes(pane):
        return STARTING
    return EXITED if has_exited_cleanly(pane) else BADGES[badge_kind(pane)]


def outcome_badge(outcome: Outcome) -> Badge:
    return BADGES[outcome_badge_kind(outcome)]


def pane_chip(pane: Pane, width: int = 0) -> Span:
    if is_stale(pane):
        return pane_badge(pane)._replace(style=STALE).chip(False, width)
    return pane_badge(pane).chip(pane.needs_operator, width)


def timeline(turns: Sequence[TurnSummary], length: int) -> Line:
    """One glyph for each of the latest turns."""
    badges = [outcome_badge(turn.outcome) for turn in turns[-length:]]
    return tuple(Span(badge.glyph, badge.style) for badge in badges)
