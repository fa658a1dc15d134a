"""Finding the transcripts of one CLI's runs: by what a living process holds, or else by folder, time and prompt."""

from collections.abc import Sequence

from msgspec.structs import replace

from fleetview.agents.base import BindRequest, Candidate, Mode
from fleetview.agents.toolkit.elimination import BY_ELIMINATION
from fleetview.core.model.checkpoint import Checkpoint
from fleetview.core.model.enums import Cause
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.inputs import TranscriptPart
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.records import Prompt, Record, Stop, Text, ToolCall
from fleetview.core.text.match import letters
from fleetview.core.turns.step import keys_in
from fleetview.engine.context import Context
from fleetview.engine.paneless.matching import Fit, Option, Seeker, Tie, match
from fleetview.engine.paneless.reading import Reader, Stretch, own_part
from fleetview.engine.paneless.runs import PanelessRun
from fleetview.engine.watch.isolation import isolate_errors
from fleetview.host.environment import time_zone
from fleetview.ledger.ledger import Ledger

# A run begins its conversation this soon after it starts. Its prompt is evidence enough to allow for a slow start.
_START_UP = 30.0
_START_UP_WITH_PROMPT = 300.0
_OWN_EVIDENCE_WITHIN = 5.0  # a process that has just started may yet name its conversation itself
_RESUMING = frozenset({"-c", "--continue", "-r", "--resume", "resume", "-s", "--session", "--fork", "fork"})


class Search:
    """For one pass. `in_panes` has the same CLI's agents in panes, each with its server's socket."""

    def __init__(
        self, context: Context, ledger: Ledger, reader: Reader, in_panes: Sequence[tuple[str, Checkpoint]], now: float
    ) -> None:
        self._context = context
        self._ledger = ledger
        self._reader = reader
        self._in_panes = in_panes
        self._now = now

    def bind(self, runs: Sequence[PanelessRun]) -> None:
        for run in runs:
            with isolate_errors(run.tracked, "binding"):
                self._bind_by_process(run)

        held = {run.tracked.transcript.position.ref for run in runs if not run.tracked.is_gone}
        held |= {pane.position.ref for _, pane in self._in_panes if pane.run.died_at is None}
        unbound = {run.id: run for run in runs if run.tracked.transcript.position.ref is None}
        seekers = []
        for run in unbound.values():
            with isolate_errors(run.tracked, "search"):
                options = self._options(run, held, runs)
                seekers.append(Seeker(run.id, run.tracked.credential, run.tracked.run.died_at, options))

        given, ties = match(seekers)
        for run_id, ref in given.items():
            if self._may_take(unbound[run_id], next(seeker for seeker in seekers if seeker.id == run_id)):
                _use(unbound[run_id], ref)
        for tie in ties:
            self._note_tie(tie, [unbound[seeker.id] for seeker in tie.seekers])

    def _bind_by_process(self, run: PanelessRun) -> None:
        tracked = run.tracked
        process = run.living_agent
        if process is None:
            return
        result = tracked.agent.bind(BindRequest(f"run {run.id}", process, "", (), ParsedScreen(), None), ())
        if result.binding is None or result.binding.evidence == BY_ELIMINATION:
            return
        if result.binding != tracked.transcript.position.ref:
            if not run.is_left_to_pane:
                self._reader.read_on(run)  # the end of the conversation that it leaves
            _use(run, result.binding)
        tracked.transcript.last_result = result
        tracked.transcript.position.daemon = result.runner

    def _may_take(self, run: PanelessRun, seeker: Seeker) -> bool:
        if run.tracked.is_gone:
            return True
        has_prompt = any(option.fit > Fit.TIME_ONLY for option in seeker.options)
        return run.living_agent is not None and (has_prompt or self._now - run.since > _OWN_EVIDENCE_WITHIN)

    def _options(
        self, run: PanelessRun, held: set[TranscriptRef | None], runs: Sequence[PanelessRun]
    ) -> tuple[Option, ...]:
        options = []
        for candidate in run.tracked.agent.candidates(run.described, run.since):
            if candidate.ref in held and not candidate.is_named:
                continue
            stretch = self._reader.stretch(run, candidate.ref)
            prompt = stretch.prompt
            fit = self._fit(run, prompt) if prompt else None
            if prompt is None or fit is None or not _is_in_time(run, candidate, stretch, fit):
                continue
            if self._is_anothers(run, candidate.ref, prompt, runs) or self._may_be_a_panes(run, candidate, fit):
                continue
            end = _first_end(stretch.records)
            options.append(Option(candidate.ref, fit, prompt.at or 0, end.at if end else None, bool(end and end.final)))
        return tuple(options)

    def _fit(self, run: PanelessRun, prompt: Prompt) -> Fit | None:
        """The run's words are masked again, since this process may know more secrets than the run did."""
        mask = self._context.intake.text
        recorded = letters(prompt.text)
        values = [word.partition("=")[2] if word.startswith("--") else word for word in run.invocation.arguments]
        if recorded and any(recorded == letters(mask(value)) for value in values):
            return Fit.SAME_PROMPT
        given = letters(mask(run.invocation.prompt))
        if not given:
            return Fit.TIME_ONLY
        return Fit.HAS_PROMPT if given in recorded else None

    def _is_anothers(self, run: PanelessRun, ref: TranscriptRef, prompt: Prompt, runs: Sequence[PanelessRun]) -> bool:
        """Whether the turn is recorded already, or is the first of another run that has this conversation."""
        tracked = run.tracked
        keys = keys_in(tracked.run.agent, [TranscriptPart(ref.path, ref.session_id, (prompt,))], tracked.state)
        if self._ledger.known_turns(keys):
            return True
        holders = [other for other in runs if other.tracked.transcript.position.ref == ref]
        return any(self._reader.stretch(other, ref).prompt == prompt for other in holders)

    def _may_be_a_panes(self, run: PanelessRun, candidate: Candidate, fit: Fit) -> bool:
        """Whether an agent in the same folder has no transcript yet, and may have been prompted."""
        if fit > Fit.TIME_ONLY or candidate.mode is Mode.HEADLESS or candidate.is_named:
            return False
        for socket, pane in self._in_panes:
            is_seeking = pane.position.ref is None and pane.run.died_at is None and pane.run.cwd == run.tracked.run.cwd
            may_be_prompted = pane.prompted_at is not None or socket != self._context.socket
            is_neighbour = pane.credential == run.tracked.credential and not run.has_process(pane.run.process)
            if is_seeking and may_be_prompted and is_neighbour:
                return True
        return False

    def _note_tie(self, tie: Tie, runs: Sequence[PanelessRun]) -> None:
        """If more of the conversations met a limit than strangers can have written, the runs' credential is spent."""
        for run in runs:
            run.is_tied = not all(other.tracked.is_gone for other in runs)
        if not tie.has_one_credential:
            return
        limited = {}
        for seeker, run in zip(tie.seekers, runs, strict=True):
            for option in seeker.options:
                with isolate_errors(run.tracked, "search"):
                    part = own_part(run, option.ref, self._reader.stretch(run, option.ref).records)
                    if has_limit(self._context, run, part):
                        limited[option.ref] = part
        if len(limited) > tie.strangers:
            runs[0].unrecorded = tuple(limited.values())


def has_limit(context: Context, run: PanelessRun, part: TranscriptPart) -> bool:
    for record in part.records:
        if isinstance(record, Stop) and record.fault:
            zone = time_zone(run.tracked.run.zone)
            fault = context.rules.interpret(run.tracked.agent.name, zone, record.fault, record.at or run.since)
            if fault.cause is Cause.SPENT:
                return True
    return False


def _use(run: PanelessRun, ref: TranscriptRef) -> None:
    transcript = run.tracked.transcript
    transcript.position = replace(transcript.position, ref=ref, is_bound=True, cursor=None)


def _is_in_time(run: PanelessRun, candidate: Candidate, stretch: Stretch, fit: Fit) -> bool:
    """Whether the run can have begun this stretch, at that time and in that way."""
    facts = run.tracked.run
    prompted_at = stretch.records[0].at or 0
    if facts.died_at and prompted_at > facts.died_at:
        return False
    is_older = stretch.has_history or (candidate.created_at or prompted_at) < run.since
    if is_older and not (candidate.is_named or _is_resuming(run)):
        return False
    own_mode = Mode.HEADLESS if facts.headless else Mode.INTERACTIVE
    if not is_older and candidate.mode not in (None, own_mode):
        return False

    created_at = None if is_older else candidate.created_at
    if created_at is None and not facts.headless and facts.died_at is None:
        return True  # its user may take any time over the first prompt
    allowed = _START_UP if fit is Fit.TIME_ONLY and facts.headless else _START_UP_WITH_PROMPT
    return (created_at or prompted_at) - run.since <= allowed


def _is_resuming(run: PanelessRun) -> bool:
    """Some of these flags mean something else to another CLI."""
    options = run.tracked.agent.spec.options
    words = {word.partition("=")[0] for word in run.invocation.arguments}
    return bool(words & _RESUMING - options.valued - options.switches)


def _first_end(records: Sequence[Record]) -> Stop | None:
    """The stop that no output follows in the first turn."""
    end = None
    for record in records[1:]:
        if isinstance(record, Stop):
            end = record
        elif isinstance(record, Prompt) and not record.steering:
            break
        elif isinstance(record, Text | ToolCall):
            end = None
    return end
