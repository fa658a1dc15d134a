"""What differs between a commit and the files of a checkout, new ones included."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from fleetview.core.changes.git_output import NOT_COMPARED, changes_in, decoded_path
from fleetview.core.model.changes import ChangeSet, FileChange, FileStatus
from fleetview.host.clock import Deadline
from fleetview.host.git.checkout import Checkout, head_commit
from fleetview.host.git.running import GitFailedError, plain_environment, run_git
from fleetview.host.git.scratch import LARGEST_FILE, Scratch, scratch_for

MOST_FILES = 50_000
_MOST_NEW_FILES_READ = 10_000
_MOST_NEW_BYTES_READ = 64 << 20
_PATCH = ("--patch", "--inter-hunk-context=2")
_DIFF = ("diff", "--raw", "-z", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty")


class Comparison:
    """One checkout as it is now. It can be compared with several commits."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._notes: list[str] = []
        self._unread: list[FileChange] = []
        self._add_new_files()

    def has_commit(self, commit: str) -> bool:
        with suppress(GitFailedError):
            self._scratch.git("cat-file", "-e", f"{self._tree(commit)}^{{tree}}")
            return True
        return False

    def since(self, commit: str, with_hunks: bool) -> ChangeSet:
        """An empty commit stands for the time before the first."""
        absent = [f":(exclude,literal){folder}" for folder in self._scratch.absent_folders]
        what = (self._tree(commit), "--", *absent)
        notes = list(self._notes)
        try:
            output = self._scratch.git(*_DIFF, "--numstat", "-M", *(_PATCH if with_hunks else ()), *what)
        except GitFailedError as error:
            # A partial clone lacks the former contents, and a file may have gone while git read it.
            output = self._scratch.git("-c", "diff.autoRefreshIndex=false", *_DIFF, "--no-renames", *what)
            notes.append(f"Lines are not counted, because {error}.")
        files = [*changes_in(output.data, output.is_cut), *self._unread]
        if output.is_cut:
            notes.append("The diff is too long, so its end is left out.")
        if len(files) > MOST_FILES:
            notes.append(f"Only {MOST_FILES:,} of {len(files):,} files are listed.")
        listed = sorted(files[:MOST_FILES], key=lambda file: file.path)
        return ChangeSet(tuple(listed), str(self._scratch.checkout.top), notes=tuple(notes))

    def _tree(self, commit: str) -> str:
        return commit or _empty_object(self._scratch, "tree")

    def _add_new_files(self) -> None:
        """In the copy of the index they stand as empty files that have changed since. So no object is written."""
        output = self._scratch.git("ls-files", "--others", "--exclude-standard", "-z")
        if output.is_cut:
            self._notes.append("There are too many new files to list them all.")
        empty = _empty_object(self._scratch, "blob")
        top = os.fsencode(self._scratch.checkout.top)
        entries: list[bytes] = []
        room = _MOST_NEW_BYTES_READ
        for name in output.data.split(b"\0")[:-1]:
            try:
                status = os.lstat(top + b"/" + name)
            except OSError:
                continue
            why_unread = _why_unread(status, room if len(entries) < _MOST_NEW_FILES_READ else -1)
            if why_unread:
                self._unread.append(FileChange(decoded_path(name), FileStatus.ADDED, remark=why_unread))
                continue
            room -= status.st_size
            mode = "120000" if stat.S_ISLNK(status.st_mode) else "100644"
            entries.append(f"{mode} {empty}\t".encode() + name + b"\0")
        if entries:
            self._scratch.git("update-index", "--add", "--replace", "-z", "--index-info", given=b"".join(entries))


@contextmanager
def comparison_of(checkout: Checkout, deadline: Deadline) -> Iterator[Comparison]:
    with scratch_for(checkout, deadline) as scratch:
        yield Comparison(scratch)


def paths_in_commit(checkout: Checkout, commit: str, paths: Iterable[str], deadline: Deadline) -> set[str]:
    """Which of these paths it has."""
    if not commit:
        return set()
    with scratch_for(checkout, deadline) as scratch:
        output = scratch.git("--literal-pathspecs", "ls-tree", "-z", "--name-only", commit, "--", *paths)
    return set(map(decoded_path, output.data.split(b"\0")[:-1]))


def commit_at(checkout: Checkout, at: float | None, deadline: Deadline) -> str:
    """HEAD at a time or now, also where its files cannot be read. `rev-parse` opens neither the index nor an object."""
    commit = head_commit(checkout)
    if commit is not None:
        return commit
    environment = plain_environment() | {"GIT_DIR": str(checkout.own)}
    for name in (f"HEAD@{{{int(at)} +0000}}", "HEAD") if at else ("HEAD",):
        with suppress(GitFailedError):
            return run_git(["rev-parse", "--quiet", "--verify", name], environment, deadline).data.decode().strip()
    return ""


def _empty_object(scratch: Scratch, kind: str) -> str:
    return hashlib.new(scratch.hash_name, f"{kind} 0\0".encode(), usedforsecurity=False).hexdigest()


def _why_unread(status: os.stat_result, room: int) -> str:
    if stat.S_ISDIR(status.st_mode):
        return "a repository of its own"
    if status.st_size > LARGEST_FILE:
        return NOT_COMPARED
    return "not read, because there are too many new files" if status.st_size > room else ""
