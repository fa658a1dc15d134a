"""The objects that scripts get, as JSON and from Python. Fields may be added; none is ever renamed or removed."""

from typing import NotRequired, TypedDict


class Subagent(TypedDict):
    """A run that a turn delegated, with an outcome of its own."""

    id: str
    description: str
    model: str | None
    outcome: str
    answer: str | None
    partial: str | None
    error: str | None
    diagnostics: list[str]


class Usage(TypedDict):
    """Tokens, of which no count includes another, and their list price in US dollars."""

    input: int
    output: int
    cache_read: int
    cache_write: int
    cache_write_1h: int
    cost: float | None


class UsageRow(Usage):
    """The usage of one credential, worker, model, folder or day."""

    key: str
    turns: int
    unpriced: list[str]


class Turn(TypedDict):
    """One prompt, and what came of it."""

    id: str
    pane: str
    name: str
    agent: str
    credential: str | None
    model: str | None
    session_id: str | None
    transcript: str | None
    prompt: str
    outcome: str
    answer: str | None
    late_answer: str | None
    partial: str | None
    error: str | None
    source: str
    forced: bool
    forced_by: str | None
    forced_reason: str | None
    steps: int
    tokens: int
    usage: Usage
    started_at: str
    settled_at: str | None
    diagnostics: list[str]
    subagents: list[Subagent]
    worker: str | None
    continues: str | None
    host: str
    ref: str


class Dialog(TypedDict):
    """A question that an agent has put on its screen."""

    id: str
    question: str
    choices: list[str]


class Answer(TypedDict):
    """The choice that was made in a dialog."""

    name: str
    dialog: Dialog
    choice: str


class Worker(TypedDict):
    """One job's agent, through every process, pane and account that it has had."""

    id: str
    name: str
    agent: str
    state: str
    pane: str | None
    cwd: str
    credential: str | None
    session_id: str | None
    unfinished: bool
    needs_operator: bool
    host: str
    ref: str


class Order(TypedDict):
    """Something that fleetview will do to a worker, or has done."""

    id: str | None  # None for one that a dry run would give
    kind: str
    worker: str
    name: str
    state: str
    by: str
    reason: str
    text: str | None
    due_at: str | None
    attempt: int
    turn: str | None
    error: str | None
    credential: str | None
    continues: str | None
    held: bool
    waits_for: str | None
    host: str
    ref: str | None


class Change(TypedDict):
    """One changed file. A count is None where the file is binary or too large, or its lines were not recorded."""

    path: str
    status: str
    added: int | None
    removed: int | None
    former_path: NotRequired[str]
    diff: NotRequired[str]


class Overlap(TypedDict):
    """A file that other working agents are changing too."""

    path: str
    others: list[str]


class Pane(TypedDict):
    """One agent in a tmux pane, and the verdict on it."""

    id: str
    name: str
    target: str
    agent: str
    state: str
    reason: str
    since: str
    needs_operator: bool
    credential: str | None
    model: str | None
    cwd: str
    branch: str | None
    session_id: str | None
    transcript: str | None
    resumes_at: str | None
    background: str | None
    queued: list[str]
    diagnostics: list[str]
    turn: Turn | None
    worker: str | None
    dialog: Dialog | None
    overlaps: list[Overlap]
    host: str
    ref: str


class Meter(TypedDict):
    """How much of one window of an account's allowance was used, when it was last read."""

    window: str
    model: str | None
    used_percent: float
    resets_at: str | None
    as_of: str | None
    runs_out_at: str | None


class Credential(TypedDict):
    """A login or a key. Of several quarantines, the widest is shown."""

    name: str
    agent: str | None
    quarantined: bool
    suspect: bool
    until: str | None
    until_is_guess: bool
    model: str | None
    by: str | None
    reason: str | None
    panes: list[str]
    tokens: int
    host: str
    ref: str
    account: str | None
    meters: list[Meter]


class Event(TypedDict):
    """Something that happened, with the one object that it concerns as that was at the time."""

    seq: int
    at: str
    type: str
    historic: bool
    host: str
    pane: NotRequired[Pane]
    turn: NotRequired[Turn]
    credential: NotRequired[Credential]
    order: NotRequired[Order]
    worker: NotRequired[Worker]
    by: NotRequired[str | None]
    reason: NotRequired[str | None]


class Source(TypedDict):
    """One tmux server of one host, or a host that cannot be reached."""

    host: str
    server: str | None
    state: str
    since: str
    error: str | None
    advice: str | None


class Host(TypedDict):
    """What a check of one host has found."""

    host: str
    state: str
    error: str | None
    advice: str | None
    release: str | None
    round_trip: float | None
    servers: list[str]
    agents: int
    need_operator: int
    read_only: bool
    warnings: list[str]


class Status(TypedDict):
    """Every pane and credential at one moment."""

    panes: list[Pane]
    credentials: list[Credential]
    sources: list[Source]


class Evidence(TypedDict):
    """What one witness says about a verdict."""

    witness: str
    says: str
    agrees: bool | None
    decided: bool
    rule: str | None
    row: int | None
    text: str | None


class NearMiss(TypedDict):
    """A rule whose words are on the screen, and that did not decide."""

    rule: str
    row: int | None
    text: str | None
    why: str


class Hit(Turn):
    """A turn that a search has found."""

    snippet: str


class FailedTurn(Turn):
    """A turn that did not complete, with the last turn that has taken its work up."""

    continued_by: str | None
    continued_outcome: str | None


class DigestCounts(TypedDict):
    """How many there are, however many a digest lists."""

    finished: int
    failed: int
    failed_then_finished: int
    recovery: int
    working: int


class Digest(TypedDict):
    """What has happened since some time, and what waits now."""

    since: str
    counts: DigestCounts
    finished: list[Turn]
    failed: list[FailedTurn]
    recovery: list[Order]
    waiting: list[Pane]
    lost: list[Worker]
    usage: Usage
    missing: list[str]


class Pruning(TypedDict):
    """What `prune` has removed from one host's ledger, or would."""

    host: str
    before: str
    turns: int
    events: int
    removed: bool
    bytes_before: int
    bytes_after: int | None


class Explanation(TypedDict):
    """A verdict with all that was weighed for it."""

    agent: str
    state: str
    reason: str
    outcome: str
    answer: str | None
    quarantine: bool
    reset_at: str | None
    evidence: list[Evidence]
    near_misses: list[NearMiss]
    diagnostics: list[str]
    turn: Turn | None
    screen: list[str] | None
    screen_at: str | None
