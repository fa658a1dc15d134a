"""GitHub Copilot CLI: its processes, its credential, and where its conversations are."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from fleetview.agents.base import Account, BindRequest, BindResult, Candidate, Fingerprint, Mode, Move
from fleetview.agents.copilot.account import account_of
from fleetview.agents.copilot.binding import SESSIONS, CopilotBinder, config_folder
from fleetview.agents.copilot.decoder import CopilotDecoder
from fleetview.agents.copilot.options import OPTIONS, as_recorded
from fleetview.agents.copilot.spec import SPEC
from fleetview.agents.copilot.usage import CopilotCounter
from fleetview.agents.toolkit.headers import header_of
from fleetview.agents.toolkit.jsonl_agent import JsonlAgent
from fleetview.agents.toolkit.programs import HELP_FLAGS, Command, has_flag
from fleetview.agents.toolkit.settings_files import load_commented_json
from fleetview.agents.toolkit.workers import WorkerFinder
from fleetview.core.model.ids import TranscriptRef
from fleetview.host.processes import Process
from fleetview.host.tail import files_like

_ENTRY_POINTS = ("/@github/copilot/npm-loader.js", "/@github/copilot/index.js")
# With these flags, the program serves an editor or a script.
_OTHER_FLAGS = (*HELP_FLAGS, "--acp", "--server", "--headless", "--stdio")
_PERMISSION_SETTINGS = ("allowedUrls", "allowed_urls", "deniedUrls", "denied_urls", "permissions", "sandbox")


class Copilot(JsonlAgent):
    """The adapter for GitHub Copilot CLI."""

    name = "copilot"
    decoder = CopilotDecoder
    counter = CopilotCounter
    spec = SPEC

    def __init__(self) -> None:
        super().__init__()
        self._binder = CopilotBinder(self.summaries, WorkerFinder(self))

    def recognise(self, name: str, argv: Sequence[str], executable: str) -> Mode | None:
        command = Command.parse(argv, name)
        if command.program != "copilot" and not command.path.endswith(_ENTRY_POINTS):
            return None
        # A conversation takes no operand, so any is a chore, or a command of the AWS tool that has the same name.
        if command.has(*_OTHER_FLAGS) or command.certain_subcommand(OPTIONS.switches, OPTIONS.lists):
            return None
        return Mode.HEADLESS if command.has("-p", "--prompt") else Mode.INTERACTIVE

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        result = self._binder.bind(request, others)
        return replace(result, replays=has_flag(request.process.argv, "--resume", "-r", "--continue"))

    def candidates(self, process: Process, since: float) -> list[Candidate]:
        return self._binder.written_since(process, since)

    def account(self, process: Process, provider: str | None, fingerprint: Fingerprint) -> Account | None:
        return account_of(process, fingerprint)

    def owns(self, path: str) -> bool:
        header = header_of(path)
        return "data" in header and header.text("type").startswith(("session.", "user."))

    def bind_file(self, path: str) -> TranscriptRef:
        return TranscriptRef(path, header_of(path).text("data", "sessionId") or None, super().bind_file(path).evidence)

    def move(self, binding: TranscriptRef, folder: Path) -> Move:
        transcript = Path(binding.path)
        session = transcript.parent
        extras = [file for file in files_like(session, "**/*") if file != transcript and _is_worth_moving(file)]
        return Move(
            files=[transcript, *extras],
            source=session.parent,
            target=folder / SESSIONS,
            arguments=(f"--resume={session.name}",),
        )

    def options_as_recorded(self, binding: TranscriptRef, options: tuple[str, ...], since: float) -> tuple[str, ...]:
        return as_recorded(binding.path, options, since)

    def config_folder(self, process: Process) -> Path | None:
        return config_folder(process)

    def permissions(self, process: Process) -> Mapping[str, object]:
        folder = config_folder(process)
        if folder is None:
            return {}
        found: dict[str, object] = {}
        for name in ("config.json", "settings.json"):
            found |= load_commented_json(folder / name).pick(*_PERMISSION_SETTINGS)
        return found


def _is_worth_moving(file: Path) -> bool:
    """A copy of a lock would make the session look as if it were in use."""
    return file.is_file() and file.suffix not in (".lock", ".hold")


AGENT = Copilot
