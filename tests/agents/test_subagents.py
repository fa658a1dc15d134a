import shutil

import pytest
from msgspec.structs import replace

from fleetview.agents.base import TranscriptError
from fleetview.agents.pi.runs import background_update
from fleetview.core.model.enums import Outcome
from fleetview.core.model.records import SubagentUpdate
from tests.agents.samples import FIXTURES, last_turn, news_of, only, opened, outline, rows_of, write_rows

CODEX_CHILD = "01a2ae48-a09d-7ed3-a341-d25f7ff19461"
PI_RUN = "fl-my39zdf2-21lzn8"


def updates(name, path):
    return [record.subagent for record in only(SubagentUpdate, last_turn(name, path).records)]


def test_a_claude_subagent_has_the_error_from_its_own_transcript():
    run = updates("claude", FIXTURES / "claude/delegate-limit.jsonl")[-1]
    assert (run.outcome, run.error) == (Outcome.BACKEND_EXHAUSTED, "You've hit your 5-hour limit · resets 7pm (UTC)")
    assert updates("claude", FIXTURES / "claude/delegate-empty.jsonl")[-1].diagnostics == ("EMPTY_RESULT",)


def test_a_claude_subagent_shows_progress_and_is_ended_only_by_its_notice():
    agent, binding = opened("claude", path := FIXTURES / "claude/delegate-limit.jsonl")
    update = news_of(agent, binding, updates("claude", path)[1])
    assert update.at > 1798220000
    assert (update.subagent.outcome, update.subagent.awaited) == (Outcome.OPEN, False)


def test_a_claude_notice_during_another_turn_is_absorbed(tmp_path):
    *rows, notice, _, _ = rows_of("claude", "prompt-beside-subagent-ended")
    rows.append(
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": notice["message"]["content"]}}
    )
    assert outline(last_turn("claude", write_rows(tmp_path / "a.jsonl", rows)).records).endswith(
        "child:completed absorbed"
    )


@pytest.fixture
def codex_parent(tmp_path):
    """Its child is filed under the next day, as one that starts after midnight is."""
    child = rows_of("codex", "auth-key")
    child[0]["payload"] |= {"id": CODEX_CHILD, "thread_source": "subagent"}
    write_rows(tmp_path / f"a/sessions/2026/12/26/rollout-t-{CODEX_CHILD}.jsonl", child)
    return write_rows(tmp_path / "a/sessions/2026/12/25/rollout-t-parent.jsonl", rows_of("codex", "delegate-auth"))


def test_a_codex_subagent_fails_in_its_own_rollout_only(codex_parent):
    agent, binding = opened("codex", codex_parent)
    (running,) = updates("codex", codex_parent)
    ended = news_of(agent, binding, replace(running, transcript=None)).subagent
    assert (ended.outcome, ended.description) == (Outcome.BACKEND_ERROR, "Survey the repo #auth")
    assert "401 Unauthorized" in ended.error


@pytest.fixture
def pi_parent(tmp_path):
    """The child's file also holds a later run, which went well."""
    child = rows_of("pi", "subagent-auth/child")
    later = [{**row, "timestamp": "2026-12-25T20:00:00Z"} for row in rows_of("pi", "subagent")[3:]]
    path, log, rows = tmp_path / "a/child.jsonl", rows_of("pi", "subagent-auth/run"), rows_of("pi", "subagent-auth")
    log[0]["backendSessionId"], rows[0]["cwd"] = str(write_rows(path, child + later)), str(tmp_path)
    write_rows(tmp_path / f".pi/fleet/conversations/{PI_RUN}.jsonl", log)
    return write_rows(tmp_path / "a/parent.jsonl", rows)


def test_a_pi_run_has_the_real_error_from_its_part_of_the_child_transcript(pi_parent):
    run = updates("pi", pi_parent)[-1]
    assert run.outcome is Outcome.BACKEND_ERROR
    assert "invalid x-api-key" in run.error


def test_a_pi_run_that_spent_its_budget_keeps_its_partial():
    run = updates("pi", FIXTURES / "pi/subagent-budget.jsonl")[-1]
    assert (run.error, run.partial) == ("hit turn budget (3) mid-task", "Step 3: still checking the rules.")


def test_a_pi_run_without_a_result_has_vanished_once_the_next_prompt_comes(tmp_path):
    rows = rows_of("pi", "subagent")
    agent, binding = opened("pi", path := write_rows(tmp_path / "a.jsonl", [*rows[:5], rows[3]]))
    run = only(SubagentUpdate, agent.page(binding, None).records)[-1].subagent
    assert (run.outcome, run.diagnostics) == (Outcome.WORKER_EXITED, ("WORKER_EXITED_WITHOUT_RESULT",))
    assert updates("pi", path) == []


@pytest.mark.parametrize(
    ("events", "outcome", "words"),
    [
        ([], Outcome.OPEN, None),
        ([{"type": "phase:completed", "summary": "Done."}, {"type": "run:completed"}], Outcome.COMPLETED, "Done."),
        ([{"type": "phase:completed", "summary": ""}, {"type": "run:completed"}], Outcome.EMPTY_RESULT, "no output"),
        ([{"type": "run:aborted", "reason": "process-gone (probe)"}], Outcome.WORKER_EXITED, "is gone"),
        ([{"type": "run:aborted", "reason": "user-abort"}], Outcome.INTERRUPTED, "user-abort"),
        (
            [{"type": "phase:failed", "error": "hit turn budget (3)"}, {"type": "run:aborted"}],
            Outcome.TURN_BUDGET,
            "(3)",
        ),
    ],
)
def test_a_pi_run_in_the_background_ends_as_its_log_says(pi_parent, tmp_path, events, outcome, words):
    pi_parent.write_text(pi_parent.read_text().replace('"status": "failed"', '"status": "background"'))
    write_rows(tmp_path / f".pi/fleet/runs/{PI_RUN}.jsonl", [{"type": "run:started", "ts": 1798220374958}, *events])
    agent, binding = opened("pi", pi_parent)
    running = updates("pi", pi_parent)[-1]
    run = news_of(agent, binding, running).subagent
    assert run.outcome is outcome
    assert words is None or words in (run.answer or run.error)
    if not events:
        assert background_update(running, process_started_at=1798230000).subagent.outcome is Outcome.WORKER_EXITED


@pytest.mark.parametrize(
    ("reason", "outcome"),
    [("GOAL", Outcome.COMPLETED), ("MAX_TURNS", Outcome.TURN_BUDGET), ("ERROR_NO_COMPLETE_TASK_CALL", Outcome.FAILED)],
)
def test_a_gemini_subagent_ends_as_its_text_says_although_its_call_succeeds(tmp_path, reason, outcome):
    rows = rows_of("gemini", "delegate-auth")
    call = next(call for row in rows for call in row.get("toolCalls", ()) if "result" in call)
    report = f"Subagent 'generalist' finished.\nTermination Reason: {reason}\nResult:\nSo far."
    call["result"][0]["functionResponse"]["response"]["output"] = report
    run = updates("gemini", write_rows(tmp_path / "a.jsonl", rows))[-1]
    assert run.outcome is outcome
    assert (run.answer or run.error).endswith("So far.")


@pytest.mark.parametrize("name", ["x" * 300, "a\0b"], ids=["long", "nul"])
def test_a_header_that_names_no_possible_folder_gives_no_news(tmp_path, name):
    for agent_name, case, key in (("gemini", "delegate-auth", "sessionId"), ("pi", "subagent", "cwd")):
        header, *rows = rows_of(agent_name, case)
        agent, binding = opened(agent_name, path := write_rows(tmp_path / "a.jsonl", [{**header, key: name}, *rows]))
        assert news_of(agent, binding, updates(agent_name, path)[0]) is None


def carry(agent, binding, folder):
    agent.copy(binding, move := agent.move(binding, folder))
    return move.arguments


def files_under(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def claude_parent(tmp_path):
    shutil.copytree(FIXTURES / "claude/delegate-limit", tmp_path / "a/projects/-work/id")
    return write_rows(tmp_path / "a/projects/-work/id.jsonl", rows_of("claude", "delegate-limit"))


def test_claude_and_codex_conversations_are_carried_with_their_subagents(claude_parent, codex_parent, tmp_path):
    for name, path in (("claude", claude_parent), ("codex", codex_parent)):
        agent, binding = opened(name, path)
        resume = ("--resume", "id") if name == "claude" else ("resume", binding.session_id)
        assert carry(agent, binding, tmp_path / "b") == resume == carry(agent, binding, tmp_path / "b")
    assert files_under(tmp_path / "b") == files_under(tmp_path / "a")


def test_a_pi_conversation_is_carried_to_where_pi_looks_for_it_unless_the_user_chose_its_folder(pi_parent, tmp_path):
    assert carry(*opened("pi", pi_parent), tmp_path / "b") == ("--session", str(pi_parent))

    name = f"-{str(tmp_path).replace('/', '-')}--"
    usual = tmp_path / name
    pi_parent.parent.rename(usual)
    log = tmp_path / f".pi/fleet/conversations/{PI_RUN}.jsonl"
    log.write_text(log.read_text().replace(str(pi_parent.parent), str(usual)))
    agent, binding = opened("pi", usual / pi_parent.name)
    folder = tmp_path / "b/sessions" / name
    assert carry(agent, binding, tmp_path / "b") == ("--session", str(folder / "parent.jsonl"))
    assert files_under(folder) == ["child.jsonl", "parent.jsonl"]


def test_a_copy_with_a_damaged_message_is_refused_and_nothing_is_written(claude_parent, tmp_path):
    agent, binding = opened("claude", claude_parent)
    other = write_rows(tmp_path / "b/projects/-work/id.jsonl", [{"type": "user"}])
    with pytest.raises(TranscriptError, match="differs"):
        carry(agent, binding, tmp_path / "b")
    assert (other.read_text(), files_under(tmp_path / "b")) == ('{"type": "user"}\n', ["projects/-work/id.jsonl"])
