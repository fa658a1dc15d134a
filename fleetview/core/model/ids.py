"""How things are told apart. Two of these are dataclasses, because a struct compares all of its fields."""

import re
from dataclasses import dataclass, field

from msgspec import Struct

LOCAL_HOST = "local"

_NUMBERED_ID = re.compile(r"([two])(\d{1,18})")


@dataclass(frozen=True, slots=True)
class ProcessId:
    """A process, told apart from a later one with the same pid."""

    pid: int
    started_at: float
    # Its start in terms that no step of the clock moves, where the kernel gives one.
    start_token: str | None = field(default=None, compare=False)


class Ref(Struct, frozen=True):
    """Addresses a pane, a worker, a turn, an order or a credential, wherever it is."""

    name: str  # an id such as "%3" or "t42", or anything else that a user may type for it
    host: str = LOCAL_HOST
    server: str | None = None  # the path of a tmux socket; None for the server of the fleet that is asked
    is_worker: bool = False  # `name` is a worker's id, even if a pane is called the same


@dataclass(frozen=True, slots=True)
class TranscriptRef:
    """A conversation on disk. `session_id` picks it out where one file holds many."""

    path: str
    session_id: str | None = None
    evidence: str = field(default="", compare=False)  # why it is this pane's and no other's


class Machine(Struct, frozen=True):
    """A place in which process ids mean one thing: one kernel, from boot to shutdown, and one process namespace."""

    name: str  # the same after a reboot
    boot: str
    namespace: str

    def can_judge(self, other: "Machine") -> bool:
        """Whether a process of `other` that cannot be found from here has ended.

        A container shares its host's boot, and cannot see its host's processes. No process outlives a boot.
        """
        if self.boot != other.boot:
            return self.name == other.name
        return self.namespace == other.namespace


def turn_id(number: int) -> str:
    return f"t{number}"


def turn_number(text: str | None) -> int | None:
    """The number in a turn's id. None if the text is no such id."""
    return _number_after("t", text)


def worker_id(number: int) -> str:
    return f"w{number}"


def worker_number(text: str | None) -> int | None:
    return _number_after("w", text)


def order_id(number: int) -> str:
    return f"o{number}"


def order_number(text: str | None) -> int | None:
    return _number_after("o", text)


def _number_after(letter: str, text: str | None) -> int | None:
    found = _NUMBERED_ID.fullmatch(text or "")
    return int(found[2]) if found and found[1] == letter else None
