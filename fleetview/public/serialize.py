"""From the engine's own data, which may change, to the objects that scripts rely on."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from fleetview.core.credentials.meters import runs_out_at
from fleetview.core.model.ids import SourceId
from fleetview.core.model.order import Order
from fleetview.core.model.parsed_screen import NearMiss
from fleetview.core.model.source import Source
from fleetview.core.model.turn import Turn
from fleetview.core.model.usage import Usage
from fleetview.core.model.values import Meter, Subagent
from fleetview.core.model.view import Credential, Dialog, Event, Evidence, Explanation, FleetView, Pane
from fleetview.core.model.worker import Worker

if TYPE_CHECKING:
    from fleetview.public import types  # its classes are slow to make, and only the annotations need them

# A record can state any time at all, and `datetime` ends with the year 9999.
_FIRST_DATE = 86400
_LAST_DATE = 253_370_000_000


def timestamp(at: float, precision: str = "seconds") -> str:
    in_range = min(max(at, _FIRST_DATE), _LAST_DATE)
    return datetime.fromtimestamp(in_range, UTC).astimezone().isoformat(timespec=precision)


def _moment(at: float) -> str:
    return timestamp(at, "milliseconds")


# In JSON every id is the one that its own host knows, and only `ref` is qualified.


def _bare_id(owner: Pane | Turn | Worker | Order, qualified: str | None) -> str | None:
    return None if qualified is None else owner.source_id.bare(qualified)


def _bare_credential(host: str, qualified: str | None) -> str | None:
    return None if qualified is None else SourceId(host).bare(qualified)


def _pane_on_host(host: str, qualified: str) -> str:
    """It keeps its `@SERVER`, because a credential's panes may be on several."""
    return qualified.removeprefix(f"{host}/")


def export_subagent(child: Subagent) -> types.Subagent:
    return {
        "id": child.id,
        "description": child.description,
        "model": child.model,
        "outcome": child.outcome.value,
        "answer": child.answer,
        "partial": child.partial,
        "error": child.error,
        "diagnostics": list(child.diagnostics),
    }


def export_usage(usage: Usage) -> types.Usage:
    return {
        "input": usage.input,
        "output": usage.output,
        "cache_read": usage.cache_read,
        "cache_write": usage.cache_write,
        "cache_write_1h": usage.cache_write_1h,
        "cost": None if usage.cost is None else round(usage.cost, 10),
    }


def export_turn(turn: Turn) -> types.Turn:
    return {
        "id": turn.source_id.bare(turn.id),
        "pane": turn.source_id.bare(turn.pane),
        "name": turn.name,
        "agent": turn.agent,
        "credential": _bare_credential(turn.host, turn.credential),
        "model": turn.model,
        "session_id": turn.session_id,
        "transcript": turn.transcript,
        "prompt": turn.prompt,
        "outcome": turn.outcome.value,
        "answer": turn.answer,
        "late_answer": turn.late_answer,
        "partial": turn.partial,
        "error": turn.error,
        "source": turn.source.value,
        "forced": turn.forced,
        "forced_by": turn.forced_by.by if turn.forced_by else None,
        "forced_reason": turn.forced_by.reason if turn.forced_by else None,
        "steps": turn.steps,
        "tokens": turn.tokens,
        "usage": export_usage(turn.usage),
        "started_at": _moment(turn.started_at),
        "settled_at": _moment(turn.settled_at) if turn.settled_at else None,
        "diagnostics": list(turn.diagnostics),
        "subagents": [export_subagent(child) for child in turn.subagents],
        "worker": _bare_id(turn, turn.worker),
        "continues": _bare_id(turn, turn.continues),
        "host": turn.host,
        "ref": turn.id,
    }


def export_dialog(dialog: Dialog) -> types.Dialog:
    return {"id": dialog.id, "question": dialog.question, "choices": list(dialog.choices)}


def export_worker(worker: Worker) -> types.Worker:
    return {
        "id": worker.source_id.bare(worker.id),
        "name": worker.name,
        "agent": worker.agent,
        "state": worker.state.value,
        "pane": _bare_id(worker, worker.pane),
        "cwd": worker.cwd,
        "credential": _bare_credential(worker.host, worker.credential),
        "session_id": worker.session_id,
        "unfinished": worker.unfinished,
        "needs_operator": worker.needs_operator,
        "host": worker.host,
        "ref": worker.id,
    }


def export_order(order: Order) -> types.Order:
    return {
        "id": order.source_id.bare(order.id) or None,
        "kind": order.kind.value,
        "worker": order.source_id.bare(order.worker),
        "name": order.name,
        "state": order.state.value,
        "by": order.by,
        "reason": order.reason,
        "text": order.text,
        "due_at": _moment(order.due_at) if order.due_at else None,
        "attempt": order.attempt,
        "turn": _bare_id(order, order.turn),
        "error": order.error,
        "credential": _bare_credential(order.host, order.credential),
        "continues": _bare_id(order, order.continues),
        "held": order.is_held,
        "waits_for": order.waits_for or None,
        "host": order.host,
        "ref": order.id or None,
    }


def export_pane(pane: Pane) -> types.Pane:
    resumes_at = pane.resumes_at or (pane.planned.due_at if pane.planned else None)
    return {
        "id": pane.source_id.bare(pane.id),
        "name": pane.name,
        "target": pane.target,
        "agent": pane.agent,
        "state": pane.state.value,
        "reason": pane.reason,
        "since": _moment(pane.since),
        "needs_operator": pane.needs_operator,
        "credential": _bare_credential(pane.host, pane.credential),
        "model": pane.model,
        "cwd": pane.cwd,
        "branch": pane.branch,
        "session_id": pane.session_id,
        "transcript": pane.transcript,
        "resumes_at": timestamp(resumes_at) if resumes_at else None,
        "background": pane.background or None,
        "queued": list(pane.queued),
        "diagnostics": list(pane.diagnostics),
        "turn": export_turn(pane.turn) if pane.turn else None,
        "worker": _bare_id(pane, pane.worker),
        "dialog": export_dialog(pane.dialog) if pane.dialog else None,
        "overlaps": [{"path": overlap.path, "others": list(overlap.others)} for overlap in pane.overlaps],
        "host": pane.host,
        "ref": pane.id,
    }


def export_credential(credential: Credential) -> types.Credential:
    widest = credential.quarantine
    return {
        "name": credential.source_id.bare(credential.name),
        "agent": credential.agent,
        "quarantined": widest is not None,
        "suspect": credential.suspect is not None,
        "until": timestamp(widest.until) if widest and widest.until else None,
        "until_is_guess": widest is not None and widest.until_is_guess,
        "model": widest.model if widest else None,
        "by": widest.by if widest else None,
        "reason": widest.reason if widest else credential.suspect,
        "panes": [_pane_on_host(credential.host, pane) for pane in credential.panes],
        "tokens": credential.tokens,
        "host": credential.host,
        "ref": credential.name,
        "account": credential.account,
        "meters": [_export_meter(meter) for meter in credential.meters],
    }


def _export_meter(meter: Meter) -> types.Meter:
    spent_at = runs_out_at(meter)
    return {
        "window": meter.window,
        "model": meter.model,
        "used_percent": meter.used_percent,
        "resets_at": timestamp(meter.resets_at) if meter.resets_at else None,
        "as_of": _moment(meter.as_of) if meter.as_of else None,
        "runs_out_at": timestamp(spent_at) if spent_at else None,
    }


def export_event(event: Event) -> types.Event:
    exported: types.Event = {
        "seq": event.seq,
        "at": _moment(event.at),
        "type": event.type.value,
        "historic": event.historic,
        "host": event.host,
    }
    if event.pane:
        exported["pane"] = export_pane(event.pane)
    if event.turn:
        exported["turn"] = export_turn(event.turn)
    if event.order:
        exported["order"] = export_order(event.order)
    if event.worker:
        exported["worker"] = export_worker(event.worker)
    if event.credential:
        exported["credential"] = export_credential(event.credential)
        exported["by"] = event.by
        exported["reason"] = event.reason
    return exported


def export_status(view: FleetView) -> types.Status:
    credentials = [export_credential(credential) for credential in view.credentials]
    panes = [export_pane(pane) for pane in view.panes]
    return {"panes": panes, "credentials": credentials, "sources": [_export_source(each) for each in view.sources]}


def _export_source(source: Source) -> types.Source:
    return {
        "host": source.id.host,
        "server": source.socket,
        "state": source.state.value,
        "since": _moment(source.since),
        "error": source.error,
        "advice": source.advice,
    }


def export_explanation(explanation: Explanation) -> types.Explanation:
    pane = explanation.pane
    turn = pane.turn
    quarantine = explanation.quarantine
    stated = turn.fault.reset_at if turn and turn.fault else None
    reset_at = quarantine.until if quarantine and not quarantine.until_is_guess else stated
    return {
        "agent": pane.agent,
        "state": pane.state.value,
        "reason": pane.reason,
        "outcome": turn.outcome.value if turn else "none",
        "answer": turn.answer if turn else None,
        "quarantine": quarantine is not None,
        "reset_at": timestamp(reset_at) if reset_at else None,
        "evidence": [_export_evidence(found, explanation.rows) for found in pane.evidence],
        "near_misses": [_export_miss(miss, explanation.rows) for miss in explanation.near_misses],
        "diagnostics": list(pane.diagnostics),
        "turn": export_turn(turn) if turn else None,
        "screen": list(explanation.rows) if explanation.rows else None,
        "screen_at": _moment(explanation.seen_at) if explanation.seen_at else None,
    }


def _export_evidence(found: Evidence, rows: tuple[str, ...]) -> types.Evidence:
    row, text = _numbered_row(found.row, rows)
    return {
        "witness": found.witness.value,
        "says": found.says,
        "agrees": found.agrees,
        "decided": found.decided,
        "rule": found.rule,
        "row": row,
        "text": text,
    }


def _export_miss(miss: NearMiss, rows: tuple[str, ...]) -> types.NearMiss:
    row, text = _numbered_row(miss.row, rows)
    return {"rule": miss.rule, "row": row, "text": text, "why": miss.why}


def _numbered_row(row: int | None, rows: tuple[str, ...]) -> tuple[int | None, str | None]:
    """People and editors count from 1."""
    if row is None or not 0 <= row < len(rows):
        return None, None
    return row + 1, rows[row].strip()
