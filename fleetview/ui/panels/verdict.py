"""The selected pane's verdict, what each witness says of it, and what can be done. Notices borrow its last rows."""

from fleetview.core.model.enums import State
from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Evidence, Pane
from fleetview.core.text.format import count, one_line
from fleetview.ui.format.badges import pane_chip
from fleetview.ui.format.evidence import citation, stance
from fleetview.ui.format.phrases import clock, join_present, release_time, short_path
from fleetview.ui.format.reasons import reason_line
from fleetview.ui.format.sources import name_line, trouble, unreachable
from fleetview.ui.lines.styles import BAD, GOOD, MUTED, PLAIN, STRONG, WARNING, bold
from fleetview.ui.lines.text import (
    dimmed,
    fit,
    fit_height,
    gap,
    indent,
    join,
    join_spans,
    safe_span,
    shorten,
    spread,
    width_of,
    wrap,
)
from fleetview.ui.roster import bare_credential, has_exited_cleanly, has_pane, is_lost, is_stale
from fleetview.ui.state import Notice, UiState

_LONGEST_DETAIL = 70
_LONGEST_NOTICE = 1000
_NOTICE_SIGNS = {GOOD: "✓", BAD: "✗", WARNING: "▲"}


def verdict_lines(state: UiState, width: int, height: int) -> list[Line]:
    pane = state.pane
    lines = _lines_about(state, pane, width) if pane else []
    notice = state.notice or _standing_notice(state)
    notice_lines = _notice_lines(notice, width - 4)[:height] if notice else []
    shown = fit_height(lines, height - len(notice_lines)) + notice_lines
    return [fit((gap(), *line), width) for line in shown]


def _lines_about(state: UiState, pane: Pane, width: int) -> list[Line]:
    verdict = _verdict(pane, state.now, width)
    witnesses = _witnesses(pane, width - 1)
    if is_stale(pane):
        return [verdict, _why_stale(state, pane), dimmed(witnesses)]
    return [verdict, witnesses, _outlook(state, pane)]


def _why_stale(state: UiState, pane: Pane) -> Line:
    source = state.sources.silent.get(pane.source_id)
    why = safe_span(f"{trouble(source) if source else unreachable([pane])}.", WARNING)
    advice = f"Its agents take no input. {state.keymap.label('hosts')} shows more, and retries."
    return (gap(), why, gap(), Span(advice, MUTED))


def _verdict(pane: Pane, now: float, width: int) -> Line:
    verdict = (pane_chip(pane), gap(), *name_line(pane, STRONG), gap(2), *reason_line(pane, now))
    folder = short_path(pane.cwd, pane.host)
    if pane.branch:
        folder += f"@{pane.branch}"
    location = (safe_span(join_present(" · ", (folder, pane.model, pane.target)), MUTED),)
    # An answer runs to any length, but what an agent in need says is never cut to make room for its location.
    if not pane.needs_operator:
        room = max(width * 3 // 5, width - 5 - width_of(location))
        if width_of(location) + room <= width - 3:
            verdict = shorten(verdict, room)
    return spread(verdict, location, width - 2)


def _witnesses(pane: Pane, width: int) -> Line:
    """The one that decided comes first, and then those that disagree."""
    ordered = sorted(pane.evidence, key=lambda evidence: (not evidence.decided, evidence.agrees is not False))
    in_full = (gap(), *join(map(_witness, ordered), gap(3)))
    if width_of(in_full) <= width:
        return in_full
    return (gap(), *join(map(_short_witness, ordered), gap(3)))


def _short_witness(evidence: Evidence) -> Line:
    if evidence.agrees and not evidence.decided:
        return (Span(evidence.witness, PLAIN), Span(" ✓", GOOD))
    return _witness(evidence)


def _witness(evidence: Evidence) -> Line:
    name = Span(evidence.witness, PLAIN)
    if evidence.agrees is None and not evidence.decided:
        return (name, gap(), _detail(evidence.says))
    detail = citation(evidence)
    if not detail and (evidence.decided or not evidence.agrees):
        detail = evidence.says
    if not detail:
        return (name, gap(), stance(evidence))
    return (name, gap(), stance(evidence), Span(": ", MUTED), _detail(detail))


def _detail(text: str) -> Span:
    return safe_span(one_line(text, _LONGEST_DETAIL), MUTED)


def _outlook(state: UiState, pane: Pane) -> Line:
    facts = [f"! {diagnostic}" for diagnostic in pane.diagnostics]
    account = state.accounts.get(pane.credential)
    quarantine = account.credential.quarantine if account else None
    if quarantine:
        scope = f" for {quarantine.model}" if quarantine.model else ""
        facts.append(f"{bare_credential(pane)} is quarantined{scope} until {release_time(quarantine, state.now)}.")
    if pane.planned:
        facts.append(join_present(": ", (f"Planned by {pane.planned.by}", pane.planned.reason.rstrip("."))) + ".")
    obstacle = _obstacle_to_prompts(state, pane)
    if obstacle:
        facts.append(f"Its next prompt waits: {obstacle}.")
    if pane.queued:
        facts.append("Queued: " + ", ".join(f"“{one_line(prompt, _LONGEST_DETAIL)}”" for prompt in pane.queued) + ".")
    if has_pane(pane) and not pane.transcript:
        facts.append("No transcript is bound: the screen alone is read.")
    return (gap(), *join_spans([safe_span(" ".join(facts)), Span(_advice(state, pane), MUTED)], gap()))


def _obstacle_to_prompts(state: UiState, pane: Pane) -> str:
    if not pane.waiting_prompts:
        return ""
    prompts = (order for order in state.view.orders if order.worker == pane.worker and order.is_prompt)
    return next((order.waits_for for order in prompts), "")


def _advice(state: UiState, pane: Pane) -> str:
    if state.read_only or state.typing:
        return ""
    key = state.keymap.label
    if pane.dialog:
        return f"{key('type')} types into the pane, for an answer in your own words."
    if pane.planned:
        return f"{key('queue')} shows the plan, and can cancel it."
    if is_lost(pane):
        return f"{key('restart')} restarts it, {key('close')} closes it, {key('acknowledge')} takes it off the list."
    if has_exited_cleanly(pane):
        return f"{key('restart')} starts it again, {key('close')} closes it."
    if pane.state is State.NEEDS_INPUT:
        return f"{key('type')} types your answer into the pane."
    if pane.state is State.STALLED:
        other_way = f"{key('settle')} settles the turn" if pane.open_turn else f"{key('acknowledge')} acknowledges it"
        return f"{key('interrupt')} interrupts it, {other_way}."
    if pane.state is State.EXHAUSTED:
        return f"{key('recover')} resumes it at the reset or moves it now, {key('restart')} lets you pick the account."
    if pane.needs_operator and pane.state in (State.ERROR, State.DEAD):
        return f"{key('recover')} takes up its work, {key('acknowledge')} acknowledges it."
    if pane.waiting_prompts and pane.is_queue_held:
        return f"{key('queue')} shows its held prompts, and can let them go."
    return f"{key('acknowledge')} acknowledges it." if pane.needs_operator else ""


def _standing_notice(state: UiState) -> Notice | None:
    """A warning that lasts for as long as its cause does."""
    view = state.view
    if state.stale_reason and view.panes:
        last_seen = clock(view.panes[0].stale_since or view.at, view.at, seconds=True)
        return Notice(f"Stale: {state.stale_reason}. This is how things stood at {last_seen}.", WARNING, view.at)
    if view.ledger_trouble:
        return Notice(f"Nothing is being recorded: {view.ledger_trouble}", BAD, view.at)
    return _offer_to_restore(state)


def _offer_to_restore(state: UiState) -> Notice | None:
    """It gives way to the verdict of an agent that has a pane."""
    gone = [worker for worker in state.lost_in_reach if worker.went_with_server]
    if not gone or state.read_only or state.under_way or (state.pane and has_pane(state.pane)):
        return None
    offer = f"{count(len(gone), 'agent')} went with the tmux server. Press {state.keymap.label('restore')} to restore."
    return Notice(offer, WARNING, state.now)


def _notice_lines(notice: Notice, width: int) -> list[Line]:
    sign = _NOTICE_SIGNS.get(notice.style, "●")
    first, *others = wrap(notice.text[:_LONGEST_NOTICE], width, bold(notice.style))
    return [(Span(f" {sign} ", notice.style), *first), *indent(others, gap(3))]
