"""What a transcript says, in the same terms for every agent.

A decoder only translates. Which turn a record belongs to, and what it does to that turn, is decided in `turns`.
`at` is None where a transcript keeps no times.
"""

from enum import StrEnum

from msgspec import Struct

from fleetview.core.model.changes import FileChange
from fleetview.core.model.values import Fault, Meter, Subagent


class Prompt(Struct, frozen=True):
    """Opens a turn. `id` and `at` must survive a fork or a copy, because together they are the turn's key."""

    id: str
    at: float | None
    text: str
    steering: bool = False  # typed into a running turn, which it joins


class AutoResume(Struct, frozen=True):
    """The CLI set the model going by itself: a subagent or a background job has ended, or a limit has reset.

    The reply belongs to the turn that awaits `subagent`. If there is none, it is a new turn.
    """

    id: str
    at: float | None
    text: str
    subagent: str | None = None
    absorbed: bool = False  # handed to a turn that was running anyway, so no separate reply will come


class Step(Struct, frozen=True):
    """One model response. It may be repeated under the same id, and the last copy counts."""

    id: str
    at: float | None
    model: str | None = None
    tokens: int = 0  # fresh input and output; cache reads are left out
    provider: str | None = None  # for the CLIs whose credential is the provider's


class Text(Struct, frozen=True):
    """The model's words. Blocks that share an id are one message; a tool call after them makes them interim."""

    id: str
    at: float | None
    text: str
    interim: bool = False  # already known not to be the answer


class ToolCall(Struct, frozen=True):
    """The model asked for a tool to be run."""

    id: str
    at: float | None
    name: str
    summary: str  # the command, path or query, on one line
    edits: tuple[FileChange, ...] = ()  # what it will have written if it succeeds, by its arguments


class Written(Struct, frozen=True):
    """What the CLI recorded of a call's edits, which takes the place of what was asked for. It precedes the result.

    Its paths, like those of a call, are absolute or start from the agent's folder.
    """

    id: str  # the call's, or its own where the call is not among the records
    at: float | None
    edits: tuple[FileChange, ...]


class ToolResult(Struct, frozen=True):
    """What a tool gave back."""

    id: str  # the call's
    at: float | None
    text: str
    failed: bool = False


class Ending(StrEnum):
    """How the model stopped."""

    FINISHED = "finished"  # with the last message as the answer, or with none: an empty result
    FAILED = "failed"
    CUT_OFF = "cut_off"
    INTERRUPTED = "interrupted"


class Stop(Struct, frozen=True):
    """The model stopped.

    A final stop is the CLI's own record that the turn is over. Any other may yet be followed by a retry or a tool
    call, and counts only once the pane is at rest, its process is gone, or the next turn opens.
    """

    at: float | None
    ending: Ending
    final: bool = True
    fault: Fault | None = None


class SubagentUpdate(Struct, frozen=True):
    """News of a subagent: its start, its progress or its end. Empty fields leave what is known as it is."""

    at: float | None
    subagent: Subagent


class Meters(Struct, frozen=True):
    """How much of its allowance the credential has used, as the CLI recorded it."""

    at: float | None
    meters: tuple[Meter, ...]


class Note(Struct, frozen=True):
    """Shown in the conversation and part of no turn: a compaction, a slash command, a shell escape."""

    at: float | None
    text: str
    model: str | None = None  # the one that the operator has chosen with it


class Gap(Struct, frozen=True):
    """Rows were lost here, and one of them may have opened a turn. What follows may be another turn's."""

    id: str  # the same whenever this place is read again, because it may become a turn's key
    at: float | None = None
    truncated: bool = False  # the same file was emptied in place, which the running turn may well have outlived


Record = (
    Gap | Prompt | AutoResume | Step | Text | ToolCall | Written | ToolResult | Stop | SubagentUpdate | Meters | Note
)
