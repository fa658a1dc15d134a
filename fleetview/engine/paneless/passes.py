"""A pass over the runs that have no pane. All of its reading comes before its transaction, where that is possible."""

from collections.abc import Sequence

from msgspec.structs import replace

from fleetview.core.model.checkpoint import Checkpoint
from fleetview.core.model.inputs import TranscriptPart
from fleetview.engine.context import Context
from fleetview.engine.paneless.commit import TRIED_AGAIN_FOR, PanelessCommitter
from fleetview.engine.paneless.reading import Reader, own_part
from fleetview.engine.paneless.runs import PanelessRun
from fleetview.engine.paneless.search import Search, has_limit
from fleetview.engine.watch.isolation import isolate_errors
from fleetview.engine.watch.liveness import check_liveness
from fleetview.engine.watch.restore import reload_turns, restore_run
from fleetview.engine.watch.transcripts import TranscriptReader
from fleetview.engine.watch.usage import count_responses
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.runs import RunRow

_WRITTEN_AFTER_DEATH = 5.0  # a server that ran its turn may write a little later
_PANE_UNWATCHED_FOR = 86400.0


class Passes:
    """It keeps nothing between passes but caches."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._reader = Reader(context.intake)
        self._subagents = TranscriptReader(context.intake)
        self._charged: set[tuple[int, int]] = set()

    def make(self, ledger: Ledger, only_under_tmux: bool = False) -> None:
        """With `only_under_tmux` it records nothing: it finds the transcripts that a pane's watcher may ask for."""
        rows = ledger.paneless.all()
        if only_under_tmux and not any(row.checkpoint and row.checkpoint.is_under_tmux for row in rows):
            return
        now = self._context.clock.now()
        due = self._collect(ledger, rows, only_under_tmux, now)
        damaged = [row for row in rows if not self._is_sound(row)]
        if not due and not damaged:
            return

        with ledger.transaction():
            present = ledger.paneless.all()
            if _versions(present) != _versions(rows):
                # Another process was quicker. The caches are warm now, so this holds the lock only briefly.
                now = self._context.clock.now()
                due = self._collect(ledger, present, only_under_tmux, now)
            PanelessCommitter(self._context, ledger, now).commit(due)
            for row in damaged:
                ledger.runs.remove(row.id)
        self._charged.update(_mark(run, part) for run in due for part in run.unrecorded)

    def _is_sound(self, row: RunRow) -> bool:
        return bool(row.checkpoint and row.checkpoint.invocation) and row.agent in self._context.agents

    def _collect(self, ledger: Ledger, rows: Sequence[RunRow], only_under_tmux: bool, now: float) -> list[PanelessRun]:
        """Returns those that have anything to store. Deaths are seen before transcripts are read."""
        runs = [self._restore(ledger, row) for row in rows if self._is_sound(row)]
        before = {run: repr(run.checkpoint()) for run in runs}
        for run in runs:
            check_liveness(run.tracked, thorough=True, now=now)

        for agent in {run.tracked.run.agent for run in runs}:
            in_panes = ledger.paneless.in_panes(agent)
            of_agent = [run for run in runs if run.tracked.run.agent == agent]
            for run in of_agent:
                _compare_with_panes(run, [pane for _, pane in in_panes], now)
            Search(self._context, ledger, self._reader, in_panes, now).bind(of_agent)

        if only_under_tmux:
            claimed = [run for run in runs if run.invocation.is_claimed]
            return [run for run in claimed if repr(run.checkpoint()) != before[run]]
        due = []
        for run in runs:
            self._read(run, now)
            run.unrecorded = tuple(part for part in run.unrecorded if _mark(run, part) not in self._charged)
            has_news = run.is_over or run.unrecorded or run.tracked.transcript.pending or _has_timers(run)
            if has_news or repr(run.checkpoint()) != before[run]:
                due.append(run)
        return due

    def _restore(self, ledger: Ledger, row: RunRow) -> PanelessRun:
        assert row.checkpoint and row.checkpoint.invocation, "damaged rows are left out"
        tracked = restore_run(self._context, row, None)
        tracked.name = f"{row.agent}-{tracked.run.process.pid if tracked.run.process else row.id}"
        tracked.transcript.is_behind = False
        tracked.stored.worker = ledger.workers.get(row.worker)
        if tracked.stored.worker:
            reload_turns(ledger, tracked)
        return PanelessRun(row.id, tracked, row.checkpoint.invocation)

    def _read(self, run: PanelessRun, now: float) -> None:
        tracked = run.tracked
        ref = tracked.transcript.position.ref
        with isolate_errors(tracked, "transcript"):
            if not run.is_left_to_pane:
                self._reader.read_on(run)
                self._subagents.follow_subagents(tracked)
                count_responses(self._context.intake, tracked)
            elif ref:
                # Nobody may be watching its server.
                part = own_part(run, ref, self._reader.stretch(run, ref).records)
                run.unrecorded = (part,) if has_limit(self._context, run, part) else ()

        died_at = tracked.run.died_at
        if died_at is None or run.is_left_to_pane:
            return
        dead_for = abs(now - died_at)
        if tracked.diagnostics:
            # Its death must not settle a turn whose end may be in what could not be read.
            tracked.transcript.is_behind = dead_for < TRIED_AGAIN_FOR
            run.is_over = not tracked.transcript.is_behind
        else:
            has_turn = tracked.stored.worker is not None or bool(tracked.transcript.pending)
            run.is_over = has_turn or (dead_for > _WRITTEN_AFTER_DEATH and not run.is_tied)


def _compare_with_panes(run: PanelessRun, panes: Sequence[Checkpoint], now: float) -> None:
    """A run under tmux is recorded here only once it has ended, and only if no watcher has found it in a pane."""
    if not run.invocation.is_under_tmux:
        return
    facts = run.tracked.run
    pane = next((pane for pane in panes if run.has_process(pane.run.process)), None)
    if pane:
        run.invocation = replace(run.invocation, is_claimed=True)
    run.is_left_to_pane = run.invocation.is_claimed or facts.died_at is None
    if run.invocation.is_claimed:
        # A headless run is followed to its end, which its pane's watcher may miss.
        is_seen_out = pane is None or pane.run.died_at is not None or not facts.headless
        run.is_over = is_seen_out or now - (facts.died_at or now) > _PANE_UNWATCHED_FOR


def _has_timers(run: PanelessRun) -> bool:
    tracked = run.tracked
    return tracked.has_live_turns and (tracked.is_gone or not tracked.run.headless)


def _versions(rows: Sequence[RunRow]) -> list[tuple[int, str, int | None]]:
    return [(row.id, row.worker, row.checkpoint_hash) for row in rows]


def _mark(run: PanelessRun, part: TranscriptPart) -> tuple[int, int]:
    return run.id, hash((part.path, part.session_id, len(part.records)))
