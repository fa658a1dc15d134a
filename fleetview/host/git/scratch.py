"""A temporary git folder, through which git sees a checkout's files and objects and nothing else of it.

A repository's settings can make git run programs: hooks, filters, a file monitor, diff drivers, and a fetch of the
blobs that a partial clone lacks. No list of options to switch them off would stay complete. So git is never given the
repository's own git folder. It gets an empty one, with a copy of the index and a few harmless settings, and borrows the
objects as an alternate. Attributes may still name a filter or a driver, but nothing says what command that stands for.
Whatever git writes or locks is in the temporary folder.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fleetview.core.changes.patches import quoted
from fleetview.host.clock import Deadline
from fleetview.host.git.checkout import Checkout
from fleetview.host.git.running import GitError, Output, plain_environment, run_git
from fleetview.host.git.settings import read_settings

LARGEST_FILE = 2 << 20
"""The lines of a larger one are not compared."""

# These say which files count, and when two are the same.
_KEPT_SETTINGS = (
    "core.autocrlf",
    "core.eol",
    "core.excludesfile",
    "core.attributesfile",
    "core.filemode",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.symlinks",
)
_OBJECT_FORMAT = "extensions.objectformat"
_SPARSE_INDEX = "index.sparse"
_STAYING_SPARSE = ("-c", "core.sparseCheckout", "-c", "core.sparseCheckoutCone", "-c", _SPARSE_INDEX)
_SHARED_FILES = ("info/exclude", "info/attributes")
_SHA256_SETTINGS = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"


class Scratch:
    """All its commands share one deadline."""

    def __init__(self, checkout: Checkout, folder: Path, deadline: Deadline) -> None:
        self.checkout = checkout
        self._deadline = deadline
        settings = read_settings((*_KEPT_SETTINGS, _OBJECT_FORMAT, _SPARSE_INDEX), checkout.own, deadline)
        self.hash_name = "sha256" if settings.pop(_OBJECT_FORMAT, "") == "sha256" else "sha1"
        is_sparse = settings.pop(_SPARSE_INDEX, "").lower() in ("true", "yes", "on", "1")
        settings |= _users_files(settings)
        settings["core.bigfilethreshold"] = str(LARGEST_FILE)
        self._options = ["-C", str(checkout.top)]
        for name, value in settings.items():
            self._options += ["-c", f"{name}={value}"]
        self._environment = plain_environment() | _variables(checkout, folder)
        self._fill(folder)
        self.absent_folders = self._unpack_sparse_index(folder) if is_sparse else []

    def _fill(self, folder: Path) -> None:
        for name in ("objects", "refs", "info"):
            (folder / name).mkdir()
        (folder / "HEAD").write_text("ref: refs/heads/none\n")
        (folder / "config").write_text(_SHA256_SETTINGS if self.hash_name == "sha256" else "")
        own = self.checkout.own
        copies = {own / name: name for name in ("index", "info/sparse-checkout")}
        copies |= {file: file.name for file in own.glob("sharedindex.*")}
        copies |= {self.checkout.common / name: name for name in _SHARED_FILES}
        for source, name in copies.items():
            if source.is_file():
                _copy_with_time(source, folder / name)

    def _unpack_sparse_index(self, folder: Path) -> list[str]:
        """To expand one, git stores its trees again, which touches the repository's own copies of them.

        So a new index is made of its files alone. Returns the folders that are not checked out.
        """
        listing = self.git(*_STAYING_SPARSE, "ls-files", "--sparse", "--stage", "-z")
        if listing.is_cut:
            raise GitError(f"the sparse index of {self.checkout.top} is too large to compare")
        entries = listing.data.split(b"\0")[:-1]
        (folder / "index").unlink(missing_ok=True)
        files = b"".join(entry + b"\0" for entry in entries if not entry.endswith(b"/"))
        self.git("update-index", "-z", "--index-info", given=files)
        return [os.fsdecode(entry.partition(b"\t")[2]) for entry in entries if entry.endswith(b"/")]

    def git(self, *words: str, given: bytes = b"") -> Output:
        return run_git([*self._options, *words], self._environment, self._deadline, given)


@contextmanager
def scratch_for(checkout: Checkout, deadline: Deadline) -> Iterator[Scratch]:
    try:
        with tempfile.TemporaryDirectory(prefix="fleetview-git-") as folder:
            yield Scratch(checkout, Path(folder), deadline)
    except OSError as error:
        raise GitError(f"{checkout.top} cannot be compared: {error.strerror}") from error


def _users_files(settings: dict[str, str]) -> dict[str, str]:
    """Their whole paths, because git gets another home folder."""
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git")
    defaults = {"core.excludesfile": usual / "ignore", "core.attributesfile": usual / "attributes"}
    # Unlike that of `Path`, this raises nothing for an unknown user.
    return {name: os.path.expanduser(settings.get(name, path)) for name, path in defaults.items()}  # noqa: PTH111


def _variables(checkout: Checkout, folder: Path) -> dict[str, str]:
    # The list of alternates is parted by colons, so a path with one must be in quotes.
    objects = quoted(os.fsencode(checkout.common / "objects")).removeprefix('"').removesuffix('"')
    return {
        "GIT_DIR": str(folder),
        "GIT_WORK_TREE": str(checkout.top),
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{objects}"',
        # git before 2.32 looks for the user's settings in the home folder, whatever it is told.
        **dict.fromkeys(("HOME", "XDG_CONFIG_HOME"), str(folder)),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
    }


def _copy_with_time(source: Path, copy: Path) -> None:
    """git looks into a file that is as new as the index, because it may have changed within the same instant."""
    written_at = source.stat().st_mtime_ns
    shutil.copyfile(source, copy)
    os.utime(copy, ns=(written_at, written_at))
