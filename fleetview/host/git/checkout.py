"""What can be read from a checkout's own files, with no git."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fleetview.core.model.changes import StartPoint
from fleetview.core.model.errors import NoNewsError
from fleetview.host.environment import find_checkout
from fleetview.host.tail import head_of, open_tail

_COMMIT = r"[0-9a-f]{40}(?:[0-9a-f]{24})?"
_REFLOG_ENTRY = rf"({_COMMIT}) ({_COMMIT}) [^\t]*> (\d{{1,12}}) [-+]\d+(?:\t(.*))?"
_LONGEST_LINE = 4096
_LARGEST_LIST = 1 << 20  # bytes that are read of the reflog, or of the packed refs
_WATCHED_FROM_START = 5.0  # seconds, in which no agent has made a commit


class Checkout(NamedTuple):
    """A repository's working tree, or one of its linked worktrees."""

    top: Path
    own: Path  # its git folder, with its HEAD and its index
    common: Path  # the git folder that its worktrees share, with the objects and the branches


class _Move(NamedTuple):
    """An entry of the reflog."""

    old: str
    new: str
    at: int
    why: str


def checkout_of(folder: str) -> Checkout | None:
    with suppress(NoNewsError, OSError, ValueError):
        found = find_checkout(Path(folder)) if folder else None
        if found:
            top, own = found
            return Checkout(top, own, own / _first_line(own / "commondir"))
    return None


def start_point(folder: str, at: float, now: float) -> StartPoint:
    """Where HEAD was at a time. It never fails: what cannot be read now is left unknown."""
    with suppress(NoNewsError, OSError, ValueError):
        checkout = checkout_of(folder)
        if checkout:
            return _start_by_reflog(checkout, at, now)
    return StartPoint(at)


def _start_by_reflog(checkout: Checkout, at: float, now: float) -> StartPoint:
    """The reflog counts whole seconds. A move within the second of the start is taken to be before it."""
    earliest_later = None
    has_reflog = False
    for move in _moves(checkout):
        has_reflog = True
        if move.at <= at:
            break
        earliest_later = move
    if earliest_later:
        return StartPoint(at, str(checkout.top), _commit_before(earliest_later))
    commit = head_commit(checkout)
    is_guess = bool(commit) and not has_reflog and now - at > _WATCHED_FROM_START
    return StartPoint(at, str(checkout.top), commit, is_guess)


def _commit_before(move: _Move) -> str:
    """A clone or a worktree comes into being at a commit, which is not the agent's work."""
    if move.old.strip("0"):
        return move.old
    return "" if move.why.startswith("commit") else move.new


def _moves(checkout: Checkout) -> Iterator[_Move]:
    """The latest first."""
    with suppress(OSError), open_tail(str(checkout.own / "logs/HEAD")) as tail:
        for line in tail.lines_before(tail.size, _LARGEST_LIST):
            entry = re.match(_REFLOG_ENTRY, (line.data or b"").decode(errors="replace"))
            if entry:
                yield _Move(entry[1], entry[2], int(entry[3]), entry[4] or "")


def head_commit(checkout: Checkout) -> str | None:
    """Empty before the first commit. None where only git can tell, as when the refs are in a reftable."""
    head = _first_line(checkout.own / "HEAD")
    if head.startswith("ref: refs/") and not (checkout.common / "reftable").exists():
        branch = head.removeprefix("ref: ")
        head = _first_line(checkout.common / branch)
        if not head:
            return _packed_commit(checkout, branch)
    return head if re.fullmatch(_COMMIT, head) else None


def _packed_commit(checkout: Checkout, branch: str) -> str | None:
    packed = head_of(checkout.common / "packed-refs", _LARGEST_LIST)
    before, found, _ = packed.decode(errors="surrogateescape").partition(f" {branch}\n")
    commit = before.rpartition("\n")[2]
    if found and re.fullmatch(_COMMIT, commit):
        return commit
    return "" if len(packed) < _LARGEST_LIST else None


def _first_line(path: Path) -> str:
    return head_of(path, _LONGEST_LINE).decode(errors="surrogateescape").partition("\n")[0].strip()
