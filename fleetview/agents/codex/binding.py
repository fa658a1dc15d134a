"""From a Codex pane to its rollout: by open file where the TUI runs the turns, by elimination where a daemon does."""

import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from fleetview.agents.base import BindRequest, BindResult, TranscriptRef
from fleetview.agents.codex.daemon import Daemons, TuiLogs
from fleetview.agents.codex.options import VALUED_FLAGS
from fleetview.agents.codex.rollouts import Thread, born_at, day_folders, is_rollout, rollouts_of, thread_of
from fleetview.agents.toolkit.accounts import folder_of
from fleetview.agents.toolkit.gist import Gist, Gists
from fleetview.agents.toolkit.likeness import Likeness
from fleetview.agents.toolkit.matching import Matcher, TieBreaker
from fleetview.agents.toolkit.memo import Recent
from fleetview.agents.toolkit.programs import Command, Workers
from fleetview.core.model.ids import ProcessId
from fleetview.host.processes import Incarnation, Process

_TRUSTED_SECONDS = 10  # how long a link is reused while the screen shows the same turn in the same state
_ID_IN_TITLE = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{5}")  # if the user's settings put it there


def home_folder(process: Process) -> Path | None:
    return folder_of(process, "CODEX_HOME", ".codex")


class Threads(Matcher):
    def __init__(self, gists: Gists, workers: Workers) -> None:
        super().__init__(gists)
        self.workers = workers
        self._daemons = Daemons()
        self._logs = TuiLogs()
        self._headers: Recent[str, Thread] = Recent()
        self._links: Recent[ProcessId, BindResult] = Recent()
        self._resumed: Recent[Incarnation, list[Path]] = Recent()

    def link(self, seat: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        reading = seat.reading
        moment = (reading.prompts, reading.activity, seat.prompted_at, time.monotonic() // _TRUSTED_SECONDS)
        if (known := self._links.get(seat.process.id, moment)) and known.binding == seat.binding:
            return known
        tui = self.workers[seat.process]
        link = self._embedded(seat, tui) or self._through_daemon(seat, tui, others)
        link = replace(link, replays=bool({"resume", "fork"} & set(Command.parse(tui.argv).operands(VALUED_FLAGS)[:2])))
        if link.binding and Likeness(seat).fits(self.gists[link.binding.path]):
            self._links.put(seat.process.id, link, moment)
        return link

    def _embedded(self, seat: BindRequest, tui: Process) -> BindResult | None:
        files, held_open = tui.open_files(), f"process {tui.pid} holds it open"
        if own := self._of_users(filter(is_rollout, files)):
            # It also holds the threads that it has left, for a while.
            path = own[0] if len(own) == 1 else max(own, key=self._last_used)
            return BindResult(self.bind(path, held_open))
        if seat.binding and seat.binding.evidence == held_open:
            return BindResult(seat.binding)  # it closes its files as it exits, which does not make it the daemon's
        if any("/thread-writer-locks/" in file for file in files):
            return BindResult(why_unbound="no prompt has been sent yet")
        return None

    def _last_used(self, path: str) -> float:
        prompts = self.gists[path].prompts
        return (prompts[-1].at if prompts else None) or self.created_at(path) or 0.0

    def _through_daemon(self, seat: BindRequest, tui: Process, others: Sequence[BindRequest]) -> BindResult:
        home = home_folder(tui)
        if home is None:
            return BindResult(seat.binding, "its environment cannot be read")
        shown = _ID_IN_TITLE.search(seat.title)
        if shown and (titled := [path for path in self.candidates(seat) if self.session_id(path).startswith(shown[0])]):
            link = BindResult(TranscriptRef(max(titled), self.session_id(titled[0]), "the pane's title has its id"))
        else:
            link = super().link(seat, others)
        return replace(link, runner=self._daemons.runner(home, tui)) if link.binding else link

    def _thread(self, path: str) -> Thread:
        thread = self._headers.get(path) or thread_of(path)
        return self._headers.put(path, thread) if thread.id else thread

    def _of_users(self, paths: Iterable[str]) -> list[str]:
        return sorted(path for path in set(paths) if (thread := self._thread(path)).id and not thread.is_subagent)

    def candidates(self, seat: BindRequest) -> Iterable[str]:
        home = home_folder(self.workers[seat.process])
        if home is None:
            return ()
        # The daemon lets go of an idle thread, and of all when it dies.
        days = day_folders(home.resolve() / "sessions", time.time())
        recent = [path for day in days for path in self.files_in(day, "rollout-", seat)]
        nearby = [path for path in recent if self._thread(path).cwd == seat.process.cwd]
        paths = self._of_users([*self._daemons.rollouts(home), *nearby])
        return [path for path in paths if not self._thread(path).is_headless]

    def session_id(self, path: str) -> str:
        return self._thread(path).id

    def created_at(self, path: str) -> float | None:
        return born_at(self.session_id(path))

    def named(self, seat: BindRequest) -> TranscriptRef | None:
        tui = self.workers[seat.process]
        home = home_folder(tui)
        match Command.parse(tui.argv).operands(VALUED_FLAGS):
            case ["resume", thread_id, *_] if home:
                files = self._resumed.obtain(
                    tui.incarnation, lambda: rollouts_of(home.resolve() / "sessions", thread_id)
                )
                return TranscriptRef(str(files[-1]), thread_id, "named on the command line") if files else None
        return None

    def vouched_for(self, seat: BindRequest, gist: Gist) -> bool:
        began = (gist.cursor or {}).get("memory", {}).get("began")
        tui = self.workers[seat.process]
        return self._logs.of(home_folder(tui), tui).saw_turn_start(began)

    def tie_breakers(self, seat: BindRequest) -> Iterable[TieBreaker]:
        tui = self.workers[seat.process]
        log = self._logs.of(home_folder(tui), tui)
        yield lambda gist: self._thread(gist.path).cwd == tui.cwd
        yield lambda gist: log.saw_thread_start(self.created_at(gist.path))
