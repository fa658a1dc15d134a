"""The permissions and the model that a thread had last.

A resume restores its permissions, unless an option names others. It takes the model from the settings.
"""

import os

from fleetview.agents.codex.options import OPTIONS
from fleetview.agents.codex.rollouts import thread_of
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.latest import rows_since
from fleetview.agents.toolkit.options import has_option, options_in, value_of, without

_FULL_ACCESS = "danger-full-access"
_BYPASS_FLAGS = ("--yolo", "--dangerously-bypass-approvals-and-sandbox")
_SANDBOX_FLAGS = ("-s", "--sandbox")
_APPROVAL_FLAGS = ("-a", "--ask-for-approval")
_PRESET_FLAGS = ("--full-auto", "--approve-for-me")
_SANDBOXES = {":read-only": "read-only", ":workspace": "workspace-write", ":danger-full-access": _FULL_ACCESS}
_CONFIG_FLAGS = ("-c", "--config")
_EFFORT = "model_reasoning_effort"


def as_recorded(path: str, options: tuple[str, ...], since: float) -> tuple[str, ...]:
    settings = _latest_settings(path, since)
    if not settings:
        return options
    return _with_model(_with_permissions(options, settings), settings)


def folder_arguments(path: str, options: tuple[str, ...], folder: str) -> tuple[str, ...]:
    """Started in another folder than its thread's, as after `--worktree`, Codex asks which to use."""
    own = thread_of(path).cwd
    is_elsewhere = os.path.isabs(own) and os.path.realpath(own) != os.path.realpath(folder)  # noqa: PTH117
    return ("--cd", own) if is_elsewhere and not has_option(options, OPTIONS, "-C", "--cd") else ()


def _latest_settings(path: str, since: float) -> JsonObject:
    for row in rows_since(path, since, b'"turn_context"', b'"thread_settings_applied"'):
        settings = (
            row.child("payload") if row.text("type") == "turn_context" else row.child("payload", "thread_settings")
        )
        if settings:
            return settings
    return JsonObject()


def _sandbox_in(settings: JsonObject) -> str | None:
    """None for a profile of the user's own, which no option names."""
    profile = settings.text("active_permission_profile", "id")
    if profile:
        return _SANDBOXES.get(profile)
    if settings.text("permission_profile", "type") == "disabled":
        return _FULL_ACCESS
    named = settings.text("sandbox_policy", "type") or settings.text("sandbox_policy", "mode")
    return named if named in _SANDBOXES.values() else None


def _override(options: tuple[str, ...], name: str) -> str | None:
    values = [option.value for option in options_in(options, OPTIONS) if option.flag in _CONFIG_FLAGS]
    named = [value.partition("=")[2] for value in values if value.partition("=")[0].strip() == name]
    return named[-1].strip(" \"'") if named else None


def _without_overrides(options: tuple[str, ...], *names: str) -> tuple[str, ...]:
    words: list[str] = []
    for option in options_in(options, OPTIONS):
        if option.flag not in _CONFIG_FLAGS or option.value.partition("=")[0].strip() not in names:
            words += option.words
    return tuple(words)


def _named_permissions(options: tuple[str, ...]) -> tuple[str | None, str | None]:
    """The sandbox and the policy for approvals, where the options name them."""
    if has_option(options, OPTIONS, *_BYPASS_FLAGS):
        return _FULL_ACCESS, "never"
    preset = "workspace-write" if has_option(options, OPTIONS, *_PRESET_FLAGS) else None
    sandbox = value_of(options, OPTIONS, *_SANDBOX_FLAGS) or preset or _override(options, "sandbox_mode")
    return sandbox, value_of(options, OPTIONS, *_APPROVAL_FLAGS) or _override(options, "approval_policy")


def _with_permissions(options: tuple[str, ...], settings: JsonObject) -> tuple[str, ...]:
    approval = settings.text("approval_policy")
    sandbox = _sandbox_in(settings)
    if not sandbox and "active_permission_profile" not in settings:
        return options
    named_sandbox, named_approval = _named_permissions(options)
    has_left_reviewer = "--approve-for-me" in options and settings.text("approvals_reviewer") == "user"
    if named_sandbox in (None, sandbox) and named_approval in (None, approval) and not has_left_reviewer:
        return options

    others = without(options, OPTIONS, *_BYPASS_FLAGS, *_SANDBOX_FLAGS, *_APPROVAL_FLAGS, *_PRESET_FLAGS)
    others = _without_overrides(others, "sandbox_mode", "approval_policy")
    if sandbox:
        others = (*others, f"--sandbox={sandbox}")
    return (*others, f"--ask-for-approval={approval}") if approval else others


def _with_model(options: tuple[str, ...], settings: JsonObject) -> tuple[str, ...]:
    model = settings.text("model")
    if model and model != value_of(options, OPTIONS, "-m", "--model"):
        options = (*without(options, OPTIONS, "-m", "--model"), "--model", model)
    effort = settings.text("reasoning_effort") or settings.text("effort")
    # A new override would keep Codex from its daemon, which still holds the thread's lock.
    if effort.isalpha() and _override(options, _EFFORT) not in (None, effort):
        options = (*_without_overrides(options, _EFFORT), f"--config={_EFFORT}={effort}")
    return options
