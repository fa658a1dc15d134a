import pytest

from fleetview.core.model.enums import Cause, Witness
from fleetview.core.model.records import Ending, Stop
from fleetview.core.model.turn import ForcedBy, Phase, Turn, TurnProgress
from fleetview.core.model.values import Fault
from fleetview.core.turns.lifecycle import Signal
from fleetview.core.turns.settlement import SignalContext, apply_signal

# What becomes of a turn whose last word is an answer: its next phase, or its outcome. A dot is no change.
EXPECTED = """
                 sent              running           paused            waiting        settled
PROGRESSED       running           .                 running           running        .
PAUSED           .                 paused            .                 .              .
STOPPED          .                 completed         completed         completed      .
AWAITS_SUBAGENTS .                 waiting           waiting           .              .
WENT_IDLE        .                 .                 completed         .              .
SCREEN_ERROR     backend_exhausted backend_exhausted backend_exhausted .              .
CANCELLED        .                 interrupted       interrupted       .              .
TIMED_OUT        backend_error     empty_result      completed         empty_result   .
SUPERSEDED       .                 interrupted       completed         .              .
PROCESS_GONE     worker_exited     worker_exited     completed         worker_exited  .
BUDGET_SPENT     .                 turn_budget       turn_budget       turn_budget    .
FORCED           failed            failed            failed            failed         .
"""
PHASES, *ROWS = (line.split() for line in EXPECTED.strip().splitlines())
CELLS = {(phase, name): cell for name, *cells in ROWS for phase, cell in zip(PHASES, cells, strict=True)}


@pytest.mark.parametrize("signal", Signal)
@pytest.mark.parametrize("phase", Phase)
def test_every_phase_against_every_signal(phase, signal):
    progress = TurnProgress(all_text="Done.", message="Done.", is_answer=True, stop=Stop(2.0, Ending.FINISHED))
    turn = Turn("t1", "%1", "api", "claude", 1.0, phase=phase, progress=progress)
    context = SignalContext(3.0, Witness.SCREEN, Fault(Cause.SPENT, "limit"), forced_by=ForcedBy("operator", "stuck"))

    after = apply_signal(turn, signal, context)

    assert ("." if after is turn else after.phase if after.is_open else after.outcome) == CELLS[phase, signal.name]
    assert after is turn or after.is_open == (after.phase is not Phase.SETTLED) == (after.settled_at is None)
