"""A turn's changes: what its own tool calls wrote, as its transcript has them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from fleetview.agents.base import Agent, TranscriptError
from fleetview.core.changes.edits import Asked, Edits, by_file, follow_call, relative_to
from fleetview.core.changes.turn_records import opens, records_of, subagent_records_of
from fleetview.core.model.changes import ChangeSet, FileChange, FileStatus
from fleetview.core.model.checkpoint import Run
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.records import Record, SubagentUpdate, ToolResult, Written
from fleetview.core.model.turn import Turn
from fleetview.core.model.values import Subagent
from fleetview.engine.changes.workers import TIMEOUT
from fleetview.engine.context import Context
from fleetview.host.git.checkout import Checkout, checkout_of, start_point
from fleetview.host.git.comparison import paths_in_commit
from fleetview.host.git.running import GitError

_BASIS = "written by its tool calls"
_OTHER_WRITES = "This lacks what a command wrote before it failed, or without naming the file, as a formatter does."
_MOST_PATHS_LOOKED_UP = 1000


def changes_of_turn(context: Context, turn: Turn, run: Run) -> ChangeSet:
    """`run` is the one whose secrets are to be masked."""
    if not turn.transcript or not turn.key:
        raise FleetviewError(f"no transcript has turn {turn.id}, so its tool calls are unknown")
    reader = _EditReader(context, turn, run)
    try:
        edits: Iterable[FileChange] = reader.read(TranscriptRef(turn.transcript, turn.session_id))
    except TranscriptError as error:
        if not turn.progress.files:
            raise FleetviewError(f"the tool calls of turn {turn.id} are unknown: {error}") from error
        edits = turn.progress.files
        reader.notes.append(f"Only the names and counts of its own edits are left, and none of a subagent's: {error}.")

    checkout = checkout_of(turn.cwd)
    folder = str(checkout.top) if checkout else turn.cwd
    files = by_file(relative_to(folder, edit, turn.cwd) for edit in edits)
    if checkout:
        with suppress(GitError):
            files = _with_statuses_from_git(context, files, checkout, turn)
    return ChangeSet(files, folder, _BASIS, (*reader.notes, _OTHER_WRITES))


class _EditReader:
    def __init__(self, context: Context, turn: Turn, run: Run) -> None:
        self.notes: list[str] = []
        self._intake = context.intake
        self._agent: Agent = context.agent(turn.agent)
        self._turn = turn
        self._run = run
        self._calls: set[str] = set()  # that have been counted. A subagent's transcript may repeat its parent's
        self._transcripts: set[TranscriptRef] = set()
        self._edits: list[tuple[float, Edits]] = []  # each with its time

    def read(self, transcript: TranscriptRef) -> list[FileChange]:
        """In the order in which they were made."""
        records = self._records_from_opening(transcript)
        if not any(opens(self._turn, record) for record in records):
            raise TranscriptError(f"{transcript.path} no longer has it")
        self._take(records_of(self._turn, records))
        for child in self._turn.subagents:
            self._read_subagent(transcript, child)
        return [edit for _, edits in sorted(self._edits, key=lambda timed: timed[0]) for edit in edits]

    def _pages(self, transcript: TranscriptRef) -> Iterator[tuple[Record, ...]]:
        """The latest first."""
        page = self._intake.page(self._run, self._agent, transcript, None)
        yield page.records
        while page.earlier is not None:
            page = self._intake.page(self._run, self._agent, transcript, page.earlier)
            yield page.records

    def _records_from_opening(self, transcript: TranscriptRef) -> list[Record]:
        """Of the later pages, only those are kept in which a subagent's report may have woken the turn."""
        kept: list[tuple[Record, ...]] = []
        for records in self._pages(transcript):
            if any(opens(self._turn, record) for record in records):
                return [record for page in (records, *kept) for record in page]
            kept = [records, *kept] if self._turn.subagents else [records]
        return []

    def _read_subagent(self, parent: TranscriptRef, child: Subagent) -> None:
        transcript = self._agent.subagent_transcript(parent, child)
        if transcript is None or transcript in self._transcripts:
            return
        self._transcripts.add(transcript)
        try:
            pages = list(self._pages(transcript))
        except TranscriptError:
            pages = []
        if not any(pages):
            self.notes.append(f"The transcript of the subagent {child.description or child.id!r} cannot be read.")
        records = list(subagent_records_of(self._turn, (record for page in reversed(pages) for record in page)))
        self._take(records)
        for record in records:
            if isinstance(record, SubagentUpdate):
                self._read_subagent(transcript, record.subagent)

    def _take(self, records: Iterable[Record]) -> None:
        asked: Asked = ()
        for record in records:
            asked, edits = follow_call(asked, record)
            if edits and isinstance(record, Written | ToolResult) and record.id not in self._calls:
                self._calls.add(record.id)
                self._edits.append((record.at or 0.0, edits))


def _with_statuses_from_git(context: Context, files: Edits, checkout: Checkout, turn: Turn) -> Edits:
    """A file that was written whole is taken as new, unless the commit at which the turn began has it."""
    unknown = [file.path for file in files if file.status is FileStatus.WRITTEN and not file.path.startswith("/")]
    unknown = [path for path in unknown[:_MOST_PATHS_LOOKED_UP] if "\0" not in path]
    commit = start_point(turn.cwd, turn.started_at, context.clock.now()).commit if unknown else None
    if commit is None:
        return files
    existing = paths_in_commit(checkout, commit, unknown, context.clock.deadline(TIMEOUT))

    def with_status(file: FileChange) -> FileChange:
        if file.path in existing:
            return replace(file, status=FileStatus.MODIFIED)
        return replace(file, status=FileStatus.ADDED, removed=file.removed or 0) if file.path in unknown else file

    return tuple(map(with_status, files))
