"""A git worktree for one worker. fleetview makes one on an order, and never removes one."""

import os
import subprocess
from pathlib import Path

from fleetview.core.model.errors import FleetviewError, UsageError
from fleetview.core.text.format import one_line

_TIMEOUT = 300.0  # checking out a large repository takes minutes


def make_worktree(folder: str, branch: str) -> str:
    """Returns the place in the worktree that `folder` has in its own checkout.

    The worktree lies beside the repository, in `REPOSITORY.worktrees/BRANCH`. The branch is made from the present
    commit unless it exists. A worktree that is there already, on that branch, is used as it is.
    """
    if _git(folder, "rev-parse", "--is-inside-work-tree", must_succeed=False) != "true":
        raise UsageError(f"{folder} is in no git repository, so it can have no worktree")
    if branch.startswith("-") or _git(folder, "check-ref-format", "--branch", branch, must_succeed=False) != branch:
        raise UsageError(f"{one_line(branch)!r} is no valid name for a branch")
    main = Path(_git(folder, "worktree", "list", "--porcelain").splitlines()[0].removeprefix("worktree "))
    worktree = main.with_name(f"{main.name}.worktrees") / branch
    if not (worktree / ".git").exists():
        is_known = bool(_git(folder, "for-each-ref", f"refs/heads/{branch}", f"refs/remotes/*/{branch}"))
        if not is_known and not _git(folder, "rev-parse", "--verify", "--quiet", "HEAD", must_succeed=False):
            raise FleetviewError(f"{folder} has no commit yet, from which the branch {branch} could be made")
        where = [str(worktree), branch] if is_known else ["-b", branch, str(worktree)]
        _git(folder, "worktree", "add", "--quiet", *where)
    elif _git(str(worktree), "branch", "--show-current") != branch:
        raise FleetviewError(f"{worktree} is there already, and is not on {branch}")
    inside = worktree / _git(folder, "rev-parse", "--show-prefix")
    return os.path.realpath(inside if inside.is_dir() else worktree)


def _git(folder: str, *words: str, must_succeed: bool = True) -> str:
    try:
        done = subprocess.run(
            ["git", "-C", folder, *words], stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT, check=False
        )
    except OSError as error:
        raise FleetviewError(f"git cannot be run: {error.strerror}") from error
    except subprocess.TimeoutExpired as error:
        raise FleetviewError(f"git did not finish within {_TIMEOUT:g} s") from error
    if done.returncode and must_succeed:
        raise FleetviewError(f"git: {one_line(os.fsdecode(done.stderr), 400)}")
    return os.fsdecode(done.stdout).rstrip("\n")
