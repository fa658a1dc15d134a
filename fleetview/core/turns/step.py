"""The one way into the turn logic: `step(state, inputs)` gives the next state, and the changes to store.

Theory of operation
-------------------

A step is pure. It reads no clock, file or database, and leaves its arguments as they were. So a step that raises has
changed nothing, and its caller can keep the transcript's cursor where it was and try again. The watcher, an operator's
commands, `explain` and the tests all call this same function.

Most steps take in what the witnesses said (`Witnessed`), in this order:

1. The transcript (`transcript.py`). Its records open turns, add to them and end them. It goes first, so that no timer
   and no death can settle a turn whose answer is already on disk. If the transcript has not been read to its end, the
   step stops here.
2. The screen against earlier screens (`history.py`): has it moved, how long has it been idle, and is the error on it a
   new one (`stale_errors.py`)?
3. The screen, the process and the timers against the open turns (`screen.py`). The screen may also open a turn that no
   transcript has (`opening.py`).
4. The step budget (`budget.py`), which may ask the caller to type into the pane.

None of these sets an outcome. Each gives a *signal* to the `TurnTracker`, the table in `lifecycle.py` says what that
signal does in the turn's present phase, and `settlement.py` derives the outcome where the table closes the turn. No
signal leads out of `SETTLED`, so a turn settles once.

A turn has a key as soon as a transcript has it. The same records can be put in again, from a copy of the file or after
a crash: a known key is never a new turn. The step cannot ask the ledger which keys it knows, so the caller looks up
`keys_in` beforehand, and passes the turns that it found.
"""

from collections.abc import Iterable
from copy import copy

from msgspec.structs import replace

from fleetview.core.model.enums import Witness
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.inputs import (
    AbandonPrompt,
    Changes,
    ClockJumped,
    ForceSettle,
    Inputs,
    LostSight,
    Reloaded,
    SendPrompt,
    TranscriptPart,
    Witnessed,
)
from fleetview.core.model.records import Meters, Note, Record, Step
from fleetview.core.model.turn import Phase, Turn
from fleetview.core.model.turn_state import ScreenHistory, TurnState
from fleetview.core.model.values import Meter
from fleetview.core.turns import budget
from fleetview.core.turns.history import note_clock_jump, note_records, note_screen
from fleetview.core.turns.lifecycle import Signal
from fleetview.core.turns.screen import apply_observation
from fleetview.core.turns.settlement import SignalContext
from fleetview.core.turns.tracker import TurnTracker
from fleetview.core.turns.transcript import apply_records, possible_keys


def step(state: TurnState, inputs: Inputs) -> tuple[TurnState, Changes]:
    tracker = TurnTracker(state)
    history = copy(state.history)
    match inputs:
        case Witnessed():
            return _witness(state, tracker, history, inputs)
        case Reloaded():
            _reload(tracker, history, inputs)
        case LostSight():
            history.idle_since = None
        case ClockJumped():
            note_clock_jump(history, inputs.now)
        case SendPrompt():
            _send(tracker, history, inputs)
        case AbandonPrompt():
            context = SignalContext(inputs.now, Witness.SCREEN)
            tracker.signal(_open_turn(tracker, inputs.turn_id), Signal.TIMED_OUT, context)
        case ForceSettle():
            context = SignalContext(inputs.now, Witness.OPERATOR, forced_by=inputs.forced_by, forced_as=inputs.outcome)
            tracker.signal(_open_turn(tracker, inputs.turn_id), Signal.FORCED, context)
    return tracker.next_state(history, state.model, state.provider), tracker.changes()


def keys_in(agent: str, parts: Iterable[TranscriptPart], state: TurnState) -> list[str]:
    """Every key that a step with these records may need to find in `Witnessed.known_turns`."""
    records = [record for part in parts for record in part.records]
    if records and state.pointers.gap:
        records.append(state.pointers.gap)
    return possible_keys(agent, records)


def _witness(
    state: TurnState, tracker: TurnTracker, history: ScreenHistory, inputs: Witnessed
) -> tuple[TurnState, Changes]:
    observation = inputs.observation
    tracker.allow_new_turns(inputs.template, inputs.next_turn_number)
    tracker.foreign_turn = inputs.foreign_turn or tracker.foreign_turn

    records: list[Record] = []
    for part in inputs.parts:
        tracker.use_transcript(part.path, part.session_id)
        apply_records(tracker, part.records, inputs)
        records += part.records
    note_records(history, records, observation.now)

    budget_action = None
    if not inputs.is_behind:
        note_screen(history, tracker, observation, inputs.interpret)
        apply_observation(tracker, history, observation, inputs.timers)
        budget_action = budget.action_due(tracker, records)
    tracker.assign_credentials(inputs.credentials)

    model = state.model
    provider = state.provider
    meters: list[Meter] = []
    for record in records:
        if isinstance(record, Step):
            model = record.model or model
            provider = record.provider or provider
        elif isinstance(record, Note):
            model = record.model or model
        elif isinstance(record, Meters) and _is_by_this_process(record, tracker, inputs):
            meters += record.meters
    return tracker.next_state(history, model, provider), tracker.changes(tuple(meters) or None, budget_action)


def _is_by_this_process(record: Meters, tracker: TurnTracker, inputs: Witnessed) -> bool:
    """An earlier or a later process may have had the same conversation under another account."""
    if record.at is None or tracker.pointers.predates_process:
        return False
    # A start in the future means that the clock was set back, and then no record can be dated against it.
    is_earlier = record.at < (inputs.process_started_at or 0) <= inputs.observation.now
    is_later = inputs.taken_over_at is not None and record.at >= inputs.taken_over_at
    return not is_earlier and not is_later


def _reload(tracker: TurnTracker, history: ScreenHistory, inputs: Reloaded) -> None:
    tracker.turns = {turn.id: turn for turn in inputs.turns}
    for turn in inputs.turns:
        if turn.sent and turn.key is None and turn.is_open and tracker.is_newer_than_latest(turn):
            tracker.pointers.latest = turn.id
            history.progress_at = max(history.progress_at, turn.started_at)


def _send(tracker: TurnTracker, history: ScreenHistory, inputs: SendPrompt) -> None:
    template = replace(inputs.template, phase=Phase.SENT, sent=True, max_steps=inputs.max_steps)
    tracker.allow_new_turns(template, inputs.next_turn_number)
    tracker.open(inputs.prompt, inputs.now)
    history.progress_at = max(history.progress_at, inputs.now)


def _open_turn(tracker: TurnTracker, turn_id: str) -> Turn:
    turn = tracker.turns[turn_id]
    if not turn.is_open:
        raise FleetviewError(f"turn {turn.id} of {turn.name} has already settled as {turn.outcome}")
    return turn
