"""A restart gives an agent the permission mode and the model that it had last. The rows follow real ones."""

import shlex
from datetime import UTC, datetime

import pytest

from fleetview.agents.registry import load_agents
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.records import Prompt
from tests.agents.samples import only, opened, rows_of, whole, write_opencode, write_rows

STARTED = 1_800_000_000
RULE = "─" * 40


def at(seconds):
    return datetime.fromtimestamp(STARTED + seconds, UTC).isoformat()


def prompt(seconds, mode):
    return {"type": "user", "timestamp": at(seconds), "permissionMode": mode, "message": {"content": "go"}}


def mode(name):
    return {"type": "permission-mode", "permissionMode": name}


def reply(model):
    return {"type": "assistant", "timestamp": at(9), "message": {"model": model}}


def chosen(name):
    text = f"<local-command-stdout>Set model to `{name}` and saved as your default</local-command-stdout>"
    return {"type": "user", "timestamp": at(5), "message": {"content": text}}


def applied(profile, approval="on-request", seconds=5):
    settings = {"model": "sol", "approval_policy": approval, "active_permission_profile": {"id": profile}}
    payload = {"type": "thread_settings_applied", "thread_settings": {**settings, "reasoning_effort": "low"}}
    return {"type": "event_msg", "timestamp": at(seconds), "payload": payload}


def event(kind, **data):
    return {"type": f"session.{kind}", "timestamp": at(5), "data": data}


@pytest.mark.parametrize(
    ("agent", "launched", "rows", "expected"),
    [
        ("claude", "--bare", [prompt(5, "acceptEdits"), mode("plan")], "--bare --permission-mode=plan"),
        ("claude", "--permission-mode plan", [prompt(-60, "acceptEdits"), mode("acceptEdits")], None),
        ("claude", "--dangerously-skip-permissions", [prompt(5, "bypassPermissions")], None),
        (
            "claude",
            "--dangerously-skip-permissions",
            [prompt(5, "default")],
            "--allow-dangerously-skip-permissions --permission-mode=default",
        ),
        ("claude", "--model opus", [reply("claude-haiku-5")], None),
        ("claude", "--model opus", [chosen("Sonnet 5.6"), reply("claude-sonnet-5-6")], "--model=claude-sonnet-5-6"),
        ("claude", "--model opus", [reply("claude-opus-5-6"), chosen("Sonnet 5.6")], ""),
        ("codex", "--yolo", [applied(":read-only")], "--sandbox=read-only --ask-for-approval=on-request --model sol"),
        ("codex", "--yolo -m sol", [applied("mine")], "-m sol --ask-for-approval=on-request"),
        ("codex", "-s read-only", [applied(":danger-full-access", "never", seconds=-60)], None),
        ("codex", "-s workspace-write -m sol", [applied(":workspace")], None),
        (
            "codex",
            "-m sol -c model_reasoning_effort=high",
            [applied(":workspace")],
            "-m sol --config=model_reasoning_effort=low",
        ),
        ("copilot", "--autopilot", [event("mode_changed", newMode="plan")], "--mode=plan"),
        ("copilot", "--yolo", [event("permissions_changed", previousAllowAllPermissions=True)], ""),
        ("copilot", "--model a", [event("model_change", newModel="b", source="startup")], None),
        (
            "pi",
            "--model a",
            [{"type": "model_change", "timestamp": at(5), "provider": "p", "modelId": "b"}],
            "--provider p --model b",
        ),
        ("qwen", "-m a", [{"type": "assistant", "timestamp": at(5), "model": "b"}], "--model=b"),
    ],
)
def test_what_this_process_recorded_outranks_its_options(tmp_path, agent, launched, rows, expected):
    path = tmp_path / "transcript.jsonl"
    write_rows(path, rows)
    path.write_text(path.read_text().replace('": ', '":'))
    options = load_agents()[agent].options_as_recorded(TranscriptRef(str(path)), tuple(shlex.split(launched)), STARTED)
    assert shlex.join(options) == (launched if expected is None else expected)


def test_opencode_goes_on_with_the_agent_of_its_last_prompt(tmp_path):
    rows = rows_of("opencode", "empty")
    for row in rows:
        if row["table"] == "message":
            row["data"]["agent"] = "plan"
    write_opencode(tmp_path / "opencode.db", rows)
    agent, binding = opened("opencode", tmp_path / "opencode.db")
    assert agent.options_as_recorded(binding, ("--agent", "build"), 0) == ("--agent", "plan")
    assert agent.options_as_recorded(binding, ("--agent", "build"), 1e11) == ("--agent", "build")


@pytest.mark.parametrize(
    ("agent", "rows", "expected"),
    [
        ("claude", [RULE, "❯", RULE, "  ⏸ plan mode on (shift+tab to cycle)"], "--permission-mode=plan"),
        ("claude", ["  ⏵⏵ bypass permissions on", RULE, "❯", RULE, "  my own status line"], ""),
        ("qwen", [RULE, "* Type", RULE, "  ⏸ Ask permissions (shift + tab to cycle)"], "--approval-mode=default"),
        ("qwen", ["  YOLO mode (shift + tab to cycle)", RULE, "* Type", RULE], ""),
        ("gemini", [RULE, " plan Shift+Tab to manual", "▄▄▄▄", " >   Type", "▀▀▀▀"], "--approval-mode=plan"),
        ("gemini", ["✦ It says:", " YOLO Ctrl+Y", "▄▄▄▄", " > an old prompt", "▀▀▀▀"], ""),
    ],
)
def test_the_mode_is_read_from_the_footer_and_never_from_the_conversation(agent, rows, expected):
    assert shlex.join(load_agents()[agent].options_as_shown(rows, ())) == expected


def test_geminis_note_on_leaving_plan_mode_is_no_prompt(tmp_path):
    rows = rows_of("gemini", "tools")
    note = "User has manually exited Plan Mode. Switching to Default mode (edits will require confirmation)."
    write_rows(tmp_path / "chat.jsonl", [*rows, {"id": "n", "type": "user", "content": [{"text": note}]}])
    assert note not in [record.text for record in only(Prompt, whole("gemini", tmp_path / "chat.jsonl").records)]
