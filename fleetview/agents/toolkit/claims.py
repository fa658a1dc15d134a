"""Binding for the CLIs that leave a file with their pid beside each conversation that they have open."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from fleetview.agents.base import BindRequest, BindResult
from fleetview.agents.toolkit.caches import LruCache
from fleetview.agents.toolkit.elimination import EliminationBinder, Summaries
from fleetview.agents.toolkit.listings import last_written
from fleetview.agents.toolkit.workers import WorkerFinder
from fleetview.core.model.ids import ProcessId, TranscriptRef
from fleetview.host.processes import Process
from fleetview.host.tail import stamp_of

_CLOCK_SLACK = 2.0
_SECONDS_BETWEEN_SEARCHES = 10


class Claim(NamedTuple):
    """A file that says which process has a conversation open."""

    file: Path
    transcript: Path  # it may not exist before the first prompt


class ClaimBinder(EliminationBinder):
    """Binds a pane to the conversation that its process claims. With several claims, or none, the screen decides."""

    def __init__(self, summaries: Summaries, workers: WorkerFinder) -> None:
        super().__init__(summaries)
        self.workers = workers
        self._claims: LruCache[ProcessId, list[Claim]] = LruCache()

    def folder(self, process: Process) -> Path | None:
        """The folder under which a process keeps its conversations."""
        raise NotImplementedError

    def claims_of(self, worker: Process, folder: Path) -> Iterable[Claim]:
        """The claims that name a process's pid, however old they are."""
        raise NotImplementedError

    def unclaimed(self, request: BindRequest, folder: Path) -> Iterable[str]:
        """The conversations that a process with no claim could be having."""
        raise NotImplementedError

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        claims = self._current_claims(request)
        if len(claims) > 1 and not request.parsed.prompts:
            # A screen with no prompt may be that of a conversation which has only just been begun.
            claims = [claim for claim in claims if stamp_of(claim.transcript) is None]
        if len(claims) != 1:
            return self.bind_by_elimination(request, others)
        file, transcript = claims[0]
        return BindResult(self.reference_to(str(transcript), f"{file.name} names its process"))

    def candidates(self, request: BindRequest) -> Iterable[str]:
        claims = self._current_claims(request)
        if claims:
            return [str(claim.transcript) for claim in claims]
        folder = self.folder(request.process)
        return self.unclaimed(request, folder) if folder else []

    def reference_if_exists(self, transcript: Path) -> TranscriptRef | None:
        """The conversation that a command line names."""
        if stamp_of(transcript) is None:
            return None
        return self.reference_to(str(transcript), "named on the command line")

    def _current_claims(self, request: BindRequest) -> list[Claim]:
        """The search reads a whole folder, so it is repeated only when something has changed, and now and then."""
        folder = self.folder(request.process)
        if folder is None:
            return []
        screen = (request.parsed.activity, request.parsed.prompts)
        version = (stamp_of(folder), screen, time.monotonic() // _SECONDS_BETWEEN_SEARCHES)
        known = self._claims.get(request.process.id, version)
        if known and all(stamp_of(claim.file) for claim in known):
            return known
        claims = []
        for worker in self.workers.chain(request.process):
            claims += [claim for claim in self.claims_of(worker, folder) if is_written_since_start(claim.file, worker)]
        return self._claims.put(request.process.id, claims, version)


def is_written_since_start(file: Path, process: Process) -> bool:
    """A process that is killed leaves its files behind, for whichever gets its pid next."""
    written_at = last_written(file)
    return written_at is not None and written_at >= process.id.started_at - _CLOCK_SLACK
