"""The subagents of armory-fleet, an extension of Pi's.

Its result says that a run failed and seldom why, and calls an empty run completed. The truth is in the child's own
transcript, which the run's log names.
"""

import re
from pathlib import Path

from msgspec.structs import replace

from fleetview.agents.base import TranscriptError
from fleetview.agents.toolkit.decoder import Decoder, rows_with
from fleetview.agents.toolkit.headers import first_rows, header_of
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.jsonl_reader import JsonlReader
from fleetview.agents.toolkit.listings import last_written
from fleetview.agents.toolkit.subagents import finished_run, went_wrong
from fleetview.agents.toolkit.summary import TranscriptSummary
from fleetview.core.model.enums import Outcome
from fleetview.core.model.records import SubagentUpdate
from fleetview.core.model.values import Subagent, vanished_run
from fleetview.core.text.format import one_line
from fleetview.host.tail import files_like, open_tail, stamp_of

TOOL = "subagent"

_FOREGROUND_LOGS = ".pi/fleet/conversations"
_BACKGROUND_LOGS = ".pi/fleet/runs"
_RUN_ID = re.compile(r"[\w-]{1,100}", re.ASCII)

# The extension's own words for how a run ended.
_BUDGET_SPENT = "hit turn budget"
_EMPTY = "EMPTY_RESULT"
_PROCESS_GONE = ("process-gone", "WORKER_EXITED")
_STOPPED = (*_PROCESS_GONE, "user-abort")

_MOST_LOG_ROWS = 10_000
_CHILD_TURNS = 8
_CHILD_BYTES = 16 << 20
_CLOCK_SLACK = 1.0


def run_logs(cwd: str) -> list[str]:
    """The logs of all the runs in the foreground that were started in a working folder."""
    return [str(log) for log in files_like(Path(cwd, _FOREGROUND_LOGS), "*.jsonl")]


def _log_of(parent: str, folder: str, run_id: str) -> str | None:
    if not _RUN_ID.fullmatch(run_id):
        return None
    return str(Path(header_of(parent).text("cwd"), folder, f"{run_id}.jsonl"))


def foreground_log(parent: str, run_id: str) -> str | None:
    return _log_of(parent, _FOREGROUND_LOGS, run_id)


def reported_run(parent: str, run: Subagent, result: JsonObject, decoder: type[Decoder]) -> Subagent:
    """A run as its tool result leaves it. `isError` is false even for most failures."""
    details = result.child("details")
    report = result.prose("content")
    status = details.text("status")
    if not status:
        status = "failed" if result.flag("isError") else "completed"
    run = replace(run, model=details.text("model") or None)
    if status == "background":
        return replace(run, transcript=_log_of(parent, _BACKGROUND_LOGS, details.text("runId")))
    log_header = header_of(_log_of(parent, _FOREGROUND_LOGS, details.text("runId")) or "")
    run = replace(run, transcript=log_header.text("backendSessionId") or None)
    if status == "completed":
        return finished_run(run, report)
    if status == "aborted":
        return _aborted_run(run, report)
    if report.startswith((_BUDGET_SPENT, _EMPTY)) or run.transcript is None:
        return _failed_run(run, report)
    summary = _summary_between(run.transcript, log_header.time("startedAt"), result.time("timestamp"), decoder)
    by_own_rows = summary.with_ending(run)
    return by_own_rows if went_wrong(by_own_rows) else _failed_run(run, report)


def _summary_between(path: str, start: float | None, end: float | None, decoder: type[Decoder]) -> TranscriptSummary:
    """The runs of one agent share a file, so only the records from this run's time count."""
    try:
        records = JsonlReader(path, decoder).read(None, _CHILD_BYTES, _CHILD_TURNS).records
    except TranscriptError:
        return TranscriptSummary()
    earliest = start or 0.0
    latest = end or float("inf")
    return TranscriptSummary(path, [record for record in records if record.at and earliest <= record.at <= latest])


def _failed_run(run: Subagent, report: str) -> Subagent:
    if report.startswith(_BUDGET_SPENT):
        headline, _, rest = report.partition("\n")
        partial = rest.partition("\n\nFiles modified before the cut")[0].strip()
        return replace(run, outcome=Outcome.TURN_BUDGET, error=headline.partition(";")[0], partial=partial or None)
    if report.startswith(_EMPTY):
        return finished_run(run, "")
    outcome = Outcome.BACKEND_ERROR if report.startswith("model call ended") else Outcome.FAILED
    return replace(run, outcome=outcome, error=report or "the run failed without a reason")


def _aborted_run(run: Subagent, reason: str) -> Subagent:
    if any(words in reason for words in _PROCESS_GONE):
        return vanished_run(run)
    return replace(run, outcome=Outcome.INTERRUPTED, error=reason or None)


def is_in_background(run: Subagent) -> bool:
    return f"{_BACKGROUND_LOGS}/" in (run.transcript or "")


def background_update(run: Subagent, process_started_at: float | None) -> SubagentUpdate | None:
    """Such a run lives in its parent's process, so one without an end that is older than that process is dead."""
    rows = first_rows(run.transcript or "", _MOST_LOG_ROWS)
    if not rows:
        return None
    at = rows[-1].time("ts")
    ended = _ended_in_log(run, rows)
    if ended:
        return SubagentUpdate(at, ended)
    if at and process_started_at and at < process_started_at - _CLOCK_SLACK:
        return SubagentUpdate(at, vanished_run(run))
    return SubagentUpdate(at, run)


def _ended_in_log(run: Subagent, rows: list[JsonObject]) -> Subagent | None:
    state = _last_row(rows, "run:")
    completed_phase = _last_row(rows, "phase:completed")
    report = completed_phase.text("summary")
    if state.text("type") == "run:completed":
        return finished_run(run, report) if completed_phase else replace(run, outcome=Outcome.COMPLETED)
    if state.text("type") != "run:aborted":
        return None
    run = replace(run, partial=report or None)
    reason = _last_row(rows, "phase:failed").text("error") or state.text("reason")
    if any(words in reason for words in _STOPPED):
        return _aborted_run(run, reason)
    return _failed_run(run, reason)


def _last_row(rows: list[JsonObject], type_prefix: str) -> JsonObject:
    for row in reversed(rows):
        if row.text("type").startswith(type_prefix):
            return row
    return JsonObject()


def foreground_progress(parent: str, since: float) -> dict[str, float]:
    """When a run last wrote, by its task.

    The end of its log cannot be trusted, since any Pi in the folder may declare a live run dead.
    """
    progress: dict[str, float] = {}
    for log in run_logs(header_of(parent).text("cwd")):
        written_at = last_written(log) or 0.0
        if written_at >= since:
            task = one_line(header_of(log).text("task"))
            progress[task] = max(written_at, progress.get(task, 0.0))
    return progress


def child_transcripts(parent: str) -> list[Path]:
    """The transcripts of a conversation's runs, where they still exist."""
    try:
        with open_tail(parent) as tail:
            results = rows_with(tail.lines_from(0), b'"runId"')
            run_ids = [row.text("message", "details", "runId") for _, row in results]
    except OSError:
        return []
    children = set()
    for run_id in run_ids:
        log = _log_of(parent, _FOREGROUND_LOGS, run_id)
        path = header_of(log).text("backendSessionId") if log else ""
        if path != parent and stamp_of(path):
            children.add(Path(path))
    return sorted(children)
