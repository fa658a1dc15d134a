"""From a Codex pane to its rollout: by open file where the TUI runs the turns, by elimination where a daemon does."""

import os
import re
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from fleetview.agents.base import BindRequest, BindResult, Mode
from fleetview.agents.codex.account import RecordedProvider, home_folder
from fleetview.agents.codex.daemon import THREAD_LOCKS, DaemonFiles, runner_of
from fleetview.agents.codex.options import VALUED_FLAGS
from fleetview.agents.codex.rollouts import Thread, day_folders, is_rollout, rollouts_of, thread_of, time_in_id
from fleetview.agents.codex.tui_log import TuiLogs
from fleetview.agents.toolkit.caches import LruCache
from fleetview.agents.toolkit.claims import is_written_since_start
from fleetview.agents.toolkit.elimination import EliminationBinder, TieBreaker
from fleetview.agents.toolkit.programs import Command
from fleetview.agents.toolkit.summary import JsonlSummaries, TranscriptSummary
from fleetview.agents.toolkit.workers import WorkerFinder
from fleetview.core.model.ids import TranscriptRef
from fleetview.host.processes import Incarnation, Process
from fleetview.host.tail import files_like

_ID_IN_TITLE = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{5}")  # if the user's settings put it there
_WORKTREE_IN_FOOTER = re.compile(r"worktrees/\w+/")
_FOOTER_ROWS = 2


class CodexBinder(EliminationBinder):
    """Binds a pane to the rollout of its thread, which is Codex's word for a conversation."""

    def __init__(self, summaries: JsonlSummaries, workers: WorkerFinder) -> None:
        super().__init__(summaries)
        self._workers = workers
        self._daemon_files = DaemonFiles()
        self._logs = TuiLogs()
        self._threads: LruCache[str, Thread] = LruCache()
        self._resumed_rollouts: LruCache[Incarnation, list[Path]] = LruCache()
        self._providers: LruCache[int, RecordedProvider] = LruCache()

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        return self.reuse_or_bind(request, lambda: self._bind_afresh(request, others))

    def _bind_afresh(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        tui = self._workers.under(request.process)
        result = self._by_open_file(request, tui) or self._through_daemon(request, tui, others)
        subcommands = Command.parse(tui.argv).operands(VALUED_FLAGS)[:2]
        path = result.binding.path if result.binding else None
        # The header of a thread that was resumed tells of an earlier process.
        is_new = path is not None and (self.created_at(path) or 0) >= tui.id.started_at
        thread = self._thread(path) if path else None
        self._providers.put(tui.pid, RecordedProvider(thread.provider if thread else "", is_new), tui.id)
        cwd = thread.cwd if thread and is_new else self._working_folder(request)
        return replace(result, replays="resume" in subcommands or "fork" in subcommands, cwd=cwd)

    def recorded_provider(self, tui: Process) -> RecordedProvider:
        """That of the thread which a process was last bound to."""
        return self._providers.get(tui.pid, tui.id) or RecordedProvider()

    def _working_folder(self, request: BindRequest) -> str:
        """Codex's process stays where it was started. Before a rollout names a worktree, only the footer does."""
        tui = self._workers.under(request.process)
        home = home_folder(tui)
        footer = "\n".join([row for row in request.rows if row.strip()][-_FOOTER_ROWS:])
        shown = _WORKTREE_IN_FOOTER.search(footer)
        worktrees = files_like(home / shown[0], "*/.git") if home and shown else []
        if worktrees:
            return os.path.realpath(worktrees[0].parent)
        named = Command.parse(tui.argv).values("-C", "--cd")
        return os.path.realpath(Path(request.process.cwd, named[-1])) if named else request.process.cwd

    def _by_open_file(self, request: BindRequest, tui: Process) -> BindResult | None:
        """None unless the TUI runs its own turns."""
        open_files = tui.open_files()
        evidence = f"process {tui.pid} holds it open"
        rollouts = self._without_subagents(file for file in open_files if is_rollout(file))
        if rollouts:
            # It also holds the threads that it has left, for a while.
            path = rollouts[0] if len(rollouts) == 1 else max(rollouts, key=self._last_used)
            return BindResult(self.reference_to(path, evidence))
        if request.binding and request.binding.evidence == evidence:
            return BindResult(request.binding)  # it closes its files as it exits, which does not make it the daemon's
        if any(THREAD_LOCKS in file for file in open_files):
            return BindResult(why_unbound="no prompt has been sent yet")
        return None

    def _last_used(self, path: str) -> float:
        return self.summaries.of(path).prompted_at or self.created_at(path) or 0.0

    def _through_daemon(self, request: BindRequest, tui: Process, others: Sequence[BindRequest]) -> BindResult:
        home = home_folder(tui)
        if home is None:
            return BindResult(request.binding, "its environment cannot be read")
        result = self._by_title(request) or self.bind_by_elimination(request, others)
        if result.binding is None:
            return result
        return replace(result, runner=runner_of(home, tui))

    def _by_title(self, request: BindRequest) -> BindResult | None:
        shown_id = _ID_IN_TITLE.search(request.title)
        if shown_id is None:
            return None
        paths = [path for path in self.candidates(request) if self.session_id(path).startswith(shown_id[0])]
        if not paths:
            return None
        return BindResult(TranscriptRef(max(paths), self.session_id(paths[0]), "the pane's title has its id"))

    def _thread(self, path: str) -> Thread:
        known = self._threads.get(path)
        if known:
            return known
        thread = thread_of(path)
        if thread.id:
            self._threads.put(path, thread)
        return thread

    def _without_subagents(self, paths: Iterable[str]) -> list[str]:
        kept = []
        for path in sorted(set(paths)):
            thread = self._thread(path)
            if thread.id and not thread.is_subagent:
                kept.append(path)
        return kept

    def candidates(self, request: BindRequest) -> Iterable[str]:
        home = home_folder(self._workers.under(request.process))
        if home is None:
            return ()
        paths = list(self._daemon_files.rollouts(home))
        cwd = self._working_folder(request)
        # The daemon lets go of an idle thread, and of all when it dies.
        for day in day_folders(home.resolve() / "sessions", time.time()):
            recent = self.transcripts_in(day, "rollout-", request)
            paths += [path for path in recent if self._thread(path).cwd == cwd]
        return [path for path in self._without_subagents(paths) if not self._thread(path).is_headless]

    def candidates_without_pane(self, request: BindRequest) -> Iterable[str]:
        process = request.process
        home = home_folder(process)
        if home is None:
            return ()
        sessions = home.resolve() / "sessions"
        days = day_folders(sessions, process.id.started_at)
        operands = Command.parse(process.argv).operands(VALUED_FLAGS)
        if "resume" in operands[:2]:
            days = files_like(sessions, "*/*/*")  # a thread stays under the day on which it began
        paths = self._without_subagents(path for day in days for path in self._written_in(day, request))
        cwd = self._working_folder(request)
        return [path for path in paths if self._thread(path).cwd == cwd or self._thread(path).id in operands]

    def _written_in(self, day: Path, request: BindRequest) -> list[str]:
        paths = self.transcripts_in(day, "rollout-", request)
        return [path for path in paths if is_written_since_start(Path(path), request.process)]

    def mode_of(self, path: str) -> Mode | None:
        return Mode.HEADLESS if self._thread(path).is_headless else Mode.INTERACTIVE

    def session_id(self, path: str) -> str:
        return self._thread(path).id

    def created_at(self, path: str) -> float | None:
        return time_in_id(self.session_id(path))

    def named_at_launch(self, request: BindRequest) -> TranscriptRef | None:
        tui = self._workers.under(request.process)
        home = home_folder(tui)
        operands = Command.parse(tui.argv).operands(VALUED_FLAGS)
        if home is None or len(operands) < 2 or operands[0] != "resume":
            return None
        thread_id = operands[1]
        rollouts = self._resumed_rollouts.get_or_make(
            tui.incarnation, lambda: rollouts_of(home.resolve() / "sessions", thread_id)
        )
        if not rollouts:
            return None
        return TranscriptRef(str(rollouts[-1]), thread_id, "named on the command line")

    def has_other_evidence(self, request: BindRequest, summary: TranscriptSummary) -> bool:
        memory = (summary.cursor or {}).get("memory", {})
        log = self._logs.of(self._workers.under(request.process))
        return log.saw_turn_start(memory.get("began"))

    def tie_breakers(self, request: BindRequest) -> Iterable[TieBreaker]:
        tui = self._workers.under(request.process)
        log = self._logs.of(tui)
        cwd = self._working_folder(request)
        yield lambda summary: self._thread(summary.path).cwd == cwd
        yield lambda summary: log.saw_thread_start(self.created_at(summary.path))
