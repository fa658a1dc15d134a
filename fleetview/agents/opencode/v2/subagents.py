"""opencode 2's subagents. Each has a session of its own, which says more about a failure than its parent's rows do."""

import re

from msgspec.structs import replace

from fleetview.agents.toolkit.subagents import finished_run, went_wrong
from fleetview.agents.toolkit.summary import TranscriptSummary
from fleetview.core.model.enums import Outcome
from fleetview.core.model.values import Subagent

TOOL = "subagent"

_WRAPPED_REPORT = re.compile(r"<subagent [^\n]*>\n(?P<report>.*)</subagent>\s*", re.DOTALL)


def ended_run(run: Subagent, status: str, report: str, summary: TranscriptSummary) -> Subagent:
    """`status` and `report` are what its parent was told."""
    by_own_rows = summary.with_ending(run)
    if went_wrong(by_own_rows):
        return by_own_rows
    wrapped = _WRAPPED_REPORT.fullmatch(report)
    if wrapped:
        report = wrapped["report"].strip()
    if status == "completed":
        return finished_run(by_own_rows, report)
    outcome = Outcome.INTERRUPTED if status == "cancelled" else Outcome.FAILED
    return replace(run, outcome=outcome, error=report, partial=summary.partial or None)
