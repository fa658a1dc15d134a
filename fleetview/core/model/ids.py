"""How things are told apart."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class ProcessId:
    """A process, told apart from a later one with the same pid."""

    pid: int
    started_at: float
    # Its start in terms that no step of the clock moves, where the kernel gives one.
    start_token: str | None = field(default=None, compare=False)
