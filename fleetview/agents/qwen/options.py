"""Qwen's options, and those that give it the approval mode and the model that it had last."""

from collections.abc import Sequence

from fleetview.agents.base import Options
from fleetview.agents.toolkit.latest import below_last_rule, mode_in, rows_since
from fleetview.agents.toolkit.options import has_option, without

OPTIONS = Options.named(
    is_yargs=True,
    switches="""
        --bare --chat-recording -d --debug --experimental-lsp --insecure --openai-logging -s --safe-mode --sandbox
        --screen-reader --telemetry --telemetry-log-prompts -y --yolo
    """,
    valued="""
        --append-system-prompt --approval-mode --auth-type --channel --json-file -m --max-session-turns
        --max-subagent-depth --max-tool-calls --max-wall-time --mcp-config --model --openai-base-url
        --openai-logging-dir --output-style --proxy --sandbox-image --system-prompt --telemetry-otlp-endpoint
        --telemetry-otlp-protocol --telemetry-outfile --telemetry-target
    """,
    lists="""
        --add-dir --allowed-mcp-server-names --allowed-tools --core-tools --disabled-slash-commands -e --exclude-tools
        --extensions --fallback-model --include-directories
    """,
    left="-c --continue --fork-session --include-partial-messages -r --resume --worktree",
    left_valued="""
        -i --input-file --input-format --json-fd --json-schema -o --output-format -p --prompt --prompt-interactive
        --session-id
    """,
    secret="--openai-api-key",
)

_FOOTERS = {
    "plan": r"^\s*plan mode \(",
    "default": r"^\s*⏸ Ask permissions",
    "auto-edit": r"^\s*auto-accept edits \(",
    "auto": r"^\s*Auto mode \(",
    "yolo": r"^\s*YOLO mode \(",
}


def as_shown(rows: Sequence[str], options: tuple[str, ...]) -> tuple[str, ...]:
    """Qwen records its mode nowhere."""
    mode = mode_in(below_last_rule(rows), _FOOTERS)
    if mode is None:
        return options
    return *without(options, OPTIONS, "--approval-mode", "-y", "--yolo"), f"--approval-mode={mode}"


def as_recorded(path: str, options: tuple[str, ...], since: float) -> tuple[str, ...]:
    """A reply may come from a fallback, which is no choice of the user's."""
    if has_option(options, OPTIONS, "--fallback-model"):
        return options
    for row in rows_since(path, since, b'"assistant"'):
        if row.text("type") == "assistant" and row.text("model"):
            return *without(options, OPTIONS, "-m", "--model"), f"--model={row.text('model')}"
    return options
