"""Why a verdict is what it is, for a live pane or for saved files."""

import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from fleetview.agents.base import Agent, TranscriptError, TranscriptRef
from fleetview.core.credentials.health import Standing, after_turn
from fleetview.core.docket import Docket
from fleetview.core.model.enums import Activity
from fleetview.core.model.errors import UsageError
from fleetview.core.model.ids import ProcessId
from fleetview.core.model.records import Record
from fleetview.core.model.screen import Screen
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import EventType, Explanation, Pane
from fleetview.core.screen.reader import near_misses, read_screen
from fleetview.core.sight import Life, Timers
from fleetview.engine.desk import Desk
from fleetview.engine.dossier import Delivery, Dossier, Watched
from fleetview.engine.following import READ_BUDGET, counted
from fleetview.engine.judging import advance, blank_turn, judge
from fleetview.engine.kit import Kit
from fleetview.engine.typist import Typist

_HELD_FOR = (0.0, 1.0, 2.0, 3.0)  # the looks that a saved screen gets, in seconds


def explain_pane(desk: Desk, pane: Pane) -> Explanation:
    screen = Typist(desk.kit, desk.dossier(pane), pane.name).screen()
    benched = next((one.quarantine for one in desk.viewer.view.credentials if one.name == pane.credential), None)
    return Explanation(pane, screen.rows, near_misses(screen, desk.kit.rules.of(pane.agent)), benched)


@dataclass(frozen=True, slots=True)
class Case:
    """Saved evidence. Unless it says otherwise, the process is alive, and older than the transcript."""

    screen: Screen
    agent: str | None = None
    transcript: Path | None = None
    now: float | None = None
    zone: str | None = None
    life: Life = Life.ALIVE
    born: float | None = None


class _NoLedger:
    def __init__(self) -> None:
        self._numbers = count(1)

    def new_turn_id(self) -> str:
        return f"t{next(self._numbers)}"

    def turn_with_key(self, key: str) -> Turn | None:
        return None


def explain_case(kit: Kit, case: Case) -> Explanation:
    """Through the same steps as a live pane, as if the files had held still for a few seconds."""
    agent = _agent_of(kit, case)
    rulebook, settings = kit.rules.of(agent.name), kit.settings.timers
    dossier = Dossier("", "%0", "", agent.name, 0.0, ProcessId(0, case.born or 0.0), zone=case.zone)
    one = Watched(dossier, agent, None, name="saved", life=case.life, is_behind=False, looked=True)
    one.rows, one.reading = case.screen.rows, read_screen(case.screen, rulebook)
    records = _read_saved(one, case.transcript) if case.transcript else []
    now = case.now or max((record.at for record in records if record.at), default=time.time())
    docket, timers = Docket(_NoLedger(), dossier.place, blank_turn(one)), Timers(settings.grace, settings.stall)
    for delay in _HELD_FOR:
        advance(one, docket, kit.rules, timers, now + delay)
        _follow_subagents(one, docket)
    standing = Standing("saved")
    for change in docket.changes:
        if change.type is EventType.TURN_SETTLED and not change.inherited:
            standing = after_turn(standing, change.turn, now, settings.guessed_quarantine)
    pane = judge(one, docket, timers, now + _HELD_FOR[-1])
    benched = next(iter(standing.in_force(now)), None)
    return Explanation(pane, case.screen.rows, near_misses(case.screen, rulebook), benched)


def _read_saved(one: Watched, path: Path) -> list[Record]:
    dossier = one.dossier
    records: list[Record] = []
    try:
        binding = one.agent.bind_file(str(path))
        dossier.binding, dossier.is_bound = binding, True
        while True:
            batch = one.agent.read(binding, dossier.cursor, READ_BUDGET)
            dossier.cursor, dossier.tally = batch.cursor, counted(dossier.tally, batch)
            records += batch.records
            if not batch.more:
                break
    except TranscriptError as error:
        raise UsageError(str(error)) from error
    one.deliveries.append(Delivery(binding, tuple(records)))
    return records


def _follow_subagents(one: Watched, docket: Docket) -> None:
    binding: TranscriptRef | None = one.dossier.binding
    running = (child for turn in docket.turns.values() for child in turn.running_subagents)
    if binding and (news := tuple(filter(None, (one.agent.follow_up(binding, child) for child in running)))):
        one.deliveries.append(Delivery(binding, news))


def _agent_of(kit: Kit, case: Case) -> Agent:
    """The one that is named, else the transcript's, else the one whose rules make the most of the screen."""
    if case.agent:
        return kit.agent(case.agent.lower())
    if case.transcript and (
        owner := next((one for one in kit.agents.values() if one.owns(str(case.transcript))), None)
    ):
        return owner

    def fit(agent: Agent) -> tuple[bool, int, bool]:
        reading, is_generic = read_screen(case.screen, kit.rules.of(agent.name)), agent.name == "generic"
        signs = sum(map(bool, (reading.fault, reading.prompts, reading.ending, reading.model)))
        is_known = reading.activity is not Activity.UNKNOWN or reading.fault is not None
        return (False, 0, True) if is_generic else (is_known, signs, False)

    return max(kit.agents.values(), key=fit)
