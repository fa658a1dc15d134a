"""The permission mode and the model that Claude Code had last. On a resume, its options outrank its own records."""

from collections.abc import Sequence

from fleetview.agents.claude.options import OPTIONS
from fleetview.agents.claude.prompts import chosen_model
from fleetview.agents.toolkit.latest import below_last_rule, mode_in, rows_since
from fleetview.agents.toolkit.options import has_option, value_of, without

_BYPASS = "bypassPermissions"
_SKIP = "--dangerously-skip-permissions"
_ALLOW_SKIP = "--allow-dangerously-skip-permissions"
_FOOTERS = {
    "plan": r"^\s*⏸ plan mode on",
    "default": r"^\s*(⏸ manual mode on|\? for shortcuts)",
    "dontAsk": r"^\s*⏵⏵ don.t ask on",
    "acceptEdits": r"^\s*⏵⏵ accept edits on",
    "auto": r"^\s*⏵⏵ auto mode on",
    _BYPASS: r"^\s*⏵⏵ bypass permissions on",
}


def as_recorded(path: str, options: tuple[str, ...], since: float) -> tuple[str, ...]:
    return _with_model(path, _with_mode(options, _recorded_mode(path, since)), since)


def as_shown(rows: Sequence[str], options: tuple[str, ...]) -> tuple[str, ...]:
    """Shift+Tab is not recorded until the next prompt."""
    return _with_mode(options, mode_in(below_last_rule(rows), _FOOTERS))


def _recorded_mode(path: str, since: float) -> str | None:
    """A row that has only the mode has no time, so it counts only if it follows a prompt of this process."""
    latest = None
    for row in rows_since(path, since, b'"permissionMode"'):
        latest = latest or row.text("permissionMode")
        if "timestamp" in row and row.text("permissionMode"):
            return latest if latest in _FOOTERS else None
    return None


def _with_mode(options: tuple[str, ...], mode: str | None) -> tuple[str, ...]:
    launched = _BYPASS if has_option(options, OPTIONS, _SKIP) else value_of(options, OPTIONS, "--permission-mode")
    if mode in (None, launched):
        return options
    others = without(options, OPTIONS, _SKIP, "--permission-mode")
    if launched == _BYPASS and _ALLOW_SKIP not in others:
        others = (*others, _ALLOW_SKIP)
    return *others, f"--permission-mode={mode}"


def _with_model(path: str, options: tuple[str, ...], since: float) -> tuple[str, ...]:
    """After /model, the first reply has the model's id. Before one, Claude Code's own records must do."""
    replied = ""
    for row in rows_since(path, since, b"Set model to", b'"type":"assistant"'):
        model = row.text("message", "model")
        text = row.prose("message", "content")
        if model and model != "<synthetic>":
            replied = model
        elif row.text("type") == "user" and chosen_model(text):
            others = without(options, OPTIONS, "--model")
            context = "[1m]" if "1M context" in text else ""
            return (*others, f"--model={replied}{context}") if replied else others
    return options
