"""What is particular to Qwen Code: its runtime files, its order of credentials, and what its telemetry tells."""

import json
import os
import re
import time

import pytest

from fleetview.agents.registry import load_agents
from fleetview.agents.toolkit.copying import copy_files
from fleetview.core.model.enums import Activity
from fleetview.core.model.records import Step, SubagentUpdate
from tests.agents.samples import account_or_none, last_turn, only, outline, rows_of, write_rows
from tests.agents.test_binding import bind, pane_of, sessions, stamp


@pytest.fixture
def chat(home, project):
    def write(name, prompt=None, holder=None, age=0):
        path = home / ".qwen/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project)) / f"chats/{name}.jsonl"
        if prompt:
            message = {"parts": [{"text": prompt}]}
            write_rows(path, [{"type": "user", "timestamp": stamp(time.time() - age), "message": message}])
        if holder:
            write_rows(path.with_suffix(".runtime.json"), [{"pid": holder.pid}])
        return path

    return write


def test_twins_are_bound_by_their_runtime_files_before_any_prompt(start, chat):
    twins = {"a": start("qwen"), "b": start("qwen")}
    for name, process in twins.items():
        chat(name, holder=process)
    assert sessions("qwen", *map(pane_of, twins.values())) == ["a", "b"]


def test_the_runtime_file_of_an_earlier_process_with_the_same_pid_binds_nothing(start, chat):
    process = start("qwen")
    os.utime(chat("old", "task", holder=process).with_suffix(".runtime.json"), (5, 5))
    assert sessions("qwen", pane_of(process)) == [None]


def test_the_binding_follows_a_clear(start, chat):
    process, agent = start("qwen"), load_agents()["qwen"]
    first = chat("first", "task", holder=process)
    held = agent.bind(pane_of(process), []).binding
    first.with_suffix(".runtime.json").unlink()
    chat("second", holder=process)
    cleared = agent.bind(pane_of(process, binding=held), []).binding
    assert (held.session_id, cleared.session_id) == ("first", "second")


def test_a_headless_run_takes_the_chat_that_has_its_prompt_and_no_holder(start, chat):
    process = start("qwen", "-p", "task")
    chat("held", "task", holder=start("qwen"))
    chat("other", "another task")
    chat("own", "task")
    assert sessions("qwen", pane_of(process, activity=Activity.UNKNOWN)) == ["own"]


def test_a_release_without_runtime_files_is_bound_by_its_screen_or_its_arguments(start, chat):
    fresh, resumed = start("qwen"), start("qwen", "--resume", "b")
    chat("a", "one", age=1)
    chat("b", "two")
    assert sessions("qwen", pane_of(fresh, "one"), pane_of(resumed)) == ["a", "b"]


def test_a_carried_chat_takes_its_subagents_along(start, chat, tmp_path):
    process = start("qwen")
    project = chat("a", "task", holder=process).parent.parent
    write_rows(project / "subagents/a/agent-1.jsonl", [])
    move = load_agents()["qwen"].move(bind("qwen", pane_of(process)).binding, tmp_path / "other")
    copy_files(load_agents()["qwen"], move)
    copy = tmp_path / "other/projects" / project.name
    assert {str(file.relative_to(copy)) for file in copy.rglob("*.*")} == {"chats/a.jsonl", "subagents/a/agent-1.jsonl"}
    assert move.arguments == ("--resume", "a")


def signed_in(method, **auth):
    return {"security": {"auth": {"selectedType": method, **auth}}}


def with_models(*variables):
    models = [{"id": f"model {number}", "envKey": variable} for number, variable in enumerate(variables)]
    return {**signed_in("openai"), "model": {"name": "model 0"}, "modelProviders": {"openai": models}}


@pytest.mark.parametrize(
    ("user", "of_project", "arguments", "expected"),
    [
        (signed_in("anthropic", apiKey="stored"), {}, (), "key:anthropic"),
        (signed_in("anthropic"), signed_in("openai"), (), "key:openai"),
        (signed_in("anthropic"), {}, ("--auth-type", "openai"), "key:openai"),
        (signed_in("openai"), {}, ("--openai-api-key", "given"), "key:given"),
        (signed_in("gemini", apiKey="stored"), {}, (), "key:stored"),
        (signed_in("gemini", apiKey="${PLAN}"), {}, (), "key:plan"),
        ({**signed_in("gemini"), "env": {"GEMINI_API_KEY": "listed"}}, {}, (), "key:listed"),
        ({"env": {"ANTHROPIC_MODEL": "m", "ANTHROPIC_BASE_URL": "http://localhost"}}, {}, (), "key:anthropic"),
        (signed_in("qwen-oauth"), {}, (), "folder:"),
        (with_models("PLAN", "PLAN"), {}, (), "key:plan"),
        (with_models("PLAN", "ANTHROPIC_API_KEY"), {}, (), None),
        (with_models("PLAN"), {}, ("-m", "unlisted"), None),
        (signed_in("vertex-ai"), {}, (), None),
        ({}, {}, (), None),
    ],
)
def test_the_credential_is_the_one_that_qwen_prefers_or_none(
    start, home, project, user, of_project, arguments, expected
):
    for folder, settings in ((home, user), (project, of_project)):
        (folder / ".qwen").mkdir()
        (folder / ".qwen/settings.json").write_text(f"\ufeff/* Mine. */\r\n{json.dumps(settings)} // The end.")
    process = start("qwen", *arguments, OPENAI_API_KEY="openai", ANTHROPIC_API_KEY="anthropic", PLAN="plan")
    found = account_or_none("qwen", process)
    assert (found and found.key.removesuffix(found.folder or "")) == (expected and f"qwen:{expected}")


@pytest.mark.parametrize(
    ("settings", "environment", "variable"),
    [
        ({}, {}, "OPENAI_API_KEY"),
        (signed_in("gemini"), {}, "GEMINI_API_KEY"),
        ({}, {"ANTHROPIC_MODEL": "m", "ANTHROPIC_BASE_URL": "http://localhost"}, "ANTHROPIC_API_KEY"),
        (with_models("PLAN", "OTHER"), {}, "PLAN"),
    ],
)
def test_run_puts_a_key_where_qwen_will_look(home, settings, environment, variable):
    write_rows(home / ".qwen/settings.json", [settings])
    assert load_agents()["qwen"].spec.choose_key_variable(environment) == variable


def records_of(tmp_path, rows):
    return last_turn("qwen", write_rows(tmp_path / "a.jsonl", rows)).records


def test_each_response_is_one_step_whose_tokens_leave_out_the_cache(tmp_path):
    rows = rows_of("qwen", "steered")
    usages = [row["usageMetadata"] for row in rows if row["type"] == "assistant"]
    steps = {step.id: step.tokens for step in only(Step, records_of(tmp_path, rows))}
    assert list(steps.values()) == [one["totalTokenCount"] - one["cachedContentTokenCount"] for one in usages]


def test_an_answer_is_withdrawn_when_a_steer_follows_it(tmp_path):
    rows = rows_of("qwen", "steered")
    steer = next(row for row in rows if row.get("subtype") == "mid_turn_user_message")
    records = records_of(tmp_path, [*rows, {**steer, "uuid": "late", "parentUuid": rows[-1]["uuid"]}])
    assert records[-1].id not in [step.id for step in only(Step, records[:-1])]
    assert isinstance(records[-1], Step)


def test_a_prompt_leaves_out_what_qwen_adds_to_it(tmp_path):
    rows = rows_of("qwen", "auth")
    rows[0]["message"]["parts"].insert(0, {"text": "<system-reminder>\nA note.\n</system-reminder>\n\n"})
    rows[0]["message"]["parts"] += [{"text": "\n--- Content from referenced files ---"}, {"text": "# Demo"}]
    assert records_of(tmp_path, rows)[0].text == "go #auth"


def test_the_error_of_a_subagent_is_not_its_parents(tmp_path):
    rows = rows_of("qwen", "background-auth")
    assert any("api_error" in json.dumps(row) for row in rows)
    assert "other" not in outline(records_of(tmp_path, rows))


@pytest.mark.parametrize(
    ("display", "report", "outcome"),
    [
        ({"status": "completed", "terminateReason": "GOAL"}, "Found it", "completed"),
        (
            {"status": "completed", "terminateReason": "GOAL"},
            "(subagent produced no model-visible output)",
            "empty_result",
        ),
        ({"status": "failed", "terminateReason": "MAX_TURNS"}, "Half of it", "turn_budget"),
        ({"status": "failed", "terminateReason": "TIMEOUT"}, "Half of it", "failed"),
        ({"status": "failed", "terminateReason": "Model stream ended with empty response text."}, "", "empty_result"),
        ({"status": "cancelled"}, "", "interrupted"),
    ],
)
def test_a_subagent_ends_as_its_display_says_although_its_call_succeeds(tmp_path, display, report, outcome):
    rows = rows_of("qwen", "delegate-auth")
    result = next(row for row in rows if row["type"] == "tool_result")
    result["toolCallResult"]["resultDisplay"] = display
    result["message"]["parts"][0]["functionResponse"]["response"] = {"output": report}
    assert only(SubagentUpdate, records_of(tmp_path, rows))[-1].subagent.outcome == outcome
