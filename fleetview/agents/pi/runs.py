"""The subagents of armory-fleet, an extension of Pi's.

Its result says that a run failed and seldom why, and calls an empty run completed. The truth is in the child's own
transcript, which the run's log names.
"""

import re
from dataclasses import replace
from pathlib import Path

from fleetview.agents.base import TranscriptError
from fleetview.agents.toolkit.decoder import Decoder, rows_with
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.gist import Gist, finished, vanished
from fleetview.agents.toolkit.journal import Journal, first_rows, header_of
from fleetview.core.model.enums import Outcome
from fleetview.core.model.records import SubagentUpdate
from fleetview.core.model.values import Subagent
from fleetview.core.text.format import one_line
from fleetview.host.tail import files_like, open_tail, stamp_of

TOOL = "subagent"

_LOGS, _BACKGROUND_LOGS = ".pi/fleet/conversations", ".pi/fleet/runs"
_RUN_ID = re.compile(r"[\w-]{1,100}", re.ASCII)
_BUDGET_SPENT = "hit turn budget"
_GONE = ("process-gone", "WORKER_EXITED")
_MOST_ROWS, _RUNS_PER_CHILD, _CHILD_BYTES = 10_000, 8, 16 << 20


def run_logs(cwd: str) -> list[str]:
    return [str(log) for log in files_like(Path(cwd, _LOGS), "*.jsonl")]


def _log_of(parent: str, folder: str, run_id: str) -> str | None:
    return str(Path(header_of(parent).text("cwd"), folder, f"{run_id}.jsonl")) if _RUN_ID.fullmatch(run_id) else None


def reported(parent: str, run: Subagent, result: Fields, decoder: type[Decoder]) -> Subagent:
    """A run as its tool result leaves it. `isError` is false even for most failures."""
    details, text = result.child("details"), result.prose("content")
    status = details.text("status") or ("failed" if result.flag("isError") else "completed")
    run = replace(run, model=details.text("model") or None)
    if status == "background":
        return replace(run, transcript=_log_of(parent, _BACKGROUND_LOGS, details.text("runId")))
    meta = header_of(_log_of(parent, _LOGS, details.text("runId")) or "")
    run = replace(run, transcript=meta.text("backendSessionId") or None)
    if status == "completed":
        return finished(run, text)
    if status == "aborted":
        return _aborted(run, text)
    if text.startswith((_BUDGET_SPENT, "EMPTY_RESULT")) or run.transcript is None:
        return _failed(run, text)
    own = _child(run.transcript, meta.time("startedAt"), result.time("timestamp"), decoder).verdict(run)
    return _failed(run, text) if own.outcome in (Outcome.OPEN, Outcome.COMPLETED) else own


def _child(path: str, start: float | None, end: float | None, decoder: type[Decoder]) -> Gist:
    """The runs of one agent share a file, so only the records from this run's time count."""
    try:
        records = Journal(path, decoder).read(None, _CHILD_BYTES, _RUNS_PER_CHILD).records
    except TranscriptError:
        return Gist()
    return Gist(path, (r for r in records if r.at and (start or 0) <= r.at <= (end or r.at)))


def _failed(run: Subagent, text: str) -> Subagent:
    if text.startswith(_BUDGET_SPENT):
        error, _, rest = text.partition("\n")
        partial = rest.partition("\n\nFiles modified before the cut")[0].strip()
        return replace(run, outcome=Outcome.TURN_BUDGET, error=error.partition(";")[0], partial=partial or None)
    if text.startswith("EMPTY_RESULT"):
        return finished(run, "")
    outcome = Outcome.BACKEND_ERROR if text.startswith("model call ended") else Outcome.FAILED
    return replace(run, outcome=outcome, error=text or "the run failed without a reason")


def _aborted(run: Subagent, reason: str) -> Subagent:
    if any(word in reason for word in _GONE):
        return vanished(run)
    return replace(run, outcome=Outcome.INTERRUPTED, error=reason or None)


def is_in_background(run: Subagent) -> bool:
    return f"{_BACKGROUND_LOGS}/" in (run.transcript or "")


def background_news(run: Subagent, process_since: float | None) -> SubagentUpdate | None:
    """Such a run lives in its parent's process, so one without an end that is older than that process is dead."""
    rows = first_rows(run.transcript or "", _MOST_ROWS)
    if not rows:
        return None
    last = {row.text("type"): row for row in rows}
    at, end = rows[-1].time("ts"), next((r for r in reversed(rows) if r.text("type").startswith("run:")), Fields())
    summary = last.get("phase:completed", Fields()).text("summary")
    if end.text("type") == "run:completed":
        return SubagentUpdate(
            at, finished(run, summary) if "phase:completed" in last else replace(run, outcome=Outcome.COMPLETED)
        )
    if end.text("type") == "run:aborted":
        reason = last.get("phase:failed", Fields()).text("error") or end.text("reason")
        is_stopped = any(word in reason for word in (*_GONE, "user-abort"))
        return SubagentUpdate(at, (_aborted if is_stopped else _failed)(replace(run, partial=summary or None), reason))
    return SubagentUpdate(at, vanished(run) if at and process_since and at < process_since - 1 else run)


def foreground_news(parent: str, run: Subagent, since: float) -> SubagentUpdate | None:
    """Progress only: the log's end cannot be trusted, since any Pi in the folder may declare a live run dead."""
    written = ((log, _written_at(log)) for log in run_logs(header_of(parent).text("cwd")))
    times = [at for log, at in written if at >= since and one_line(header_of(log).text("task")) == run.description]
    return SubagentUpdate(max(times), run) if times else None


def _written_at(path: str) -> float:
    stamp = stamp_of(path)
    return stamp[2] / 1e9 if stamp else 0.0


def children_of(parent: str) -> list[Path]:
    """The transcripts of a conversation's runs, where they still exist."""
    try:
        with open_tail(parent) as tail:
            results = rows_with(tail.lines_from(0), b'"runId"')
            logs = [_log_of(parent, _LOGS, row.text("message", "details", "runId")) for _, row in results]
    except OSError:
        return []
    paths = {header_of(log).text("backendSessionId") for log in logs if log}
    return sorted(Path(path) for path in paths if path != parent and stamp_of(path))
