"""A badge is a glyph and a word, so that it reads the same without colour."""

from collections.abc import Sequence
from typing import NamedTuple

from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.screen import CellStyle, Line, Span
from fleetview.core.model.values import Meter
from fleetview.core.model.view import Credential, Pane, TurnSummary
from fleetview.ui.draw.inks import BAD, BORDER, GOOD, MUTED, WARNING, WORKING, loud


class Badge(NamedTuple):
    glyph: str
    word: str
    ink: CellStyle

    def plain(self) -> Span:
        return Span(f"{self.glyph} {self.word}", self.ink)

    def chip(self, needs_someone: bool, width: int = 0) -> Span:
        return Span(f" {self.glyph} {self.word} ".ljust(width), loud(self.ink) if needs_someone else self.ink)


BLOCKED = Badge("◆", "BLOCKED", WARNING)
EXHAUSTED = Badge("■", "EXHAUSTED", BAD)
ERROR = Badge("✗", "ERROR", BAD)
DEAD = Badge("†", "DEAD", BAD)
STALLED = Badge("▲", "STALLED", WARNING)
EMPTY = Badge("∅", "EMPTY", WARNING)
CUT_OFF = Badge("¬", "CUT OFF", WARNING)
BUDGET = Badge("¬", "BUDGET", WARNING)
FAILED = Badge("✗", "FAILED", BAD)
RUNNING = Badge("●", "WORKING", WORKING)
DONE = Badge("✓", "DONE", GOOD)
STOPPED = Badge("□", "STOPPED", MUTED)
IDLE = Badge("○", "IDLE", MUTED)
UNKNOWN = Badge("?", "UNKNOWN", MUTED)

MEANINGS = {  # in order of need
    BLOCKED: "waits for your approval or answer",
    EXHAUSTED: "its allowance or credit is spent",
    ERROR: "the turn ended in an error",
    DEAD: "the agent's process is gone",
    STALLED: "an open turn makes no progress",
    EMPTY: "the turn ended with no answer",
    CUT_OFF: "it reached the output limit",
    BUDGET: "it used up its steps",
    FAILED: "an operator settled it as failed",
    RUNNING: "a turn is running",
    DONE: "the turn has a final answer",
    STOPPED: "the turn was interrupted",
    IDLE: "ready for a prompt",
    UNKNOWN: "no witness can tell",
}
BADGE_WIDTH = max(len(badge.word) for badge in MEANINGS) + 4

OF_STATE = {
    State.WORKING: RUNNING,
    State.NEEDS_INPUT: BLOCKED,
    State.STALLED: STALLED,
    State.IDLE: IDLE,
    State.EXHAUSTED: EXHAUSTED,
    State.ERROR: ERROR,
    State.DEAD: DEAD,
    State.UNKNOWN: UNKNOWN,
}
OF_OUTCOME = {
    Outcome.OPEN: RUNNING,
    Outcome.COMPLETED: DONE,
    Outcome.BACKEND_EXHAUSTED: EXHAUSTED,
    Outcome.BACKEND_ERROR: ERROR,
    Outcome.EMPTY_RESULT: EMPTY,
    Outcome.CUT_OFF: CUT_OFF,
    Outcome.TURN_BUDGET: BUDGET,
    Outcome.INTERRUPTED: STOPPED,
    Outcome.WORKER_EXITED: DEAD,
    Outcome.FAILED: FAILED,
}
# The outcomes that say more than the state does. An idle pane whose last turn hit a limit has been restarted since.
_REFINED = {State.IDLE: (DONE, STOPPED, CUT_OFF, BUDGET, FAILED), State.ERROR: (EMPTY, CUT_OFF, BUDGET, FAILED)}


def badge_of(pane: Pane) -> Badge:
    ending = OF_OUTCOME[pane.turn.outcome] if pane.turn else None
    return ending if ending and ending in _REFINED.get(pane.state, ()) else OF_STATE[pane.state]


def chip_of(pane: Pane, width: int = 0) -> Span:
    return badge_of(pane).chip(pane.needs_operator, width)


def credential_chip(credential: Credential, width: int = 0) -> Span:
    if quarantine := credential.quarantine:
        badge = Badge("■", "ONE MODEL", WARNING) if quarantine.model else Badge("■", "QUARANTINED", BAD)
        return badge.chip(True, width)
    return (Badge("▲", "suspect", WARNING) if credential.suspect else Badge("✓", "ok", GOOD)).chip(False, width)


def timeline(turns: Sequence[TurnSummary], length: int) -> Line:
    badges = [OF_OUTCOME[turn.outcome] for turn in turns[-length:]]
    return tuple(Span(badge.glyph, badge.ink) for badge in badges)


def gauge(meter: Meter, length: int) -> Line:
    used = max(0.0, min(100.0, meter.used_percent))
    ink = BAD if used >= 95 else WARNING if used >= 75 else GOOD
    full = round(used * length / 100)
    return (Span("━" * full, ink), Span("─" * (length - full), BORDER), Span(f"{used:4.0f}%", ink))
