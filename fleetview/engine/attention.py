"""The agents whose verdict cannot wait for the next sweep, and those whose verdict can wait for the one after."""

from collections.abc import Iterable

from fleetview.core.model.enums import Cause, State
from fleetview.core.sight import SECOND_LOOK, STILL, Transcript
from fleetview.engine.dossier import Watched

_UNSETTLED = 1.5 * STILL
_SHORT_RUN = 5.0
_CROWD = 50  # so many agents at work get a look in every sweep


class Attention:
    def __init__(self) -> None:
        self.restless: dict[Watched, float] = {}  # each with the time of its next look
        self.hurried: set[Watched] = set()  # their transcripts are watched many times a second
        self._spared: set[Watched] = set()

    def spare(self, seated: Iterable[Watched]) -> set[Watched]:
        """Those of a crowd at work that sit this sweep out, never twice running. One that falls quiet is heard."""
        crowd = [one for one in seated if _is_plainly_at_work(one) and one not in self.hurried]
        number = max(0, min(len(crowd) - _CROWD, len(crowd) // 2))
        self._spared = set([one for one in crowd if one not in self._spared][:number])
        return self._spared

    def second_looks(self, clock: float) -> set[str]:
        return {one.dossier.pane for one, at in self.restless.items() if clock >= at}

    @property
    def has_unconfirmed_limit(self) -> bool:
        notices = (notice for one in self.restless if (notice := one.dossier.memory.notice))
        return any(one.fault.cause is Cause.SPENT and one.confirmed_at - one.since < SECOND_LOOK for one in notices)

    def review(self, decided: Iterable[Watched], now: float, clock: float) -> None:
        for one in decided:
            (self.hurried.add if _is_hurried(one, now) else self.hurried.discard)(one)
            if not _is_restless(one, now):
                self.restless.pop(one, None)
            elif one.looked or one not in self.restless:
                self.restless[one] = clock + SECOND_LOOK


def _is_plainly_at_work(one: Watched) -> bool:
    """Its screen and its transcript agree on it, and nothing awaits a second look."""
    is_working = one.pane is not None and one.pane.state is State.WORKING and one.pane.open_turn is not None
    is_agreed = one.is_busy and one.is_moving and one.transcript is Transcript.BOUND
    return is_working and is_agreed and not (one.changed or one.is_behind or one.dossier.memory.notice)


def _is_restless(one: Watched, now: float) -> bool:
    """Its verdict hangs on a second look, or on a transcript that lags its screen."""
    notice, rest_since = one.dossier.memory.notice, one.dossier.memory.rest_since
    is_new_notice = notice is not None and not notice.dismissed and now - notice.since < _UNSETTLED
    is_resting = rest_since is not None and now - rest_since < _UNSETTLED and one.has_live_turns
    return (is_new_notice or is_resting) and not one.dossier.retired


def _is_hurried(one: Watched, now: float) -> bool:
    """A fast model takes several steps of its budget between two sweeps, and a short run exits between them."""
    dossier = one.dossier
    is_short_run = dossier.headless and not dossier.is_bound and now - dossier.first_seen < _SHORT_RUN
    has_budget = one.docket is not None and any(turn.max_steps for turn in one.docket.open_turns)
    return (is_short_run or has_budget) and not dossier.retired
