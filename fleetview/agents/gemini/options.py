"""Gemini CLI's options, and those that give it the approval mode that it had last."""

from collections.abc import Sequence

from fleetview.agents.base import Options
from fleetview.agents.toolkit.latest import mode_in
from fleetview.agents.toolkit.options import without

OPTIONS = Options.named(
    is_yargs=True,
    switches="""
        --accept-raw-output-risk -d --debug --ignore-env --raw-output -s --sandbox --screen-reader --skip-trust -y
        --yolo
    """,
    valued="--approval-mode -m --model",
    lists="--admin-policy --allowed-mcp-server-names --allowed-tools -e --extensions --include-directories --policy",
    left="-r --resume -w --worktree",
    left_valued="-i -o --output-format -p --prompt --prompt-interactive --session-file --session-id",
)

_INDICATORS = {
    "plan": r"^\s*plan Shift\+Tab to",
    "default": r"^\s*Shift\+Tab to accept edits",
    "auto_edit": r"^\s*auto-accept edits Shift\+Tab to",
    "yolo": r"^\s*YOLO Ctrl\+Y",
}


def as_shown(rows: Sequence[str], options: tuple[str, ...]) -> tuple[str, ...]:
    """Gemini records its mode nowhere. It shows it in the row above the input box."""
    tops = [index for index, row in enumerate(rows) if row.startswith("▄▄▄")]
    if not tops or tops[-1] < len(("rule", "indicator")) or not rows[tops[-1] - 2].startswith("───"):
        return options
    mode = mode_in([rows[tops[-1] - 1]], _INDICATORS)
    if mode is None:
        return options
    return *without(options, OPTIONS, "--approval-mode", "-y", "--yolo"), f"--approval-mode={mode}"
