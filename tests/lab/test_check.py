"""How the release check judges, with no CLI."""

import pytest
from msgspec.structs import replace

from tests.lab.check.comparison import Miss, Reported, compare
from tests.lab.check.results import Result, describe, exit_code, table
from tests.lab.check.scenarios import SCENARIOS, expected_after, may_ask_again, why_not_played
from tests.lab.clis import CLIS
from tests.lab.errors import LabError
from tests.lab.model.log import Entry
from tests.lab.model.script import ANSWER
from tests.lab.releases import Release, published

ANSWERED = Reported("idle", ("completed",), ANSWER, quarantined=False, is_bound=True)
SPENT = Reported("exhausted", ("backend_exhausted",), None, quarantined=True, is_bound=True)
FAILED = Reported("error", ("backend_error",), None, quarantined=False, is_bound=True)
CLAUDE = Release(CLIS["claude"], "2.1.191")


def log_of(name, *steps, events=("asked", "answered")):
    return [Entry(event, 0.0, "a", SCENARIOS[name].prompt, step) for step in steps for event in events]


def misses(name, reported, release=CLAUDE, is_retrying=False):
    expected = expected_after(SCENARIOS[name], release, log_of(name, 0), is_retrying)
    return [miss.text.partition(":")[0] for miss in compare(expected, reported)]


@pytest.mark.parametrize(
    ("name", "reported", "found"),
    [
        ("answer", ANSWERED, []),
        ("limit", SPENT, []),
        ("answer", replace(ANSWERED, answer="Let me check."), ["answer"]),
        ("answer", replace(ANSWERED, state="unknown"), ["state"]),
        ("answer", replace(ANSWERED, is_bound=False), ["binding"]),
        ("answer", replace(ANSWERED, outcomes=()), ["outcome"]),
        ("answer", replace(ANSWERED, outcomes=("interrupted", "completed")), ["outcome"]),
        ("subagent", ANSWERED, ["subagents"]),
        ("limit", FAILED, ["outcome", "quarantine", "state"]),
        ("credit", ANSWERED, ["FALSE COMPLETED", "quarantine", "state"]),
        ("overload", SPENT, ["outcome", "FALSE QUARANTINE", "state"]),
    ],
)
def test_each_wrong_report_is_a_miss(name, reported, found):
    assert misses(name, reported) == found


def test_a_limit_may_pass_for_an_error_only_where_the_cli_keeps_no_proof():
    first, second = (Release(CLIS["opencode"], version) for version in ("1.19.5", "2.2.5"))
    assert misses("limit", FAILED, first)
    assert not misses("limit", FAILED, second)
    assert "FALSE COMPLETED" in misses("limit", ANSWERED, second)


def test_a_turn_that_the_cli_is_retrying_must_be_open():
    assert not misses("overload", replace(FAILED, state="working", outcomes=("open",)), is_retrying=True)
    assert misses("overload", FAILED, is_retrying=True) == ["outcome", "state"]


@pytest.mark.parametrize(
    ("name", "log", "reason"),
    [
        ("answer", log_of("tools", 0), "never reached"),
        ("tools", log_of("tools", 0, 1), "1 of 2 tool results"),
        ("permission", log_of("permission", 0, 1), "no permission"),
        ("hang", log_of("hang", 0, 0, events=["asked"]), "did not wait"),
        ("interrupt", log_of("interrupt", 0), "in spite of"),
        ("subagent", log_of("subagent", 0, 1), "no subagent"),
    ],
)
def test_the_log_shows_a_cli_that_left_the_scenario(name, log, reason):
    assert reason in why_not_played(SCENARIOS[name], log)


def test_a_cli_has_given_up_only_once_its_next_retry_is_overdue():
    assert may_ask_again([0, 16, 48], now=110)
    assert not may_ask_again([0, 16, 48], now=140)
    assert not may_ask_again([0, 1, 3], now=90)


def test_a_cli_that_kept_to_the_scenario_is_judged():
    assert why_not_played(SCENARIOS["tools"], log_of("tools", 0, 1, 2)) is None
    assert why_not_played(SCENARIOS["interrupt"], log_of("interrupt", 0, events=["asked", "abandoned"])) is None


def test_the_results_tell_a_miss_from_a_scenario_that_was_not_played():
    right = Result("answer", SCENARIOS["answer"].expected)
    wrong = replace(right, scenario="limit", misses=(Miss("FALSE COMPLETED", is_worst=True),))
    skipped = replace(right, scenario="hang", not_played="the CLI exited")
    assert [describe(result)[:10].strip() for result in (right, wrong, skipped)] == ["right", "WORST", "not played"]
    assert [exit_code(results) for results in ([right, skipped], [right, wrong], [skipped])] == [0, 1, 3]
    rows = table([(CLAUDE, [right, wrong, skipped])]).splitlines()
    assert rows[-1] == "| `claude` | 2.1.191 | 1 of 2 | **limit** | hang |"


@pytest.mark.parametrize(
    ("agent", "version", "package"),
    [
        ("opencode", "1.19.5", "opencode-ai"),
        ("opencode", "2.2.5", "@opencode/cli"),
        ("pi", "0.9.0", "@mariozechner/pi-coding-agent"),
        ("pi", "0.74.0", "@earendil-works/pi-coding-agent"),
    ],
)
def test_a_release_comes_from_the_package_of_its_time(agent, version, package):
    assert published(CLIS[agent], version).package == package


def test_a_release_must_be_a_version():
    with pytest.raises(LabError, match="expected a release"):
        published(CLIS["claude"], "../elsewhere")
