"""From a Cursor process to its chat: the store that it holds open or was told to resume, or else by elimination."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path

from msgspec.structs import replace

from fleetview.agents.base import BindRequest, BindResult
from fleetview.agents.cursor.store import is_subagent
from fleetview.agents.toolkit.accounts import folder_of
from fleetview.agents.toolkit.caches import LruCache
from fleetview.agents.toolkit.elimination import EliminationBinder
from fleetview.agents.toolkit.listings import last_written
from fleetview.agents.toolkit.programs import Command, has_flag
from fleetview.agents.toolkit.summary import JsonlSummaries
from fleetview.agents.toolkit.workers import WorkerFinder
from fleetview.core.model.ids import TranscriptRef
from fleetview.host.processes import Process
from fleetview.host.tail import files_like, stamp_of

_CHAT_ID = re.compile(r"[\w-]{1,100}", re.ASCII)


class CursorBinder(EliminationBinder):
    """Prefers a chat's store, which has its tool results, to its JSON Lines file."""

    def __init__(self, summaries: JsonlSummaries, workers: WorkerFinder) -> None:
        super().__init__(summaries)
        self._workers = workers
        self._subagent_stores: LruCache[str, bool] = LruCache()

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        store = self._store_of(request)
        result = BindResult(store) if store else self.bind_by_elimination(request, others)
        return replace(result, replays=has_flag(request.process.argv, "resume", "--resume", "--continue"))

    def _store_of(self, request: BindRequest) -> TranscriptRef | None:
        """The chat that a store ties to the process, in the form in which the pane has it already, if it does."""
        worker = self._workers.under(request.process)
        held = request.binding
        open_stores = {path for path in worker.open_files() if path.endswith("/store.db")}
        own_stores = [path for path in open_stores if not self._is_subagent(path)]
        if own_stores:
            latest = self.reference_to(max(own_stores, key=_last_commit), f"process {worker.pid} holds it open")
            # The two transcripts of one chat number its turns differently, so a change would count them twice.
            return held if held and held.session_id == latest.session_id else latest
        if held is None:
            return self._resumed_store(worker)
        return held if held.path.endswith(".db") else None

    def _is_subagent(self, path: str) -> bool:
        known = self._subagent_stores.get(path)
        if known is not None:
            return known
        found = is_subagent(path)
        if found is None:
            return False
        return self._subagent_stores.put(path, found)

    def _resumed_store(self, worker: Process) -> TranscriptRef | None:
        chat_id = Command.parse(worker.argv).value("--resume") or ""
        if not _CHAT_ID.fullmatch(chat_id):
            return None
        for root, workspace in product(config_folders(worker), _workspaces(worker)):
            digest = hashlib.md5(os.fsencode(workspace), usedforsecurity=False).hexdigest()
            store = root / "chats" / digest / chat_id / "store.db"
            if stamp_of(store):
                return self.reference_to(str(store), "named on the command line")
        return None

    def candidates(self, request: BindRequest) -> Iterable[str]:
        """These transcripts keep no times, so only the file's own can show that it is not an old one."""
        paths = []
        for folder in _transcript_folders(request.process):
            for file in files_like(folder, "*.jsonl") + files_like(folder, "*/*.jsonl"):
                written_at = last_written(file)
                if written_at is not None and written_at >= request.process.id.started_at:
                    paths.append(str(file))
        return paths

    def session_id(self, path: str) -> str:
        return Path(path).parent.name if path.endswith(".db") else Path(path).stem


def config_folders(process: Process) -> list[Path]:
    """Where Cursor may keep its files, the likelier place first."""
    folders = []
    folder = folder_of(process, "CURSOR_CONFIG_DIR", ".cursor")
    if folder:
        folders.append(folder)
    config_home = folder_of(process, "XDG_CONFIG_HOME", ".config")
    if config_home and "CURSOR_CONFIG_DIR" not in process.environment:
        folders.append(config_home / "cursor")
    return folders


def _transcript_folders(process: Process) -> list[Path]:
    roots = set(config_folders(process))
    if process.home:
        roots.add(process.home / ".cursor")
    projects = {re.sub(r"[^A-Za-z0-9]+", "-", workspace).strip("-") for workspace in _workspaces(process)}
    return [root / "projects" / project / "agent-transcripts" for root, project in product(roots, projects)]


def _workspaces(process: Process) -> set[str]:
    """The workspace with symbolic links resolved and without, since descriptions of Cursor disagree."""
    named = Command.parse(process.argv).value("--workspace") or ""
    unresolved = os.path.normpath(Path(process.environment.get("PWD") or process.cwd, named))
    resolved = os.path.realpath(Path(process.cwd, named))
    if os.path.realpath(unresolved) == resolved:
        return {resolved, unresolved}
    return {resolved}


def _last_commit(store: str) -> float:
    return max(last_written(store) or 0.0, last_written(f"{store}-wal") or 0.0)
