"""Readings in Codex's rollouts and in Claude Code's cache."""

import json
from datetime import UTC, datetime

import pytest

from fleetview.agents.registry import load_agents
from fleetview.core.model.records import Meters
from fleetview.core.model.values import Meter
from fleetview.demo.simulator.jsonl import new_uuid
from fleetview.host.processes import DescribedProcess
from tests.agents.samples import only, whole

AT = 1_800_000_000
RESET = AT + 3600
RESET_TEXT = datetime.fromtimestamp(RESET, UTC).isoformat()


def event(at, kind, **fields):
    return {
        "timestamp": datetime.fromtimestamp(at, UTC).isoformat(),
        "type": "event_msg",
        "payload": {"type": kind, **fields},
    }


def turn(at, percent, is_answered=True, first_began_at=None, minutes=300, **limits):
    window = {"used_percent": percent, "window_minutes": minutes, "resets_at": RESET}
    return [
        event(at, "task_started", turn_id=new_uuid(first_began_at or at)),
        event(at, "user_message", message="go"),
        *([event(at, "agent_message", message="done")] if is_answered else []),
        event(at, "token_count", rate_limits={"limit_id": "codex", "primary": window, **limits}),
        event(at, "task_complete"),
    ]


@pytest.fixture
def read(tmp_path):
    def meters_in(*turns):
        path = tmp_path / "rollout.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for rows in turns for row in rows))
        return [meter for record in only(Meters, whole("codex", path).records) for meter in record.meters]

    return meters_in


def test_codex_names_a_window_by_its_minutes_and_its_model(read):
    of_one_model = turn(AT + 1, 99, limit_id="codex_other", limit_name="GPT-Spark")
    assert read(turn(AT, 7, minutes=10080), of_one_model, turn(AT + 2, 8, minutes=None)) == [
        Meter("7d", 7, RESET, AT),
        Meter("5h GPT-Spark", 99, RESET, AT + 1, "GPT-Spark"),
        Meter("primary", 8, RESET, AT + 2),
    ]


def test_figures_that_codex_repeats_without_a_response_are_no_new_reading(read):
    meters = read(turn(AT, 40), turn(AT + 100, 40, is_answered=False), turn(AT + 200, 40), turn(AT + 300, 100, False))
    assert [meter.as_of - AT for meter in meters] == [0, 200, 300]


def test_nor_are_those_that_a_fork_has_copied(read):
    assert read(turn(AT, 40, first_began_at=AT - 900), turn(AT + 5, 60)) == [Meter("5h", 60, RESET, AT + 5)]


def cached(folder, utilization, owner="ada", **variables):
    cache = {"fetchedAtMs": AT * 1000, "accountUuid": owner, "utilization": utilization}
    state = {"oauthAccount": {"accountUuid": "ada", "organizationUuid": "org"}, "cachedUsageUtilization": cache}
    (folder / ".claude.json").write_text(json.dumps(state))
    process = DescribedProcess(["claude"], {"CLAUDE_CONFIG_DIR": str(folder), **variables}, str(folder))
    return load_agents()["claude"].account(process, None, str).meters


def test_claude_codes_cache_gives_the_windows_of_the_account_and_of_its_models(tmp_path):
    limits = [
        {"kind": "session", "percent": 18, "resets_at": RESET_TEXT, "scope": None},
        {"kind": "weekly_scoped", "percent": 96, "resets_at": None, "scope": {"model": {"display_name": "Opus"}}},
        {"kind": "weekly_scoped", "percent": 99, "scope": {"model": None, "surface": "another product"}},
        {"kind": "of a later release", "percent": 99},
        {"kind": "weekly_all", "percent": "many"},
        "nonsense",
    ]
    assert set(cached(tmp_path, {"limits": limits, "seven_day": {"utilization": 25.0}, "seven_day_opus": None})) == {
        Meter("5h", 18, RESET, AT),
        Meter("7d", 25, None, AT),
        Meter("7d Opus", 96, None, AT, "Opus"),
    }


@pytest.mark.parametrize("change", [{"owner": "grace"}, {"owner": None}, {"ANTHROPIC_API_KEY": "made-up"}])
def test_it_counts_only_for_the_login_that_it_names(tmp_path, change):
    assert cached(tmp_path, {"five_hour": {"utilization": 25.0}}, **change) == ()
