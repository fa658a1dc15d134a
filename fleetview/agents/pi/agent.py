"""Pi: its process, its credential, and where its conversations are."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fleetview.agents.base import Account, BindRequest, BindResult, CliSpec, Fingerprint, Mode, Move, TranscriptRef
from fleetview.agents.pi import runs
from fleetview.agents.pi.binding import Sessions, agent_folder, folder_name
from fleetview.agents.pi.decoder import PiDecoder
from fleetview.agents.toolkit.accounts import folder_account, key_account, provider_key, sole
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.journal import header_of
from fleetview.agents.toolkit.journal_agent import JournalAgent
from fleetview.agents.toolkit.memo import Recent
from fleetview.agents.toolkit.programs import Command
from fleetview.core.model.records import SubagentUpdate
from fleetview.core.model.values import Subagent
from fleetview.host.processes import Process

_CHORES = {"config", "install", "list", "remove", "uninstall", "update"}
_CHORE_FLAGS = ("--version", "-v", "--help", "-h", "--list-models", "--export")


class Pi(JournalAgent):
    name = "pi"
    decoder = PiDecoder
    spec = CliSpec(
        program="pi",
        folder_variable="PI_CODING_AGENT_DIR",
        default_folder=".pi/agent",
        key_variables=("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"),
        interrupt=("\x1b",),
        command_prefixes=("/", "!"),
        steerable=True,
    )

    def __init__(self) -> None:
        super().__init__()
        self._sessions = Sessions(self.gists)
        self._writer_since: Recent[str, float] = Recent()

    def recognise(self, name: str, argv: Sequence[str], executable: str) -> Mode | None:
        command = Command.parse(argv, name)
        if command.program != "pi" and "/pi-coding-agent/dist/" not in command.path:
            return None
        if (
            _CHORES.intersection(command.arguments[:1])
            or command.has(*_CHORE_FLAGS)
            or command.value("--mode") == "rpc"
        ):
            return None
        return Mode.HEADLESS if command.has("-p", "--print") or command.value("--mode") == "json" else Mode.INTERACTIVE

    def bind(self, seat: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        link = self._sessions.link(seat, others)
        if link.binding:
            self._writer_since.put(link.binding.path, seat.process.id.started_at)
        return replace(link, replays=self._sessions.has_resumed(seat, link.binding))

    def account(self, process: Process, provider: str | None, fingerprint: Fingerprint) -> Account | None:
        folder = agent_folder(process)
        if folder is None:
            return None
        logins = Fields.load(folder / "auth.json")
        provider = provider or Fields.load(folder / "settings.json").text("defaultProvider") or sole(logins.names())
        if provider is None:
            return None
        if provider not in logins and (secret := provider_key(process, provider)):
            return key_account(self.name, secret, fingerprint, provider)
        name = folder.parent.name if folder.name == "agent" else folder.name
        return folder_account(self.name, folder, provider, logins.text(provider, "accountId") or None, name)

    def owns(self, path: str) -> bool:
        header = header_of(path)
        return header.text("type") == "session" and "id" in header

    def bind_file(self, path: str) -> TranscriptRef:
        return replace(super().bind_file(path), session_id=header_of(path).text("id") or None)

    def follow_up(self, binding: TranscriptRef, subagent: Subagent) -> SubagentUpdate | None:
        if runs.is_in_background(subagent):
            return runs.background_news(subagent, self._writer_since.get(binding.path))
        prompts = self.gists[binding.path].prompts
        return runs.foreground_news(binding.path, subagent, since=(prompts[0].at if prompts else None) or 0.0)

    def move(self, binding: TranscriptRef, folder: Path) -> Move:
        """Pi could resume the file where it is, but then even its new conversations would stay in the old folder."""
        transcript = Path(binding.path)
        target = folder / "sessions" / folder_name(header_of(binding.path).text("cwd"))
        children = [child for child in runs.children_of(binding.path) if child.parent == transcript.parent]
        return Move([transcript, *children], transcript.parent, target, ("--session", str(target / transcript.name)))


AGENT = Pi
