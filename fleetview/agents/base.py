"""What the engine asks of an agent CLI. The defaults describe one that has nothing but a screen."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any, ClassVar

from msgspec import Struct, field

from fleetview.core.model.enums import Activity
from fleetview.core.model.ids import ProcessId, TranscriptRef
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.records import Record, Stop, SubagentUpdate
from fleetview.core.model.usage import Response
from fleetview.core.model.values import Meter, Subagent
from fleetview.host.processes import Process

_BARE_COMMAND = re.compile(r"/[\w:-]+")

Cursor = dict[str, Any]
"""Where reading stopped, and whatever else the decoder must remember. It is stored as JSON, so keep it small."""

Fingerprint = Callable[[str], str]
"""Turns a secret into a short salted digest, which is the only form in which one may leave an agent's package."""


class Mode(StrEnum):
    """How a CLI was started."""

    INTERACTIVE = "interactive"
    HEADLESS = "headless"  # runs one prompt and exits; it reads no keys


class BindRequest(Struct, frozen=True):
    """An agent's process in its pane, with what is known of it so far."""

    pane: str
    process: Process
    title: str
    rows: tuple[str, ...]
    parsed: ParsedScreen
    binding: TranscriptRef | None
    prompted_at: float | None = None  # when the watcher last saw this pane start work or show a new prompt


class BindResult(Struct, frozen=True):
    """What an agent's own files and descriptors say about its process."""

    binding: TranscriptRef | None = None
    why_unbound: str = ""
    runner: ProcessId | None = None  # the process that runs the turns, where that is not the pane's
    activity: Activity = Activity.UNKNOWN  # from the CLI's own status file
    replays: bool = False  # started to resume a conversation, so its first screen is history
    cwd: str = ""  # the folder that the conversation works in, where that may not be its process's
    runner_pays: bool = False  # the credential is that of `runner`, whatever the pane's process has
    is_out_of_view: bool = False  # the pane shows something else just now, so its screen says nothing of the turn


class Candidate(Struct, frozen=True):
    """A conversation on disk that a process may have had."""

    ref: TranscriptRef
    created_at: float | None = None
    mode: Mode | None = None  # how the process that began it was started, where that is recorded
    is_named: bool = False  # by the process's command line


class Account(Struct, frozen=True):
    """The credential that an agent pays with: a stored login or a key."""

    key: str  # the same for every pane that uses it: "claude:folder:/home/x/.claude-a", "claude:key:3fa91c20"
    label: str  # its name unless the settings give one: "claude-a", "claude-key-3fa9"
    folder: str | None = None
    fingerprint: str | None = None
    provider: str | None = None
    identity: str | None = None  # the CLI's non-secret account id
    former_key: str | None = None  # under which an earlier release stored it
    folder_as_named: str | None = None  # see `CredentialState`
    # A quick digest of who pays, alike on every host. It is never stored: the account's id is a slow hash of it.
    holder: str | None = None
    meters: tuple[Meter, ...] = ()  # what the CLI has cached beside its login


class Batch(Struct, frozen=True):
    """The records that one read found."""

    records: tuple[Record, ...]
    cursor: Cursor
    more: bool = False  # the budget ran out before the end
    unknown: int = 0  # rows of a kind that the decoder has never heard of
    unreadable: int = 0  # rows that are torn, too large, or not in the shape that their kind promises
    understood: int = 0  # all other rows


class Page(Struct, frozen=True):
    """A stretch of conversation that begins with a turn."""

    records: tuple[Record, ...]
    earlier: Cursor | None  # for the page before it; None at the beginning
    later: Cursor  # for `read`, to follow on from its end


class Reach(Struct, frozen=True):
    """How much of a conversation one count of its tokens takes in."""

    since: float | None = None  # with no cursor, the turns before this time may be left out
    read_to: Cursor | None = None  # a cursor of `read`; what follows it may be of a turn that is not recorded yet
    until: float | None = None  # where `read` has more to give, the time of its last record
    budget: int | None = None  # about so many bytes


class Count(Struct, frozen=True):
    """The responses that one count found, in a conversation and in its subagents."""

    responses: tuple[Response, ...]
    cursor: Cursor
    more: bool = False  # the budget ran out before the end
    has_history: bool = False  # something before `Reach.since` was left out


class Options(Struct, frozen=True):
    """A CLI's flags, by the values that they take. All but those that are left go with an agent that is restarted."""

    switches: frozenset[str] = frozenset()
    valued: frozenset[str] = frozenset()
    optional: frozenset[str] = frozenset()  # each takes the next word, unless that is a flag
    lists: frozenset[str] = frozenset()  # each takes the words up to the next flag
    # These give a prompt, choose the conversation or its folder, or serve a headless run.
    left: frozenset[str] = frozenset()
    left_valued: frozenset[str] = frozenset()  # the value may begin with a dash
    secret: frozenset[str] = frozenset()  # each takes a key, whatever that looks like
    is_yargs: bool = False  # that parser lets `true` or `false` follow a switch, and a list go on after `=`

    @classmethod
    def named(cls, is_yargs: bool = False, **kinds: str) -> "Options":
        """Build from a string of flags, separated by white space, for each kind."""
        return cls(**{kind: frozenset(flags.split()) for kind, flags in kinds.items()}, is_yargs=is_yargs)

    @property
    def known(self) -> frozenset[str]:
        return self.switches | self.valued | self.optional | self.lists | self.left | self.left_valued | self.secret


class Move(Struct, frozen=True):
    """The files to copy, so that a conversation can be resumed under another config folder."""

    files: Sequence[Path]  # the main transcript first
    source: Path  # the folder that holds them
    target: Path  # the folder that takes its place
    arguments: tuple[str, ...]  # that resume the copy

    def place_of(self, file: Path) -> Path:
        """Where the copy of a file belongs."""
        return self.target / file.relative_to(self.source)


class CliSpec(Struct, frozen=True):
    """How a CLI is started and typed into. Keys are written as the bytes that a terminal sends for them."""

    program: str = ""
    folder_variable: str | None = None  # names the config folder that holds a login
    default_folder: str = ""  # that folder, from the home folder, where the variable is not set
    key_variables: tuple[str, ...] = ()  # any of these may hold a key; the first is the one that `run` sets
    # Where the provider decides which variable is read: the one for `run` to set, given the environment.
    choose_key_variable: Callable[[Mapping[str, str]], str] | None = None
    interrupt: tuple[str, ...] = ()  # pressed in order, with a pause between them
    submit_pause: float = 0.0  # seconds between a paste and the Enter that submits it
    suffix: str = ""  # added to a prompt, so that its last word cannot open a picker
    picks_commands: bool = False  # its own commands run only from the picker that their bare name opens
    command_prefixes: tuple[str, ...] = ()  # a prompt that starts so would run as a command
    steerable: bool = False  # a prompt sent into a running turn joins it
    options: Options = field(default_factory=Options)
    # Both are patterns, separated by white space.
    safe_variables: str = ""  # their values may be stored for a restart
    private_variables: str = ""  # a restart needs these too, but they may hold a secret
    keeps_credential: bool = False  # a running agent does not follow a change of credential in its settings
    prefers_login: bool = False  # no variable outranks the login in its folder

    def as_pasted(self, prompt: str) -> str:
        if self.picks_commands and _BARE_COMMAND.fullmatch(prompt.strip()):
            return prompt.strip()
        return prompt + self.suffix


class TranscriptError(Exception):
    """A transcript cannot be read just now. The message says why, and concerns its pane alone."""


class AccountInDoubtError(Exception):
    """It cannot be told what an agent pays with, so none of its limits may quarantine. The message says why."""


class Agent:
    """One agent CLI. An instance may cache, and is used by one thread.

    Any method that looks at a file or a process may raise `NoNewsError`, which says nothing about the agent.
    """

    name: ClassVar[str]
    spec: ClassVar[CliSpec] = CliSpec()

    def recognise(self, name: str, argv: Sequence[str], executable: str) -> Mode | None:
        """Whether a program is this CLI running a conversation, rather than a helper, a server or a login."""
        return None

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        """Find a pane's transcript, on evidence that excludes `others`, the other panes of this CLI.

        It is called often, so it must be cheap.
        """
        return BindResult()

    def candidates(self, process: Process, since: float) -> list[Candidate]:
        """The conversations in a process's folders that were written to since a time. The process may have ended."""
        return []

    def account(self, process: Process, provider: str | None, fingerprint: Fingerprint) -> Account | None:
        """The credential in use, by the CLI's own order of precedence. It may raise `AccountInDoubtError`."""
        return None

    def arguments_for_key(self, planned: Process, variable: str) -> tuple[str, ...]:
        """A planned agent's arguments, with whatever it takes to make it use the key in a variable."""
        return planned.argv[1:]

    def without_key_arguments(self, words: Sequence[str]) -> tuple[str, ...]:
        """An agent's options, less those for a key, which must not follow it to another credential."""
        return tuple(words)

    def successor(self, binding: TranscriptRef) -> BindResult | None:
        """Where a conversation goes on, if its agent handed it to another process before it exited."""
        return None

    def owns(self, path: str) -> bool:
        """Whether a saved file is a transcript of this CLI."""
        return False

    def bind_file(self, path: str) -> TranscriptRef:
        """The conversation in a file that a user named."""
        return TranscriptRef(path, evidence="named by the user")

    def change_token(self, binding: TranscriptRef) -> Hashable:
        """A cheap value that differs whenever `read` may have something new."""
        return None

    def read(self, binding: TranscriptRef, cursor: Cursor | None, budget: int) -> Batch:
        """The records after `cursor`, from about `budget` bytes. With no cursor, start at the last turn."""
        raise TranscriptError(f"{self.name} has no transcript format")

    def count(self, binding: TranscriptRef, cursor: Cursor | None, reach: Reach) -> Count:
        """The responses after a cursor of an earlier count. Some may come again. A file that is gone has none."""
        return Count((), {})

    def beginning(self, binding: TranscriptRef) -> Cursor:
        """The cursor from which `read` gives the whole conversation."""
        return {}

    def page(self, binding: TranscriptRef, before: Cursor | None) -> Page:
        """A few turns for the formatted view: the last ones, or those before an earlier page."""
        raise TranscriptError(f"{self.name} has no transcript format")

    def excerpt(self, binding: TranscriptRef) -> tuple[str, str] | None:
        """The last turn in the CLI's own format, for a bug report: a file's suffix, and its text."""
        return None

    def follow_up(self, binding: TranscriptRef, running: Sequence[Subagent]) -> Iterable[SubagentUpdate]:
        """What the running subagents' own records say of each: its end, or when it last made progress."""
        return ()

    def subagent_transcript(self, binding: TranscriptRef, subagent: Subagent) -> TranscriptRef | None:
        """Where a subagent has its own records, in the format of its parent's."""
        return TranscriptRef(subagent.transcript) if subagent.transcript else None

    def unrecorded_failure(self, process: Process, binding: TranscriptRef) -> Stop | None:
        """How an ended process's last turn failed, where the CLI leaves that somewhere other than its transcript."""
        return None

    def launch_gaps(self, process: Process) -> list[str]:
        """What a restart could not keep, although the process's options and variables are known. In words."""
        return []

    def config_folder(self, process: Process) -> Path | None:
        """The folder that `spec.folder_variable` stands for."""
        named = process.environment.get(self.spec.folder_variable or "")
        if named and not named.startswith("~"):
            return Path(process.cwd, named)
        within_home = named.removeprefix("~").lstrip("/") if named else self.spec.default_folder
        return process.home / within_home if process.home else None

    def conversation_folder(self, planned: Process) -> Path | None:
        """The folder to give `move`, so that a planned agent finds the conversation."""
        return self.config_folder(planned)

    def can_resume(self, binding: TranscriptRef) -> bool:
        """Whether the CLI has saved enough of a conversation to take it up again."""
        return False

    def options_as_recorded(self, binding: TranscriptRef, options: tuple[str, ...], since: float) -> tuple[str, ...]:
        """The options of a process that started at `since`, changed to give its latest permission mode and model."""
        return options

    def options_as_shown(self, rows: Sequence[str], options: tuple[str, ...]) -> tuple[str, ...]:
        """The options of a living agent, changed to give the permission mode that its screen shows."""
        return options

    def arguments_to_resume(self, planned: Process, binding: TranscriptRef) -> tuple[str, ...]:
        """A planned agent's arguments, with whatever it takes to resume in its own folders without a question."""
        return planned.argv[1:]

    def permissions(self, process: Process) -> Mapping[str, object]:
        """The settings in its config folder that say what it may do, by name. They are only compared."""
        return {}

    def stop_detached(self, binding: TranscriptRef, ended: Process) -> None:
        """Stop a conversation in any process that outlives the pane's. Raises `TranscriptError` if that fails."""

    def move(self, binding: TranscriptRef, folder: Path) -> Move:
        """What it takes to resume a conversation, subagents included, under a config folder, which may be its own."""
        raise TranscriptError(f"a {self.name} conversation cannot be moved to another account")

    def check_copy(self, binding: TranscriptRef, move: Move) -> None:
        """Raises `TranscriptError` where `copy` would. Nothing is changed."""

    def copy(self, binding: TranscriptRef, move: Move) -> None:
        """Bring the target's copy up to date. It can be run again after a kill. Raises `TranscriptError`."""
