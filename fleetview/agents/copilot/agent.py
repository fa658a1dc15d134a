"""GitHub Copilot CLI: its processes, its credential, and where its conversations are."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from fleetview.agents.base import Account, BindRequest, BindResult, Candidate, CliSpec, Fingerprint, Mode, Move, Options
from fleetview.agents.copilot.account import GITHUB_TOKENS, PROVIDER_KEYS, account_of, key_variable
from fleetview.agents.copilot.binding import SESSIONS, CopilotBinder
from fleetview.agents.copilot.decoder import CopilotDecoder
from fleetview.agents.toolkit.headers import header_of
from fleetview.agents.toolkit.jsonl_agent import JsonlAgent
from fleetview.agents.toolkit.programs import HELP_FLAGS, Command, has_flag
from fleetview.agents.toolkit.workers import WorkerFinder
from fleetview.core.model.ids import TranscriptRef
from fleetview.host.processes import Process
from fleetview.host.tail import files_like

_ENTRY_POINTS = ("/@github/copilot/npm-loader.js", "/@github/copilot/index.js")
# With these flags, the program serves an editor or a script.
_OTHER_FLAGS = (*HELP_FLAGS, "--acp", "--server", "--headless", "--stdio")

_OPTIONS = Options.named(
    switches="""
        --allow-all --allow-all-paths --allow-all-tools --allow-all-urls --assisted-approval --autopilot
        --disable-builtin-mcps --disallow-temp-dir --enable-all-github-mcp-tools --experimental --no-ask-user
        --no-custom-instructions --no-experimental --no-remote --no-remote-export --plan --yolo
    """,
    valued="""
        --add-dir --add-github-mcp-tool --add-github-mcp-toolset --additional-mcp-config --agent --context
        --disable-mcp-server --effort --enable-mcp-server --max-ai-credits --max-autopilot-continues --mode --model
        --plugin-dir --reasoning-effort
    """,
    lists="--allow-tool --allow-url --available-tools --deny-tool --deny-url --excluded-tools --secret-env-vars",
    left="""
        --banner --config-dir --continue --interactive --log-dir --log-level --name --no-auto-update --no-color
        --no-mouse --resume --screen-reader --session-id -C -i -n -r
    """,
)


class Copilot(JsonlAgent):
    """The adapter for GitHub Copilot CLI."""

    name = "copilot"
    decoder = CopilotDecoder
    spec = CliSpec(
        program="copilot",
        folder_variable="COPILOT_HOME",
        default_folder=".copilot",
        key_variables=(*GITHUB_TOKENS, *PROVIDER_KEYS),
        choose_key_variable=key_variable,
        # Escape alone closes a dialog. A second one would count only within half a second, and can undo the prompt.
        interrupt=("\x1b", "\x03"),
        submit_pause=0.3,
        suffix=" ",
        command_prefixes=("/", "!"),
        steerable=True,
        prompt_flag="--interactive",
        options=_OPTIONS,
    )

    def __init__(self) -> None:
        super().__init__()
        self._binder = CopilotBinder(self.summaries, WorkerFinder(self))

    def recognise(self, name: str, argv: Sequence[str], executable: str) -> Mode | None:
        command = Command.parse(argv, name)
        if command.program != "copilot" and not command.path.endswith(_ENTRY_POINTS):
            return None
        # A conversation takes no operand, so any is a chore, or a command of the AWS tool that has the same name.
        if command.has(*_OTHER_FLAGS) or command.certain_subcommand(_OPTIONS.switches, _OPTIONS.lists):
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


def _is_worth_moving(file: Path) -> bool:
    """A copy of a lock would make the session look as if it were in use."""
    return file.is_file() and file.suffix not in (".lock", ".hold")


AGENT = Copilot
