"""What is particular to Copilot CLI: its locks, its order of credentials, and events that only look like ends."""

import os
import time

import pytest

from fleetview.agents.registry import load_agents
from fleetview.agents.toolkit.copying import copy_files
from fleetview.core.model.enums import Activity
from fleetview.core.model.records import Step, SubagentUpdate
from tests.agents.samples import account_or_none, last_turn, only, outline, rows_of, write_rows
from tests.agents.test_binding import bind, pane_of, sessions, stamp

BYOK = {"COPILOT_PROVIDER_BASE_URL": "http://localhost"}


@pytest.fixture
def session(home, project):
    def write(name, *prompts, holder=None):
        folder = home / ".copilot/session-state" / name
        at = stamp(time.time())
        rows = [{"type": "session.start", "data": {"context": {"cwd": str(project)}}, "timestamp": at}]
        rows += [{"type": "user.message", "data": {"content": prompt}, "timestamp": at} for prompt in prompts]
        if prompts:
            write_rows(folder / "events.jsonl", rows)
        if holder:
            write_rows(folder / f"inuse.{holder.pid}.lock", [holder.pid])
        return folder

    return write


def test_twins_are_bound_by_their_locks_before_any_prompt(start, session):
    twins = {"a": start("copilot"), "b": start("copilot")}
    for name, process in twins.items():
        session(name, holder=process)
    assert sessions("copilot", *map(pane_of, twins.values())) == ["a", "b"]


def test_the_lock_of_an_earlier_process_with_the_same_pid_binds_nothing(start, session):
    process = start("copilot")
    os.utime(session("old", "task", holder=process) / f"inuse.{process.pid}.lock", (5, 5))
    assert sessions("copilot", pane_of(process, "task")) == [None]


def test_the_binding_follows_the_lock_to_a_session_that_was_there_before(start, session):
    process, agent = start("copilot"), load_agents()["copilot"]
    first, second = session("first", "task", holder=process), session("second", "task")
    held = agent.bind(pane_of(process, "task"), []).binding
    (first / f"inuse.{process.pid}.lock").rename(second / f"inuse.{process.pid}.lock")
    resumed = agent.bind(pane_of(process, "task", binding=held), []).binding
    assert (held.session_id, resumed.session_id) == ("first", "second")


@pytest.mark.parametrize(("shown", "expected"), [(["one"], "a"), (["two"], "b"), ([], "fresh"), (["other"], None)])
def test_the_screen_chooses_among_the_sessions_of_one_process(start, session, shown, expected):
    process = start("copilot")
    session("a", "one", holder=process)
    session("b", "two", holder=process)
    session("fresh", holder=process)
    session("unlocked", "other")
    assert sessions("copilot", pane_of(process, *shown)) == [expected]


def test_a_run_that_has_removed_its_lock_is_found_among_the_sessions_that_no_one_holds(start, session):
    process = start("copilot", "-p", "task")
    session("held", "task", holder=start("copilot"))
    session("own", "task")
    assert sessions("copilot", pane_of(process, activity=Activity.UNKNOWN)) == ["own"]


def test_a_carried_session_leaves_its_lock_behind(start, session, tmp_path):
    process = start("copilot")
    write_rows(session("a", "task", holder=process) / "checkpoints/index.md", [])
    move = load_agents()["copilot"].move(bind("copilot", pane_of(process)).binding, tmp_path / "other")
    copy_files(load_agents()["copilot"], move)
    copy = tmp_path / "other/session-state/a"
    assert {str(file.relative_to(copy)) for file in copy.rglob("*.*")} == {"events.jsonl", "checkpoints/index.md"}
    assert move.arguments == ("--resume=a",)


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"GITHUB_TOKEN": "c"}, "c"),
        ({"GITHUB_TOKEN": "c", "GH_TOKEN": "b"}, "b"),
        ({"GH_TOKEN": "b", "COPILOT_GITHUB_TOKEN": "a", "COPILOT_PROVIDER_API_KEY": "unused"}, "a"),
        ({"GITHUB_TOKEN": "c", "CODESPACES": "true"}, None),
        ({"GH_TOKEN": "ghp_classic"}, None),
        ({**BYOK, "GH_TOKEN": "b", "COPILOT_PROVIDER_API_KEY": "key"}, "key"),
        ({**BYOK, "COPILOT_PROVIDER_API_KEY": "key", "COPILOT_PROVIDER_BEARER_TOKEN": "bearer"}, "bearer"),
        ({**BYOK, "COPILOT_PROVIDER_API_KEY": "key", "COPILOT_PROVIDER_API_KEY_COMMAND": "cat"}, None),
        ({**BYOK, "GH_TOKEN": "b"}, None),
    ],
)
def test_the_credential_is_the_one_that_copilot_prefers_or_none(start, environment, expected):
    found = account_or_none("copilot", start("copilot", **environment))
    assert (found and found.key) == (expected and f"copilot:key:{expected}")


def test_run_gives_a_key_to_the_provider_if_there_is_one_and_else_to_github():
    choose = load_agents()["copilot"].spec.choose_key_variable
    assert (choose(BYOK), choose({})) == ("COPILOT_PROVIDER_API_KEY", "COPILOT_GITHUB_TOKEN")


def test_a_login_is_known_by_its_user(start, home):
    (home / ".copilot").mkdir()
    config = '\ufeff// Managed.\r\n{"lastLoggedInUser": {"host": "https://github.com", "login": "me"}}'
    (home / ".copilot/config.json").write_text(config)
    assert load_agents()["copilot"].account(start("copilot"), None, str).identity == "https://github.com/me"


def records_of(tmp_path, rows):
    return last_turn("copilot", write_rows(tmp_path / "a.jsonl", rows)).records


def event(kind, **data):
    return {"type": kind, "data": data, "id": kind}


def test_the_end_of_a_step_that_called_a_tool_is_no_stop(tmp_path):
    rows = rows_of("copilot", "steered")
    for length in range(1, len(rows)):
        assert "finished" not in outline(records_of(tmp_path, rows[:length]))


@pytest.mark.parametrize(("dropped", "ending"), [(1, "finished?"), (2, "cut_off?")])
def test_the_last_attempt_after_responses_that_were_dropped_is_cut_off(tmp_path, dropped, ending):
    start, end = event("assistant.turn_start"), event("assistant.turn_end")
    rows = [event("user.message", content="go"), *[start, end] * dropped]
    rows += [start, event("assistant.message", content="Every rule holds except", turnId="2"), end]
    assert outline(records_of(tmp_path, rows)) == f"prompt text {ending}"


def test_tokens_leave_out_what_was_read_from_the_cache(tmp_path):
    rows = rows_of("copilot", "steered")
    usages = [row["data"]["usage"] for row in rows if row["type"] == "session.usage_record"]
    steps = {step.id: step.tokens for step in only(Step, records_of(tmp_path, rows))}
    assert list(steps.values()) == [one["inputTokens"] - one["cacheReadTokens"] + one["outputTokens"] for one in usages]


@pytest.mark.parametrize("injected", [{"isAutopilotContinuation": True}, {"source": "hook"}])
def test_an_answer_is_withdrawn_when_copilot_makes_the_model_go_on(tmp_path, injected):
    going_on = [event("user.message", content="Go on", **injected), event("assistant.turn_start")]
    records = records_of(tmp_path, rows_of("copilot", "steered") + going_on)
    assert outline(records).count("prompt") == 1
    assert isinstance(records[-1], Step)


@pytest.mark.parametrize("cause", [event("system.notification"), event("user.message", content="?", source="novel")])
def test_a_reply_to_something_else_is_a_turn_of_its_own(tmp_path, cause):
    rows = [*rows_of("copilot", "steered"), cause]
    assert outline(records_of(tmp_path, rows)).endswith("finished?")
    rows += [event("assistant.turn_start"), event("assistant.message", content="Noted"), event("assistant.turn_end")]
    assert outline(records_of(tmp_path, rows)).endswith("finished? wake text finished?")


def test_a_background_run_is_awaited_until_its_result_is_fetched_even_with_no_notification(tmp_path):
    rows = [row for row in rows_of("copilot", "background") if row["type"] != "system.notification"]
    records = records_of(tmp_path, rows)
    assert outline(records).endswith("child:completed call result absorbed text finished?")
    assert only(SubagentUpdate, records)[-1].subagent.answer == "Survey is done."


def test_an_abort_ends_a_subagent_but_no_finished_turn(tmp_path):
    rows = rows_of("copilot", "background")
    waiting = rows[: [row["type"] for row in rows].index("subagent.completed")]
    assert outline(records_of(tmp_path, [*waiting, event("abort")])).endswith("child:interrupted interrupted")
    assert outline(records_of(tmp_path, [*rows, event("abort")])).endswith("finished?")
