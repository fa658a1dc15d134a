"""The results of one source's calls, with qualified ids."""

from collections.abc import Iterable

from msgspec.structs import replace

from fleetview.core.qualifying import Qualifier
from fleetview.core.source_words import from_source, with_options_for
from fleetview.engine.fleet import WaitResult, WorkerResult


def qualified_wait(qualifier: Qualifier, result: WaitResult) -> WaitResult:
    return WaitResult(
        tuple(map(qualifier.turn, result.turns)),
        tuple(map(qualifier.pane, result.asking)),
        tuple(map(qualifier.source.qualified, result.to_be_continued)),
    )


def qualified_worker(qualifier: Qualifier, result: WorkerResult) -> WorkerResult:
    notes = tuple(with_options_for(qualifier.source, note) for note in result.notes)
    return replace(result, worker=qualifier.worker(result.worker), notes=notes)


def qualified_notes(qualifier: Qualifier, notes: Iterable[str]) -> list[str]:
    return [from_source(qualifier.source, note) for note in notes]
