"""Copies a conversation's files into another config folder, and never over a copy that has messages of its own.

A conversation that comes back finds the copy that it left. The CLI has usually added rows to that since, on its way
out. So two copies are compared by what was said in them, and not by their bytes.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from fleetview.agents.base import Agent, Move, TranscriptError
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.records import Prompt, Text, ToolCall

_CHUNK = 1 << 20


def copy_files(agent: Agent, move: Move) -> None:
    """Each file is replaced in one step, so this can be run again after a kill. Raises `TranscriptError`."""
    with _explained(move):
        # The main transcript is copied last, so that it never appears without the rest.
        for file, copy in reversed(outdated_copies(agent, move)):
            _copy(file, copy)


def outdated_copies(agent: Agent, move: Move) -> list[tuple[Path, Path]]:
    """Each file whose copy is missing or behind, with the place for it. Raises `TranscriptError` for one ahead."""
    outdated = []
    with _explained(move):
        for file in move.files:
            copy = move.place_of(file)
            if _is_outdated(agent, file, copy):
                outdated.append((file, copy))
    return outdated


def is_in_place(move: Move) -> bool:
    """Whether the target has the very same transcript, as it does behind a symbolic link, or for two keys."""
    transcript = move.files[0]
    copy = move.place_of(transcript)
    with _explained(move):
        return copy.exists() and copy.samefile(transcript)


def require_nothing_new(agent: Agent, original: TranscriptRef, copy: Path) -> None:
    if _messages_in(agent, replace(original, path=str(copy))) - _messages_in(agent, original):
        raise TranscriptError(
            f"{copy} differs from {original.path} and has messages of its own, so it was left as it is"
        )


@contextmanager
def _explained(move: Move) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TranscriptError(f"cannot copy the conversation to {move.target}: {error}") from error


def _is_outdated(agent: Agent, file: Path, copy: Path) -> bool:
    if not file.is_file():
        raise TranscriptError(f"there is no transcript to copy at {file}")
    if not copy.exists():
        return True
    if copy.samefile(file):
        return False
    if _begins_with(file, copy):
        return copy.stat().st_size < file.stat().st_size
    if file.suffix == ".jsonl":
        require_nothing_new(agent, TranscriptRef(str(file)), copy)
    return True


def _begins_with(file: Path, beginning: Path) -> bool:
    with file.open("rb") as whole, beginning.open("rb") as part:
        while chunk := part.read(_CHUNK):
            if whole.read(len(chunk)) != chunk:
                return False
    return True


def _messages_in(agent: Agent, transcript: TranscriptRef) -> set[int]:
    """A hash of each thing that the user or the model said. A damaged row may have been one, so those are numbered."""
    messages = set()
    damaged = 0
    cursor = agent.beginning(transcript)
    while True:
        batch = agent.read(transcript, cursor, _CHUNK)
        damaged += batch.unreadable
        for record in batch.records:
            if isinstance(record, Prompt | Text):
                messages.add(hash((record.id, record.text)))
            elif isinstance(record, ToolCall):
                messages.add(hash((record.id, record.name)))
        if not batch.more:
            return messages | set(range(damaged))
        cursor = batch.cursor


def _copy(file: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=copy.parent, prefix=".")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as target, file.open("rb") as source:
            shutil.copyfileobj(source, target)
            target.flush()
            os.fsync(target.fileno())
        draft.replace(copy)
    finally:
        draft.unlink(missing_ok=True)
