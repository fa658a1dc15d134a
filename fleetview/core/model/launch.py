"""How an agent was started, and where. It is what a restart needs, and holds no secret."""

from collections.abc import Mapping

from msgspec import Struct, field

from fleetview.core.model.ids import ProcessId


class Launch(Struct, frozen=True):
    """The command and the environment of an agent, as far as they may be stored."""

    program: tuple[str, ...] = ()  # the words that start the CLI, with a wrapper such as a sandbox in front
    options: tuple[str, ...] = ()  # without a prompt, and without those that chose a conversation
    folder: str = ""  # the working folder at its start
    variables: Mapping[str, str] = field(default_factory=dict)  # those that its adapter lists as safe
    other_variables: tuple[str, ...] = ()  # the names of the rest
    shell: ProcessId | None = None  # the interactive shell that it was started from
    gaps: tuple[str, ...] = ()  # what is not known of it, in words, such as "the option --foo"

    @property
    def is_whole(self) -> bool:
        """Whether a restart would lose nothing that could have restricted the agent."""
        return bool(self.program) and not self.gaps


class Place(Struct, frozen=True):
    """Where a worker was in tmux, so that it can be put there again."""

    server: str = ""  # tells its tmux server from a later one on the same socket
    pane: str = ""
    session: str = ""
    window: str = ""
    width: int = 0
    height: int = 0
    credential_option: str = ""  # the value of `@fleetview-credential`


class Arrival(Struct, frozen=True):
    """An agent that fleetview has started for a worker, and that the watcher has yet to find."""

    at: float
    launch: Launch | None = None  # it stands in for what the new process does not tell
    argv: tuple[str, ...] = ()  # for a CLI that overwrites its own
    pane: str | None = None  # None for a new pane, which is known by `ticket`
    ticket: str = ""  # the path that the launcher was given
    process: ProcessId | None = None  # where the process that was ordered to resume it becomes the agent
    continues: str | None = None  # the turn that the agent's first turn takes up, if no order says so
