import pytest

from fleetview.agents.registry import load_agents
from fleetview.core.model.records import Meters, Prompt, Step, Stop, Text, ToolCall
from fleetview.core.model.values import Meter
from tests.agents.samples import FIXTURES, last_turn, only, outline, rows_of, whole, write_opencode, write_rows

TOOL, ANSWER = "interim call result", "text finished? finished"
UNSURE_TOOL = "text finished? call result"
LAUNCH = f"prompt interim call child:open result child:awaited {ANSWER}"

LAST_TURNS = {
    "claude/steered": f"prompt {TOOL} {TOOL} steer {TOOL} {TOOL} {ANSWER}",
    "claude/queued-together": f"prompt steer {ANSWER}",
    "claude/late-limit": f"prompt {TOOL} spent aside",
    "claude/limit-key": "prompt other",
    "claude/credit": "prompt spent",
    "claude/auth": "prompt login",
    "claude/drop": "prompt aside interim other",
    "claude/empty": "prompt finished",
    "claude/cut-off": f"prompt {'text cut_off? ' * 4}cut_off?",
    "claude/interrupted": "prompt interim interrupted",
    "claude/declined": "prompt interim call result interrupted",
    "claude/bash-mode": f"aside prompt {ANSWER}",
    "claude/multi-line": f"prompt {ANSWER}",
    "claude/delegate-empty": f"{LAUNCH} child:empty_result notice {ANSWER}",
    "claude/delegate-limit": f"{LAUNCH} child:backend_exhausted notice {ANSWER}",
    "claude/prompt-beside-subagent-ended": f"{LAUNCH} prompt {ANSWER} child:completed notice {ANSWER}",
    "claude/v2.0.76": "prompt other",
    "claude/v2.1.191": "prompt other",
    "claude/v2.1.191-reply-first": f"prompt {TOOL} {TOOL} {ANSWER}",
    "codex/steered": f"prompt {TOOL} steer text finished",
    "codex/late-limit": f"prompt {TOOL} spent",
    "codex/credit": "prompt spent",
    "codex/throttled": "prompt throttled",
    "codex/auth-key": "prompt login",
    "codex/context": "prompt context",
    "codex/empty": "prompt finished",
    "codex/cut-off": "prompt text cut_off",
    "codex/permission-denied": f"prompt {TOOL} interrupted",
    "codex/compacted": "prompt text finished aside",
    "codex/user-shell": "prompt text finished aside",
    "codex/delegate-auth": "prompt interim call child:open result text finished",
    "codex/killed-then-new-turn": "prompt text finished",
    "codex/v0.77": "prompt",
    "codex/v0.142": "prompt spent",
    "pi/steered": f"prompt {TOOL} {TOOL} steer text finished",
    "pi/overloaded-recovered": "prompt other? other? text finished",
    "pi/late-auth": f"prompt {TOOL} login?",
    "pi/empty": "prompt finished",
    "pi/drop": "prompt text other?",
    "pi/v1.10-interrupted-tool": f"prompt {TOOL} interrupted",
    "pi/subagent": "prompt interim call child:open result child:completed text finished",
    "pi/subagent-auth": "prompt interim call child:open result child:backend_error text finished",
    "pi/subagent-budget": "prompt interim call child:open result child:turn_budget text finished",
    "pi/subagent-empty": "prompt interim call child:open result child:empty_result text finished",
    "gemini/tools": f"prompt {UNSURE_TOOL} {UNSURE_TOOL} text finished?",
    "gemini/compressed": "prompt text finished? aside",
    "gemini/resumed": "prompt text finished?",
    "gemini/cut-off": "prompt text cut_off?",
    "gemini/empty": "prompt finished",
    "gemini/limit-stopped": "prompt other",
    "gemini/permission-rejected": f"prompt {UNSURE_TOOL} interrupted?",
    "gemini/delegate-auth": "prompt text finished? call child:open result child:backend_error text finished?",
    "opencode/queued-answered": "prompt text call result text call result steer text finished",
    "opencode/limit": "prompt spent",
    "opencode/throttled": "prompt other",
    "opencode/empty": "prompt finished",
    "opencode/cut-off": "prompt text cut_off",
    "opencode/context-compacted": "prompt interrupted? aside text finished",
    "opencode/permission-rejected": "prompt text call result interrupted?",
    "opencode/interrupted": "prompt text interrupted",
    "opencode/shell-command": "aside",
    "opencode/delegate": "prompt text call child:open result child:completed text finished",
    "opencode/delegate-auth": "prompt text call child:open result child:backend_error text finished",
    "opencode/resumed": "prompt text finished",
    "copilot/auth": "prompt login",
    "copilot/autopilot": f"prompt {TOOL} text finished?",
    "copilot/background": (
        "prompt interim call child:open child:open result child:awaited text finished? "
        "child:open child:completed notice call result text finished?"
    ),
    "copilot/context": "prompt context",
    "copilot/cut-off": "prompt text cut_off?",
    "copilot/declined": "prompt interim call interrupted",
    "copilot/delegate-auth": "prompt interim call child:open child:open child:backend_error result text finished?",
    "copilot/delegate-empty": f"prompt interim call {'child:open ' * 3}child:empty_result result text finished?",
    "copilot/empty": "prompt finished? finished",
    "copilot/notified-in-a-step": f"prompt {TOOL} {TOOL} steer call result text finished?",
    "copilot/shell-and-compaction": f"prompt {TOOL} text finished? aside aside",
    "copilot/steered": f"prompt {TOOL} {TOOL} steer text finished?",
    "copilot/v1.0.60-background": (
        "prompt interim call child:open result child:awaited child:open text finished? "
        "child:open child:completed notice text finished?"
    ),
    "copilot/v1.0.60-cut-off": "prompt text cut_off? text cut_off? text cut_off?",
    "copilot/v1.0.60-steered": f"prompt {TOOL} {TOOL} steer text finished?",
    "qwen/auth": "prompt other?",
    "qwen/background-auth": (
        "prompt interim call child:open result child:awaited text finished? child:backend_error notice text finished?"
    ),
    "qwen/background": (
        "prompt interim call child:open result child:awaited text finished? child:completed notice text finished?"
    ),
    "qwen/context-compacted": "prompt other? aside text finished?",
    "qwen/cut-off": "prompt text finished? text finished? text finished? text cut_off?",
    "qwen/declined": f"prompt {TOOL} interrupted?",
    "qwen/delegate-auth": "prompt interim call child:open result child:backend_error text finished?",
    "qwen/drop": "prompt other? other? other? other?",
    "qwen/empty": "prompt finished? finished? finished? finished?",
    "qwen/interrupted": "prompt interim interrupted?",
    "qwen/steered": f"prompt {TOOL} {TOOL} steer text finished?",
    "qwen/v0.15.10-cut-off": "prompt text finished? text finished? text finished? text cut_off? text cut_off?",
    "qwen/v0.15.10-delegate": "prompt interim call child:open result child:completed text finished?",
}


@pytest.fixture
def sample(tmp_path):
    def locate(case):
        agent, name = case.split("/")
        if agent == "opencode":
            return agent, write_opencode(tmp_path / "opencode.db", rows_of(agent, name))
        return agent, FIXTURES / f"{case}.jsonl"

    return locate


@pytest.mark.parametrize("case", LAST_TURNS)
def test_the_last_turn_is_what_happened_and_every_row_is_understood(case, sample):
    assert outline(last_turn(*sample(case)).records) == LAST_TURNS[case]
    batch = whole(*sample(case))
    assert (batch.unknown, batch.unreadable) == (0, 0)


@pytest.mark.parametrize("case", LAST_TURNS)
def test_a_file_is_owned_by_its_own_agent_alone(case, sample):
    name, path = sample(case)
    assert [agent.name for agent in load_agents().values() if agent.owns(str(path))] == [name]


@pytest.mark.parametrize(
    ("case", "prompts"),
    [
        ("claude/multi-line", ['line one; $(echo no) "q"\nline two C-c Enter\n\nline four #short']),
        ("claude/bash-mode", ["fix it #answer", "!echo hi"]),
        ("claude/v2.0.76", ["one #tools", "two #delegate", "three #limit"]),
        ("codex/v0.77", ["one #tools", "two #limit"]),
        ("codex/compacted", ["hello #short"]),
        ("gemini/compressed", ["Why does the parser drop a row", "Thanks #short", "More", "Thanks again #short"]),
        ("gemini/resumed", ["Fix the parser #tools", "After resume #short"]),
        ("opencode/context-compacted", ["Fix the parser #context"]),
    ],
)
def test_the_prompts_are_those_that_were_typed(case, prompts, sample):
    assert [prompt.text for prompt in only(Prompt, whole(*sample(case)).records)] == prompts


@pytest.mark.parametrize(
    ("case", "reset_at"),
    [
        ("claude/late-limit", 1798225200),
        ("claude/credit", None),
        ("codex/late-limit", 1798225200),
        ("codex/credit", None),
        ("codex/v0.142", 1798232400),
        ("opencode/limit", 1798225200),
    ],
)
def test_a_recorded_reset_time_is_kept(case, reset_at, sample):
    fault = only(Stop, last_turn(*sample(case)).records)[-1].fault
    assert (fault.reset_at, fault.model) == (reset_at, None)


@pytest.mark.parametrize(
    ("case", "steps", "provider"),
    [
        ("claude/steered", 5, None),
        ("codex/steered", 2, None),
        ("pi/steered", 3, "anthropic"),
        ("gemini/tools", 3, None),
        ("opencode/queued-answered", 3, "anthropic"),
    ],
)
def test_each_response_is_one_step_with_its_tokens(case, steps, provider, sample):
    records = last_turn(*sample(case)).records
    latest = {step.id: step for step in only(Step, records)}.values()
    assert [(step.tokens, step.provider, bool(step.model)) for step in latest] == [(1280, provider, True)] * steps
    assert only(ToolCall, records)[0].summary == "ls"


def test_releases_without_an_end_of_turn_give_a_presumed_one(sample):
    assert outline(whole(*sample("codex/v0.77")).records).endswith("call result text finished? finished? prompt")
    assert "child:completed text finished? prompt" in outline(whole(*sample("claude/v2.0.76")).records)


def test_codex_meters_are_named_for_their_windows(sample):
    meters = only(Meters, last_turn(*sample("codex/late-limit")).records)[-1].meters
    as_of = 1798220150.549
    assert meters == (Meter("5h", 100.0, 1798225200, as_of), Meter("7d", 17.0, 1798484400, as_of))


def edited(tmp_path, case, old, new):
    text = (FIXTURES / f"{case}.jsonl").read_text()
    assert old in text
    (path := tmp_path / "edited.jsonl").write_text(text.replace(old, new))
    return last_turn(case.split("/")[0], path).records


@pytest.mark.parametrize(
    ("case", "old", "new"),
    [
        ("claude/late-limit", '"five_hour"', '"seven_day_opus"'),
        ("codex/late-limit", "usage limit. Upgrade", "usage limit for GPT-6. Upgrade"),
    ],
)
def test_a_limit_on_one_model_says_so(tmp_path, case, old, new):
    assert only(Stop, edited(tmp_path, case, old, new))[-1].fault.model == ""


@pytest.mark.parametrize(
    ("old", "new"),
    [('"used_percent":100.0', '"used_percent":99.0'), ('"limit_id"', '"credits":{"has_credits":true},"limit_id"')],
)
def test_a_codex_that_records_no_errors_leaves_a_silent_end_to_the_screen(tmp_path, old, new):
    assert outline(edited(tmp_path, "codex/v0.142", old, new)) == "prompt finished?"


def test_a_pi_prompt_long_after_a_tool_result_is_a_new_turn(tmp_path):
    rows = rows_of("pi", "steered")
    steering = [row for row in rows if row.get("message", {}).get("role") == "user"][-1]
    steering["timestamp"] = "2026-12-26T00:00:00Z"
    assert outline(last_turn("pi", write_rows(tmp_path / "a.jsonl", rows)).records) == "prompt text finished"


def test_a_claude_answer_that_was_cut_and_continued_is_one_message(tmp_path):
    rows = rows_of("claude", "cut-off")[:4]
    rows[-1]["message"]["stop_reason"] = "end_turn"
    records = last_turn("claude", write_rows(tmp_path / "a.jsonl", rows)).records
    assert outline(records) == "prompt text cut_off? text finished?"
    assert len({text.id for text in only(Text, records)}) == 1


def test_the_end_of_a_claude_turn_does_not_overrule_its_failure(tmp_path):
    rows = [*rows_of("claude", "cut-off"), {"type": "system", "subtype": "turn_duration"}]
    assert outline(last_turn("claude", write_rows(tmp_path / "a.jsonl", rows)).records).endswith("cut_off?")


def test_work_that_claude_resumes_after_a_limit_is_a_new_turn(tmp_path):
    rows = rows_of("claude", "late-limit") + rows_of("claude", "multi-line")[1:]
    records = whole("claude", write_rows(tmp_path / "a.jsonl", rows)).records
    assert outline(records).endswith(f"spent aside wake {ANSWER}")


def test_a_codex_turn_keeps_its_key_when_a_fork_stamps_its_rows_afresh(tmp_path):
    rows = [{**row, "timestamp": "2027-01-01T00:00:00Z"} for row in rows_of("codex", "empty")]
    copy, original = write_rows(tmp_path / "fork.jsonl", rows), FIXTURES / "codex/empty.jsonl"
    assert only(Prompt, whole("codex", copy).records) == only(Prompt, whole("codex", original).records)


def test_the_row_that_names_the_account_of_a_claude_conversation_is_known(tmp_path):
    owner = {"type": "session-owner", "accountUuid": "a", "organizationUuid": "o", "sessionId": "s"}
    path = write_rows(tmp_path / "s.jsonl", [owner, *rows_of("claude", "steered")])
    assert whole("claude", path).unknown == 0
