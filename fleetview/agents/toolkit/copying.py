"""Copies a conversation's files into another config folder, all or none, and never over a different file."""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fleetview.agents.base import Move, TranscriptError


def copy_conversation(move: Move) -> None:
    with _explained(move):
        # The main transcript is copied last, so that it never appears without the rest.
        for file, copy in reversed(missing_copies(move)):
            _copy(file, copy)


def missing_copies(move: Move) -> list[tuple[Path, Path]]:
    """Raises where a copy is there and differs."""
    with _explained(move):
        return [(file, move.place_of(file)) for file in move.files if _is_missing(file, move.place_of(file))]


def is_in_place(move: Move) -> bool:
    """Accounts can share their transcripts: through a link, or as keys do."""
    with _explained(move):
        return (copy := move.place_of(move.files[0])).exists() and copy.samefile(move.files[0])


@contextmanager
def _explained(move: Move) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TranscriptError(f"cannot copy the conversation to {move.target}: {error}") from error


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
