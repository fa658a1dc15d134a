"""From a Cursor process to its chat: the store that it holds open or was told to resume, or else by elimination."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from fleetview.agents.base import BindRequest, BindResult, TranscriptRef
from fleetview.agents.cursor.store import is_subagent
from fleetview.agents.toolkit.accounts import folder_of
from fleetview.agents.toolkit.gist import Gists
from fleetview.agents.toolkit.matching import Matcher
from fleetview.agents.toolkit.memo import Recent
from fleetview.agents.toolkit.programs import Command, Workers
from fleetview.host.databases import database_stamp
from fleetview.host.processes import Process
from fleetview.host.tail import files_like, stamp_of

_CHAT_ID = re.compile(r"[\w-]{1,100}", re.ASCII)


def config_folders(process: Process) -> list[Path]:
    folder, base = folder_of(process, "CURSOR_CONFIG_DIR", ".cursor"), folder_of(process, "XDG_CONFIG_HOME", ".config")
    is_chosen = "CURSOR_CONFIG_DIR" in process.environment
    return [path for path in (folder, base / "cursor" if base and not is_chosen else None) if path]


def _workspaces(process: Process) -> set[str]:
    """With symbolic links resolved and without, since accounts of Cursor disagree."""
    named = Command.parse(process.argv).value("--workspace")
    shown = os.path.normpath(Path(process.environment.get("PWD") or process.cwd, named or ""))
    real = os.path.realpath(Path(process.cwd, named or ""))
    return {real, shown} if os.path.realpath(shown) == real else {real}


def _written_at(store: str) -> int:
    return max((stamp[2] for stamp in database_stamp(store) if stamp), default=0)


class Chats(Matcher):
    def __init__(self, gists: Gists, workers: Workers) -> None:
        super().__init__(gists)
        self._workers = workers
        self._subagents: Recent[str, bool] = Recent()

    def link(self, seat: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        worker = self._workers[seat.process]
        held = {path for path in worker.open_files() if path.endswith("/store.db")}
        own = [path for path in held if not self._is_subagent(path)]
        if own:
            binding = self.bind(max(own, key=_written_at), f"process {worker.pid} holds it open")
            # The two transcripts of one chat number its turns differently, so a change would count them twice.
            return BindResult(
                seat.binding if seat.binding and seat.binding.session_id == binding.session_id else binding
            )
        if seat.binding and seat.binding.path.endswith(".db"):
            return BindResult(seat.binding)
        return (
            BindResult(resumed)
            if seat.binding is None and (resumed := self._resumed(worker))
            else super().link(seat, others)
        )

    def _is_subagent(self, path: str) -> bool:
        known = self._subagents.get(path)
        if known is None and (known := is_subagent(path)) is not None:
            self._subagents.put(path, known)
        return bool(known)

    def _resumed(self, worker: Process) -> TranscriptRef | None:
        chat_id = Command.parse(worker.argv).value("--resume") or ""
        digests = [hashlib.md5(os.fsencode(path), usedforsecurity=False).hexdigest() for path in _workspaces(worker)]
        stores = (
            root / "chats" / digest / chat_id / "store.db" for root in config_folders(worker) for digest in digests
        )
        store = next(filter(stamp_of, stores), None) if _CHAT_ID.fullmatch(chat_id) else None
        return self.bind(str(store), "named on the command line") if store else None

    def candidates(self, seat: BindRequest) -> Iterable[str]:
        """These transcripts keep no times, so only the file's own can show that it is not an old one."""
        process = seat.process
        slugs = {re.sub(r"[^A-Za-z0-9]+", "-", path).strip("-") for path in _workspaces(process)}
        roots = {*config_folders(process), *([process.home / ".cursor"] if process.home else ())}
        folders = [root / "projects" / slug / "agent-transcripts" for root in roots for slug in slugs]
        files = [
            file for folder in folders for pattern in ("*.jsonl", "*/*.jsonl") for file in files_like(folder, pattern)
        ]
        return [str(file) for file in files if (stamp := stamp_of(file)) and stamp[2] / 1e9 >= process.id.started_at]

    def session_id(self, path: str) -> str:
        return Path(path).parent.name if path.endswith(".db") else Path(path).stem
