"""The stored format: the shape of every JSON value in the ledger. `migrations/` has the tables.

These classes are the format's own. The engine's classes may change freely, and `codec` converts between the two by the
names of their fields. `tests/ledger/test_format.py` pins every name and default here, and fails if the two sides drift
apart. A new field needs a default. To rename, remove or reinterpret a field, or to change a default, takes a migration.

A value that equals its default is left out. In a turn, and in a pane inside an event, a field of the type `Text` is
stored as its number in the table `texts`.
"""

from typing import Any

from msgspec import Struct

Text = str


class Stored(Struct, frozen=True, omit_defaults=True):
    """The base of every stored shape."""


class StoredProcess(Stored, frozen=True):
    """A `ProcessId`."""

    pid: int
    started_at: float
    start_token: str | None = None


# Turns


class StoredFault(Stored, frozen=True):
    """A `Fault`."""

    cause: str
    text: Text
    reset_at: float | None = None
    model: str | None = None


class StoredStop(Stored, frozen=True):
    """A `Stop`."""

    at: float | None
    ending: str
    final: bool = True
    fault: StoredFault | None = None


class StoredFileChange(Stored, frozen=True):
    """A `FileChange`, without its hunks."""

    path: str
    status: str
    added: int | None = None
    removed: int | None = None
    former_path: str | None = None


class StoredAskedEdits(Stored, frozen=True):
    """An `AskedEdits`."""

    id: str
    edits: tuple[StoredFileChange, ...]


class StoredProgress(Stored, frozen=True):
    """A `TurnProgress`."""

    all_text: str = ""
    message: str = ""
    message_id: str = ""
    is_answer: bool = False
    tool: str = ""
    tool_id: str = ""
    step_id: str = ""
    step_tokens: int = 0
    last_step_called_tool: bool = False
    from_screen: bool = False
    nudged: bool = False
    stop: StoredStop | None = None
    recorded_at: float | None = None
    asked: tuple[StoredAskedEdits, ...] = ()
    files: tuple[StoredFileChange, ...] = ()


class StoredForcedBy(Stored, frozen=True):
    """A `ForcedBy`."""

    by: str
    reason: str


class StoredSubagent(Stored, frozen=True):
    """A `Subagent`."""

    id: str
    description: str = ""
    model: str | None = None
    outcome: str = "open"
    answer: Text | None = None
    partial: Text | None = None
    error: Text | None = None
    diagnostics: tuple[str, ...] = ()
    transcript: str | None = None
    awaited: bool = False


class StoredTurn(Stored, frozen=True):
    """A `Turn`. In the table `turns`, the fields in `TURN_COLUMNS` are columns and the rest is `details`."""

    id: str
    pane: str
    name: str
    agent: str
    started_at: float
    prompt: Text = ""
    key: str | None = None
    credential: str | None = None
    model: str | None = None
    provider: str | None = None
    cwd: str = ""
    session_id: str | None = None
    transcript: str | None = None
    phase: str = "running"
    outcome: str = "open"
    answer: Text | None = None
    late_answer: Text | None = None
    partial: Text | None = None
    error: Text | None = None
    fault: StoredFault | None = None
    source: str = "transcript"
    forced_by: StoredForcedBy | None = None
    steps: int = 0
    max_steps: int | None = None
    sent: bool = False
    steers: int = 0
    tokens: int = 0
    settled_at: float | None = None
    diagnostics: tuple[str, ...] = ()
    subagents: tuple[StoredSubagent, ...] = ()
    progress: StoredProgress = StoredProgress()
    clock_offset: float = 0.0
    worker: str | None = None  # in the table `turns`, these two are columns of numbers
    continues: str | None = None


TURN_TEXTS = ("prompt", "answer", "late_answer", "partial", "error")
SUBAGENT_TEXTS = ("answer", "partial", "error")
TURN_COLUMNS = (
    *("pane", "name", "agent", "key", "credential", "model", "cwd", "outcome", "started_at", "settled_at", "tokens"),
    *TURN_TEXTS,
)


# Panes


class StoredTurnSummary(Stored, frozen=True):
    """A `TurnSummary`."""

    id: str
    outcome: str
    started_at: float
    settled_at: float | None


class StoredEvidence(Stored, frozen=True):
    """An `Evidence`."""

    witness: str
    says: str
    agrees: bool | None = None
    decided: bool = False
    rule: str | None = None
    row: int | None = None


class StoredDialog(Stored, frozen=True):
    """A `Dialog`."""

    id: str
    question: str
    choices: tuple[str, ...] = ()


class StoredPane(Stored, frozen=True):
    """A `Pane`, without its turn and without what is added to it when it is read."""

    id: str
    name: str
    target: str
    agent: str
    state: str
    reason: Text = ""
    since: float = 0.0
    credential: str | None = None
    model: str | None = None
    cwd: str = ""
    branch: str | None = None
    tmux_session: str = ""
    width: int = 0
    height: int = 0
    session_id: str | None = None
    transcript: str | None = None
    resumes_at: float | None = None
    open_turn: str | None = None
    recent: tuple[StoredTurnSummary, ...] = ()
    evidence: tuple[StoredEvidence, ...] = ()
    diagnostics: tuple[str, ...] = ()
    needs_operator: bool = False
    unread: bool = False
    answers_differ: bool = False
    occasion: str = ""
    why_unbound: str = ""
    background: str = ""
    queued: tuple[Text, ...] = ()
    is_undone: bool = False
    is_screen_unknown: bool = False
    unknown_rows: int = 0
    worker: str | None = None
    dialog: StoredDialog | None = None


class StoredFailureScreen(Stored, frozen=True):
    """A `FailureScreen`."""

    at: float
    pane: StoredPane
    rows: tuple[str, ...] = ()
    title: str = ""


# Credentials


class StoredQuarantine(Stored, frozen=True):
    """A `Quarantine`."""

    by: str
    reason: str
    since: float
    until: float | None = None
    until_is_guess: bool = False
    model: str | None = None
    host: str | None = None
    fact: str | None = None


class StoredMeter(Stored, frozen=True):
    """A `Meter`."""

    window: str
    used_percent: float
    resets_at: float | None = None
    as_of: float = 0.0
    model: str | None = None


class StoredCredentialState(Stored, frozen=True):
    """A `CredentialState`."""

    name: str
    agent: str | None = None
    account_keys: tuple[str, ...] = ()
    folder: str | None = None
    identity: str | None = None
    quarantines: tuple[StoredQuarantine, ...] = ()
    suspect: str | None = None
    suspect_since: float = 0.0
    released_at: float = 0.0
    last_success: dict[str, float] = {}
    tokens: int = 0
    meters: tuple[StoredMeter, ...] = ()
    launched: tuple[StoredProcess, ...] = ()
    folder_as_named: str | None = None
    account: str | None = None
    release_learnt_at: float = 0.0
    is_only_named: bool = False
    account_since: float = 0.0


class StoredCredential(Stored, frozen=True):
    """A `Credential`, as an event shows it."""

    name: str
    agent: str | None = None
    quarantines: tuple[StoredQuarantine, ...] = ()
    suspect: str | None = None
    panes: tuple[str, ...] = ()
    tokens: int = 0
    meters: tuple[StoredMeter, ...] = ()
    account: str | None = None


class StoredCarryClaim(Stored, frozen=True):
    """A `CarryClaim`. The property `handovers` holds one for each transcript's path."""

    credential: str
    process: StoredProcess


# What hosts share


class StoredReset(Stored, frozen=True):
    """A `Reset`."""

    at: float
    model: str | None = None


class StoredFact(Stored, frozen=True):
    """A `Fact`."""

    id: str
    account: str
    kind: str
    host: str = ""
    by: str = ""
    cause: str = ""
    model: str | None = None
    until: float | None = None
    until_is_guess: bool = False
    ends: tuple[str, ...] = ()
    resets: tuple[StoredReset, ...] = ()
    follows: tuple[str, ...] = ()
    keep_until: float | None = None
    meter: StoredMeter | None = None


class StoredAccountLoad(Stored, frozen=True):
    """An `AccountLoad`. The table `loads` holds a list of them for each host."""

    account: str
    agents: int = 0
    busy: int = 0


# Workers and orders


class StoredLaunch(Stored, frozen=True):
    """A `Launch`."""

    program: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    folder: str = ""
    variables: dict[str, str] = {}
    other_variables: tuple[str, ...] = ()
    shell: StoredProcess | None = None
    gaps: tuple[str, ...] = ()


class StoredPlace(Stored, frozen=True):
    """A `Place`."""

    server: str = ""
    pane: str = ""
    session: str = ""
    window: str = ""
    width: int = 0
    height: int = 0
    credential_option: str = ""


class StoredArrival(Stored, frozen=True):
    """An `Arrival`."""

    at: float
    launch: StoredLaunch | None = None
    argv: tuple[str, ...] = ()
    pane: str | None = None
    ticket: str = ""
    process: StoredProcess | None = None
    continues: str | None = None


class StoredStartPoint(Stored, frozen=True):
    """A `StartPoint`."""

    at: float
    checkout: str | None = None
    commit: str | None = None
    is_guess: bool = False


class StoredWorker(Stored, frozen=True):
    """A `Worker`. In the table `workers`, its id and the fields in `WORKER_COLUMNS` are columns."""

    name: str
    agent: str
    id: str = ""
    state: str = "running"
    pane: str | None = None
    target: str = ""
    cwd: str = ""
    credential: str | None = None
    model: str | None = None
    session_id: str | None = None
    transcript: str | None = None
    ended_at: float | None = None
    run: int | None = None
    process: StoredProcess | None = None
    launch: StoredLaunch = StoredLaunch()
    place: StoredPlace = StoredPlace()
    start: StoredStartPoint | None = None
    boot: str = ""
    latest_turn: str | None = None
    unfinished: bool = False
    is_resumed: bool = False
    has_returned: bool = False
    is_headless: bool = False
    is_paneless: bool = False
    is_declared: bool = False
    is_exempt: bool = False
    exit_status: str | None = None
    last_alive_at: float | None = None
    shell_screen: int | None = None
    went_with_server: bool = False
    was_left_dead: bool = False
    arrival: StoredArrival | None = None
    given_argv: tuple[str, ...] = ()
    takes_up: str | None = None
    is_restarting: bool = False
    is_closed_by_order: bool = False
    is_acknowledged: bool = False
    released_turn: str | None = None
    dismissed_turn: str | None = None
    unmovable_session: str | None = None
    needs_operator: bool = False  # only in an event


WORKER_COLUMNS = (
    *("name", "agent", "state", "pane", "target", "cwd", "credential", "model", "session_id", "transcript"),
    "ended_at",
)


class StoredCarrier(Stored, frozen=True):
    """A `Carrier`."""

    token: str
    process: StoredProcess | None = None


class StoredOrder(Stored, frozen=True):
    """An `Order`. In the table `orders`, the fields up to `key` are columns, but for `name`, `reason` and `error`."""

    kind: str
    worker: str
    by: str
    given_at: float
    id: str = ""
    name: str = ""
    state: str = "waiting"
    reason: str = ""
    text: str | None = None
    due_at: float | None = None
    attempt: int = 0
    turn: str | None = None
    error: str | None = None
    key: str | None = None
    position: int = 0
    max_steps: int | None = None
    allow_command: bool = False
    leave_copy_mode: bool = False
    held_since: float | None = None
    continues: str | None = None
    credential: str | None = None
    moved_from: str | None = None
    guesses: int = 0
    guessing_since: float | None = None
    follows_restart: bool = False
    is_restore: bool = False
    is_forced: bool = False
    notes: tuple[str, ...] = ()
    is_halted: bool = False
    session_id: str | None = None
    waits_for: str = ""
    needs_operator: bool = False
    carrier: StoredCarrier | None = None
    stage: str = ""
    stage_at: float = 0.0
    started_at: float | None = None
    ended_at: float | None = None
    process: StoredProcess | None = None
    pane_option: str | None = None


# Events


class StoredEvent(Stored, frozen=True):
    """An `Event`, without its columns and its turn. Its pane has no evidence and no recent turns."""

    pane: StoredPane | None = None
    credential: StoredCredential | None = None
    by: str | None = None
    reason: str | None = None
    historic: bool = False
    order: StoredOrder | None = None
    worker: StoredWorker | None = None


# What one watcher leaves for the next


class StoredLease(Stored, frozen=True):
    """A `Lease`."""

    holder: str | None = None
    last_holder: str | None = None
    process: StoredProcess | None = None
    renewed: float = 0.0
    passed: float | None = None
    passed_at: float = 0.0
    no_server: bool = False
    trouble: str | None = None
    watches_on: bool = False
    duty: int = 0


class StoredRun(Stored, frozen=True):
    """A `Run`."""

    server: str
    pane: str
    pane_pid: str
    agent: str
    first_seen: float
    process: StoredProcess | None = None
    record_since: float | None = None
    declared: bool = False
    recognised: bool = False
    may_be_wrapper: bool = False
    headless: bool = False
    left_pane: bool = False
    died_at: float | None = None
    exit_status: str | None = None
    zone: str | None = None
    cwd: str = ""


class StoredTranscriptRef(Stored, frozen=True):
    """A `TranscriptRef`."""

    path: str
    session_id: str | None = None
    evidence: str = ""


class StoredParseStats(Stored, frozen=True):
    """A `ParseStats`."""

    records: int = 0
    unknown: int = 0
    unreadable: int = 0
    unreadable_in_a_row: int = 0


class StoredPosition(Stored, frozen=True):
    """A `TranscriptPosition`. What is inside `cursor` belongs to its agent's reader, which keeps it readable."""

    ref: StoredTranscriptRef | None = None
    is_bound: bool = False
    why_unbound: str = ""
    cursor: dict[str, Any] | None = None
    stats: StoredParseStats = StoredParseStats()
    daemon: StoredProcess | None = None
    is_resumed: bool = False
    usage_cursor: dict[str, Any] | None = None
    is_usage_due: bool = False


class StoredGap(Stored, frozen=True):
    """A `Gap`."""

    id: str
    at: float | None = None
    truncated: bool = False


class StoredPointers(Stored, frozen=True):
    """A `TurnPointers`."""

    current: str | None = None
    latest: str | None = None
    predates_process: bool = False
    gap: StoredGap | None = None


class StoredScreenError(Stored, frozen=True):
    """A `ScreenError`."""

    fault: StoredFault
    since: float
    confirmed_at: float
    stale_reason: str = ""


class StoredHistory(Stored, frozen=True):
    """A `ScreenHistory`."""

    has_looked: bool = False
    size: tuple[int, int] = (0, 0)
    checksum: int = 0
    progress_at: float = 0.0
    moved_at: float | None = None
    idle_since: float | None = None
    prompt: str = ""
    prompt_count: int = 0
    failed_prompts: tuple[int, ...] = ()
    work_has_turn: bool = False
    error: StoredScreenError | None = None
    dialog_call: str = ""
    dialog_question: str = ""
    dialogs_replaced: int = 0
    dialog_since: float | None = None
    dialog_choices: tuple[str, ...] = ()
    dialog_size: tuple[int, int] = (0, 0)
    dialog_checksum: int = 0
    dialog_turn: str = ""
    last_size: tuple[int, int] = (0, 0)
    dialog_resized_at: float | None = None
    earlier_dialog_call: str = ""


class StoredInvocation(Stored, frozen=True):
    """An `Invocation`."""

    socket: str
    arguments: tuple[str, ...] = ()
    prompt: str = ""
    variables: dict[str, str] = {}
    has_key: bool = False
    provider: str | None = None
    is_under_tmux: bool = False
    is_claimed: bool = False


class StoredCheckpoint(Stored, frozen=True):
    """A `Checkpoint`."""

    run: StoredRun
    position: StoredPosition = StoredPosition()
    pointers: StoredPointers = StoredPointers()
    history: StoredHistory = StoredHistory()
    model: str | None = None
    provider: str | None = None
    credentials: dict[str, str] = {}
    prompted_at: float | None = None
    kept_account: str = ""
    invocation: StoredInvocation | None = None
