"""Copies a conversation's files into another config folder, all or none, and never over a different file."""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from fleetview.agents.base import TranscriptError


def copy_conversation(files: Iterable[Path], source: Path, target: Path) -> None:
    """Give each file the place under `target` that it has under `source`."""
    try:
        pairs = [(file, target / file.relative_to(source)) for file in files]
        missing = [(file, copy) for file, copy in pairs if _is_missing(file, copy)]
        # The main transcript is listed first and copied last, so that it never appears without the rest.
        for file, copy in reversed(missing):
            _copy(file, copy)
    except OSError as error:
        raise TranscriptError(f"cannot copy the conversation to {target}: {error}") from error


def _is_missing(file: Path, copy: Path) -> bool:
    if not file.is_file():
        raise TranscriptError(f"there is no transcript to copy at {file}")
    if not copy.exists():
        return True
    if not filecmp.cmp(file, copy, shallow=False):
        raise TranscriptError(
            f"{copy} differs from {file}, so it was left as it is: the conversation may have been carried over already"
        )
    return False


def _copy(file: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=copy.parent, prefix=".") as draft:
        shutil.copyfile(file, draft.name)
        os.link(draft.name, copy)  # unlike a rename, this fails if the name was taken meanwhile
