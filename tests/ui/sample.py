"""A fixed fleet with one of everything, at a fixed time."""

from msgspec.structs import replace

from fleetview.core.model.enums import Outcome, State, Witness
from fleetview.core.model.order import RECOVERY, Order, OrderKind
from fleetview.core.model.screen import CellStyle, Span, StyledScreen
from fleetview.core.model.turn import Turn
from fleetview.core.model.values import Meter, Subagent
from fleetview.core.model.view import (
    Conversation,
    Credential,
    Dialog,
    Event,
    EventType,
    Evidence,
    FleetView,
    Message,
    MessageKind,
    Pane,
    Quarantine,
    TurnSummary,
)
from fleetview.core.model.worker import Worker, WorkerState

NOW = 1_790_000_400.0  # 14:20:00 UTC
LIMIT = "You've hit your limit · resets 6pm (UTC)"
ANSWER = """## Review

No blocking findings. Two things are worth a **follow-up**:

1. `upload()` retries for ever on a 503.
2. The timeout is not configurable.

```python
for attempt in range(5):  # back off
    if send(chunk, timeout=30).ok:
        return "done"
```
"""
MODELS = {"claude": "claude-opus-4-5", "codex": "gpt-5.2-codex", "pi": "moonshot/kimi-k2", "gemini": "gemini-3-pro"}
NEEDY = (State.NEEDS_INPUT, State.EXHAUSTED, State.ERROR, State.STALLED, State.DEAD)


def pane(number, name, state=State.IDLE, outcome=None, agent="claude", ago=60, turn=None, **fields):
    pane_id, since = f"%{number}", NOW - ago
    facts = {"prompt": f"add retries to the {name} client", "outcome": outcome, "steps": 3, **(turn or {})}
    settled_at = None if outcome is Outcome.OPEN else since
    latest = outcome and Turn(f"t{number}", pane_id, name, agent, since - 47, settled_at=settled_at, **facts)
    outcomes = [*[Outcome.COMPLETED] * (number % 5), outcome] if outcome else []
    defaults = {
        "since": since,
        "worker": f"w{number}",
        "credential": "team-b",
        "model": MODELS[agent],
        "cwd": f"/srv/{name.split('-')[0]}",
        "branch": "main",
        "tmux_session": "backend" if number % 2 else "frontend",
        "width": 120,
        "height": 30,
        "transcript": f"/srv/sessions/{name}.jsonl",
        "turn": latest,
        "open_turn": latest.id if outcome is Outcome.OPEN else None,
        "recent": tuple(TurnSummary(f"m{n}", each, 0, 0) for n, each in enumerate(outcomes)),
        "needs_operator": state in NEEDY,
        "evidence": (
            Evidence(Witness.TRANSCRIPT, f"the turn is {outcome or 'not begun'}", True, decided=True),
            Evidence(Witness.PROCESS, "alive", True),
        ),
    }
    return Pane(pane_id, name, f"{name}:0.0", agent, state, **(defaults | fields))


def spent(number, name):
    evidence = (
        Evidence(Witness.SCREEN, "the CLI's own limit notice", True, True, "usage-limit", 6),
        Evidence(Witness.TRANSCRIPT, "a spent allowance", True),
        Evidence(Witness.PROCESS, "alive", True),
    )
    facts = {"credential": "team-a", "incident": "team-a", "evidence": evidence, "turn": {"error": LIMIT}}
    return pane(number, name, State.EXHAUSTED, Outcome.BACKEND_EXHAUSTED, ago=253, reason=LIMIT, **facts)


ASKING = (Evidence(Witness.SCREEN, "an approval dialog", True, True, "approval", 5), Evidence(Witness.PROCESS, "alive"))
QUESTION = Dialog("d1", "Would you like to run `rm -rf build`?", ("Yes", "Yes, and don't ask again", "No"))
BLOCKED = {"evidence": ASKING, "dialog": QUESTION}
CHILD = Subagent("c1", "audit the lock file", outcome=Outcome.BACKEND_ERROR, error="529 overloaded")
OPENAI, ROUTER = {"agent": "codex", "credential": "openai-1"}, {"agent": "pi", "credential": "router"}
PANES = (
    pane(1, "docs", State.NEEDS_INPUT, Outcome.OPEN, ago=130, reason="approve: rm -rf build", **BLOCKED, **OPENAI),
    spent(2, "api-2"),
    spent(3, "api-3"),
    spent(4, "api-10"),
    pane(5, "infra", State.ERROR, Outcome.BACKEND_ERROR, ago=540, reason="401 from the provider", **ROUTER),
    pane(6, "etl", State.STALLED, Outcome.OPEN, ago=720, reason="no output and no final answer", **OPENAI),
    pane(7, "lint", State.ERROR, Outcome.EMPTY_RESULT, reason="the turn ended with no message", **ROUTER),
    pane(8, "api-1", State.WORKING, Outcome.OPEN, ago=38, reason="Bash: pytest -q", branch="retries"),
    pane(9, "web", State.WORKING, Outcome.OPEN, ago=6, reason="Edit: src/app.tsx"),
    pane(
        10,
        "review",
        outcome=Outcome.COMPLETED,
        ago=180,
        reason="No blocking findings.",
        unread=True,
        turn={"answer": ANSWER, "subagents": (CHILD,)},
    ),
    pane(11, "spare", ago=3600, transcript=None, **OPENAI),
    pane(12, "bench", State.DEAD, Outcome.WORKER_EXITED, ago=900, reason="exited with status 137"),
)
QUARANTINE = Quarantine("watcher", LIMIT, NOW - 253, NOW + 13_200)
CREDENTIALS = (
    Credential("team-a", "claude", (QUARANTINE,), panes=("%2", "%3", "%4"), tokens=2_410_000),
    Credential("team-b", "claude", panes=("%8", "%9", "%10", "%12"), tokens=861_000),
    Credential(
        "openai-1", "codex", panes=("%1", "%6", "%11"), tokens=93_400, meters=(Meter("5h", 82, NOW + 4000, NOW - 130),)
    ),
    Credential("router", "pi", suspect="its login was refused", panes=("%5", "%7"), tokens=1_200),
)
EVENTS = (
    Event(1, NOW - 300, EventType.TURN_STARTED, turn=PANES[1].turn),
    Event(2, NOW - 253, EventType.TURN_SETTLED, turn=PANES[1].turn),
    Event(3, NOW - 253, EventType.QUARANTINED, credential=CREDENTIALS[0], by="watcher", reason=LIMIT),
    Event(4, NOW - 180, EventType.TURN_SETTLED, turn=PANES[9].turn),
    Event(5, NOW - 130, EventType.STATE, pane=PANES[0]),
)
VIEW = FleetView(NOW, "default", PANES, CREDENTIALS, EVENTS)


def order(number, pane, text=None, kind=OrderKind.PROMPT, **fields):
    defaults = {"id": f"o{number}", "name": pane.name, "text": text, "by": "operator", "given_at": NOW - 200}
    return Order(kind, pane.worker, **(defaults | fields))


def continuation(number, pane, due_in=13_260, **fields):
    facts = {"by": RECOVERY, "reason": "its limit resets", "due_at": NOW + due_in, "attempt": 1}
    return order(number, pane, "Continue where you left off.", OrderKind.CONTINUE, **(facts | fields))


def lost(number, name, **fields):
    facts = {"id": f"w{number}", "cwd": f"/srv/{name}", "credential": "team-b", "ended_at": NOW - 420}
    unfinished = {"unfinished": True, "needs_operator": True}
    return Worker(name, "claude", state=WorkerState.LOST, **(facts | unfinished | fields))


def recovering_view():
    """The same fleet with orders, a plan, a clean exit and lost workers."""
    panes = {pane.name: pane for pane in PANES}
    plan = continuation(1, panes["infra"], due_in=120, reason="the provider was overloaded", attempt=2)
    texts = ("add a test for the retries", "update the changelog\nand the manual", "open a pull request")
    held = [order(number, panes["infra"], text, is_held=True) for number, text in enumerate(texts, 2)]
    orders = (plan, *held, order(5, panes["web"], "then run the linter"))
    panes["infra"] = replace(panes["infra"], planned=plan, needs_operator=False, waiting_prompts=3, is_queue_held=True)
    panes["web"] = replace(panes["web"], waiting_prompts=1)
    quiet = {"reason": "the agent has exited", "needs_operator": False}
    panes["notes"] = pane(13, "notes", State.DEAD, Outcome.COMPLETED, **quiet)
    gone = (
        lost(14, "search", went_with_server=True),
        lost(15, "blog", went_with_server=True, unfinished=False, needs_operator=False),
    )
    meters = (Meter("5h", 35, NOW + 9000, NOW - 400), Meter("7d", 80, NOW + 200_000, NOW - 400))
    credentials = (*CREDENTIALS, Credential("team-c", "claude", meters=meters), Credential("private", "claude"))
    events = (
        *EVENTS,
        Event(6, NOW - 100, EventType.WORKER, worker=gone[0]),
        *(Event(number, NOW - 90, EventType.ORDER, order=each) for number, each in enumerate(orders, 7)),
    )
    return FleetView(NOW, "default", tuple(panes.values()), credentials, events, orders, gone)


RECOVERING = recovering_view()


def picture(rows, height=30, width=120):
    lines = [(Span(row, CellStyle()),) if isinstance(row, str) else row for row in rows]
    return StyledScreen(width, (*lines, *[()] * (height - len(lines))))


def screen_of(pane):
    prompt = f"❯ {pane.turn.prompt}" if pane.turn else ""
    talk = [
        prompt,
        "",
        "● I'll look at the client first.",
        "",
        (Span("● ", CellStyle(2)), Span("Read(src/upload.py)", CellStyle())),
    ]
    last = ["  Would you like to run `rm -rf build`?", "  › 1. Yes (y)", "    2. No (esc)"]
    if pane.state is not State.NEEDS_INPUT:
        last = ["  ⎿  Read 212 lines", (Span(f"  ⎿  {pane.reason}", CellStyle(1 if pane.needs_operator else None)),)]
    rule = (Span("─" * 120, CellStyle(244)),)
    return picture([*talk, *last, *[""] * (22 - len(last)), rule, "❯", rule])


def conversation_of(pane):
    turn = pane.turn
    if not turn:
        return Conversation(note="No transcript is bound, and the screen shows no turn.")
    messages = [
        Message(MessageKind.PROMPT, turn.prompt, turn.started_at),
        Message(MessageKind.INTERIM, "I'll look at the client first.", turn.started_at + 5),
        Message(
            MessageKind.TOOL, "src/upload.py", label="Read", detail="import time\n" * 212, outcome=Outcome.COMPLETED
        ),
        *(
            Message(MessageKind.SUBAGENT, each.error, label=each.description, outcome=each.outcome)
            for each in turn.subagents
        ),
    ]
    if turn.answer:
        messages.append(Message(MessageKind.ANSWER, turn.answer, turn.settled_at))
    elif not turn.is_open:
        messages.append(Message(MessageKind.FAILURE, pane.reason, turn.settled_at, outcome=turn.outcome))
    return Conversation(tuple(messages))
