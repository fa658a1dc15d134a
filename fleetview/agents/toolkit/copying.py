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
    """Copy the files that the target lacks. Raises `TranscriptError` if that cannot be done."""
    with _explained(move):
        # The main transcript is copied last, so that it never appears without the rest.
        for file, copy in reversed(missing_copies(move)):
            _copy(file, copy)


def missing_copies(move: Move) -> list[tuple[Path, Path]]:
    """Each file that has no copy yet, with the place for it. Raises `TranscriptError` where a copy differs."""
    missing = []
    with _explained(move):
        for file in move.files:
            copy = move.place_of(file)
            if _is_missing(file, copy):
                missing.append((file, copy))
    return missing


def is_in_place(move: Move) -> bool:
    """Whether the target has the very same transcript, as it does behind a symbolic link, or for two keys."""
    transcript = move.files[0]
    copy = move.place_of(transcript)
    with _explained(move):
        return copy.exists() and copy.samefile(transcript)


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
