"""Codex: its processes, its credential, and where its conversations are."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from fleetview.agents.base import (
    Account,
    AccountInDoubtError,
    BindRequest,
    BindResult,
    Candidate,
    Fingerprint,
    Mode,
    Move,
    TranscriptError,
)
from fleetview.agents.codex import keys
from fleetview.agents.codex.account import AccountFinder, home_folder
from fleetview.agents.codex.binding import CodexBinder
from fleetview.agents.codex.config import ConfigFinder
from fleetview.agents.codex.daemon import threads_in_daemon
from fleetview.agents.codex.decoder import CodexDecoder
from fleetview.agents.codex.options import is_chore, is_headless
from fleetview.agents.codex.restart import as_recorded, folder_arguments
from fleetview.agents.codex.rollouts import find_rollout, related_rollouts, sessions_folder, thread_of
from fleetview.agents.codex.spec import SPEC
from fleetview.agents.codex.usage import CodexCounter
from fleetview.agents.toolkit.headers import header_of
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.jsonl_agent import JsonlAgent
from fleetview.agents.toolkit.programs import Command
from fleetview.agents.toolkit.workers import WorkerFinder
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.records import SubagentUpdate
from fleetview.core.model.values import Subagent
from fleetview.host.processes import Process
from fleetview.host.tail import files_like, head_of, stamp_of

_BUILD_NAMES = ("codex-x86_64-", "codex-aarch64-", "codex-raw")
_PERMISSION_SETTINGS = """
    approval_policy approvals_reviewer default_permissions permissions sandbox_mode sandbox_workspace_write
    shell_environment_policy
"""
_LONGEST_RULES = 1 << 20


class Codex(JsonlAgent):
    """The adapter for Codex."""

    name = "codex"
    decoder = CodexDecoder
    counter = CodexCounter
    spec = SPEC

    def __init__(self) -> None:
        super().__init__()
        self._workers = WorkerFinder(self)
        self._binder = CodexBinder(self.summaries, self._workers)
        self._configs = ConfigFinder()
        self._accounts = AccountFinder(self._configs)

    def recognise(self, name: str, argv: Sequence[str], executable: str) -> Mode | None:
        command = Command.parse(argv, name)
        if command.program != "codex" and not command.program.startswith(_BUILD_NAMES):
            return None
        if is_chore(command):
            return None
        return Mode.HEADLESS if is_headless(command) else Mode.INTERACTIVE

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        return self._binder.bind(request, others)

    def candidates(self, process: Process, since: float) -> list[Candidate]:
        return self._binder.written_since(process, since)

    def account(self, process: Process, provider: str | None, fingerprint: Fingerprint) -> Account | None:
        tui = self._workers.under(process)
        return self._accounts.of(tui, self._binder.recorded_provider(tui), fingerprint)

    def arguments_for_key(self, planned: Process, variable: str) -> tuple[str, ...]:
        home = home_folder(planned)
        if home is None:
            return planned.argv[1:]
        return keys.arguments_for_key(planned, home, self._configs.of(home, Command.parse(planned.argv)), variable)

    def without_key_arguments(self, words: Sequence[str]) -> tuple[str, ...]:
        return keys.without_key_arguments(words)

    def owns(self, path: str) -> bool:
        header = header_of(path)
        return "payload" in header and "type" in header and "timestamp" in header

    def bind_file(self, path: str) -> TranscriptRef:
        return dataclasses.replace(super().bind_file(path), session_id=thread_of(path).id or None)

    def follow_up(self, binding: TranscriptRef, running: Sequence[Subagent]) -> Iterable[SubagentUpdate]:
        for subagent in running:
            path = subagent.transcript
            if not path or stamp_of(path) is None:
                path = find_rollout(binding.path, subagent.id)
            if path:
                yield self.summaries.of(path).update_for(replace(subagent, transcript=path))

    def move(self, binding: TranscriptRef, folder: Path) -> Move:
        sessions = sessions_folder(binding.path)
        thread = thread_of(binding.path)
        if sessions is None or not thread.id:
            raise TranscriptError(f"{binding.path} is not a conversation in a Codex home")
        files = related_rollouts(Path(binding.path), sessions)
        try:
            config = self._configs.of(folder, Command(self.spec.program, ()))
        except AccountInDoubtError as error:
            raise TranscriptError(str(error)) from error
        arguments = (*keys.arguments_for_login(thread.provider, config), "resume", thread.id)
        return Move(files, source=sessions, target=folder / "sessions", arguments=arguments)

    def options_as_recorded(self, binding: TranscriptRef, options: tuple[str, ...], since: float) -> tuple[str, ...]:
        return as_recorded(binding.path, options, since)

    def arguments_to_resume(self, planned: Process, binding: TranscriptRef) -> tuple[str, ...]:
        arguments = planned.argv[1:]
        return *folder_arguments(binding.path, arguments, planned.cwd), *arguments

    def launch_gaps(self, process: Process) -> list[str]:
        is_remote = Command.parse(process.argv).has("--remote", "--cloud")
        return ["its conversation, which another server has"] if is_remote else []

    def permissions(self, process: Process) -> Mapping[str, object]:
        home = home_folder(process)
        if home is None:
            return {}
        config = JsonObject()
        with suppress(AccountInDoubtError):
            config = self._configs.of(home, Command.parse(process.argv))
        rules = {f"rules/{file.name}": head_of(file, _LONGEST_RULES) for file in files_like(home, "rules/*.rules")}
        return {**config.pick(*_PERMISSION_SETTINGS.split()), **rules}

    def stop_detached(self, binding: TranscriptRef, ended: Process) -> None:
        sessions = sessions_folder(binding.path)
        if sessions is None or stamp_of(binding.path) is None:
            return
        thread_ids = threads_in_daemon(sessions.parent, related_rollouts(Path(binding.path), sessions))
        if thread_ids:
            from fleetview.agents.codex.control import stop_threads  # its library is slow to import

            stop_threads(sessions.parent, thread_ids)


AGENT = Codex
