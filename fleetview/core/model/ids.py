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
    server: str | None = None  # as in `SourceId`
    is_worker: bool = False  # `name` is a worker's id, even if a pane is called the same


class SourceId(Struct, frozen=True):
    """One tmux server of one host.

    Each numbers its panes from %0, and each host its turns from t1. So in a fleet of several sources, an id that is
    from elsewhere is qualified, as in "build/t42" or "local/%3@work". That is also what a user types for it.
    """

    host: str = LOCAL_HOST
    server: str | None = None  # its name as for -L, or its path as for -S. None for the one that commands use there

    def __str__(self) -> str:
        return self.host + self._suffix

    def qualified(self, name: str) -> str:
        return name if self == HERE else f"{self.host}/{name}{self._suffix}"

    def bare(self, qualified: str) -> str:
        """The name that its own source knows it by."""
        return qualified if self == HERE else qualified.removeprefix(f"{self.host}/").removesuffix(self._suffix)

    def ref(self, qualified: str, is_worker: bool = False) -> Ref:
        return Ref(self.bare(qualified), self.host, self.server, is_worker)

    @property
    def _suffix(self) -> str:
        return "" if self.server is None else f"@{self.server}"


HERE = SourceId()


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
