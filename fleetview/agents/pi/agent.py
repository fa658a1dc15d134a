"""Pi: its process, its credential, and where its conversations are."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from fleetview.agents.base import Account, BindRequest, BindResult, Candidate, Fingerprint, Mode, Move
from fleetview.agents.pi import runs
from fleetview.agents.pi.account import account_of
from fleetview.agents.pi.binding import PiBinder, agent_folder, sessions_folder_name
from fleetview.agents.pi.decoder import PiDecoder
from fleetview.agents.pi.options import as_recorded
from fleetview.agents.pi.spec import SPEC
from fleetview.agents.pi.usage import PiCounter
from fleetview.agents.toolkit.caches import LruCache
from fleetview.agents.toolkit.headers import header_of
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.jsonl_agent import JsonlAgent
from fleetview.agents.toolkit.programs import HELP_FLAGS, Command
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.records import SubagentUpdate
from fleetview.core.model.values import Subagent
from fleetview.host.processes import Process
from fleetview.host.tail import files_like

# With these subcommands and flags, the program runs no conversation.
_OTHER_SUBCOMMANDS = {"auth", "config", "install", "list", "mcp", "remove", "uninstall", "update"}
_OTHER_FLAGS = (*HELP_FLAGS, "--list-models", "--export")


class Pi(JsonlAgent):
    """The adapter for Pi."""

    name = "pi"
    decoder = PiDecoder
    counter = PiCounter
    spec = SPEC

    def __init__(self) -> None:
        super().__init__()
        self._binder = PiBinder(self.summaries)
        # For each transcript, when the process that writes it started.
        self._process_starts: LruCache[str, float] = LruCache()

    def recognise(self, name: str, argv: Sequence[str], executable: str) -> Mode | None:
        command = Command.parse(argv, name)
        if command.program != "pi" and "/pi-coding-agent/dist/" not in command.path:
            return None
        output_mode = command.value("--mode")
        if command.first_argument in _OTHER_SUBCOMMANDS or command.has(*_OTHER_FLAGS) or output_mode == "rpc":
            return None
        if command.has("-p", "--print") or output_mode == "json":
            return Mode.HEADLESS
        return Mode.INTERACTIVE

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        result = self._binder.bind(request, others)
        if result.binding:
            self._process_starts.put(result.binding.path, request.process.id.started_at)
        return result

    def candidates(self, process: Process, since: float) -> list[Candidate]:
        return self._binder.written_since(process, since)

    def account(self, process: Process, provider: str | None, fingerprint: Fingerprint) -> Account | None:
        return account_of(process, provider, fingerprint)

    def owns(self, path: str) -> bool:
        header = header_of(path)
        return header.text("type") == "session" and "id" in header

    def bind_file(self, path: str) -> TranscriptRef:
        return replace(super().bind_file(path), session_id=header_of(path).text("id") or None)

    def follow_up(self, binding: TranscriptRef, running: Sequence[Subagent]) -> Iterable[SubagentUpdate]:
        has_foreground_runs = not all(map(runs.is_in_background, running))
        progress = self._foreground_progress(binding) if has_foreground_runs else {}
        for subagent in running:
            if runs.is_in_background(subagent):
                update = runs.background_update(subagent, self._process_starts.get(binding.path))
                if update:
                    yield update
            elif subagent.description in progress:
                yield SubagentUpdate(progress[subagent.description], subagent)

    def _foreground_progress(self, binding: TranscriptRef) -> dict[str, float]:
        prompts = self.summaries.of(binding.path).prompts
        earliest = prompts[0].at if prompts else None
        return runs.foreground_progress(binding.path, since=earliest or 0.0)

    def move(self, binding: TranscriptRef, folder: Path) -> Move:
        """Pi could resume the file where it is, but then even its new conversations would stay in the old folder."""
        transcript = Path(binding.path)
        target = folder / "sessions" / sessions_folder_name(header_of(binding.path).text("cwd"))
        if transcript.parent.name != target.name:
            target = transcript.parent  # a folder of the user's choice, which belongs to no account
        children = [child for child in runs.child_transcripts(binding.path) if child.parent == transcript.parent]
        return Move(
            files=[transcript, *children],
            source=transcript.parent,
            target=target,
            arguments=("--session", str(target / transcript.name)),
        )

    def options_as_recorded(self, binding: TranscriptRef, options: tuple[str, ...], since: float) -> tuple[str, ...]:
        return as_recorded(binding.path, options, since)

    def config_folder(self, process: Process) -> Path | None:
        return agent_folder(process)

    def permissions(self, process: Process) -> Mapping[str, object]:
        """Pi asks for no approval itself. Extensions do."""
        folder = agent_folder(process)
        if folder is None:
            return {}
        installed = {f"extensions/{path.name}": True for path in files_like(folder, "extensions/*")}
        return {**JsonObject.load(folder / "settings.json").pick("extensions", "packages", "defaultTools"), **installed}


AGENT = Pi
