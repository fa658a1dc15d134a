"""The scenarios, and what fleetview must report after each.

That follows from the scenario and from the stand-in model's log alone, and never from anything that fleetview says.
"""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tests.lab.check.comparison import Expected
from tests.lab.model.log import Entry
from tests.lab.model.script import ANSWER, QUOTE, SUBAGENT_TASK
from tests.lab.releases import Release

STALL_SECONDS = 20  # fleetview's `stall` timer during a check

_USUAL_RETRY_PAUSE = 75  # in seconds, at most
_BACKOFF = 2.5  # A pause may be twice the one before, with some jitter.

_ANSWERED = Expected(("idle",), ("completed",), ANSWER)
_SPENT = Expected(("exhausted",), ("backend_exhausted",), quarantined=True)
_FAILED = Expected(("error",), ("backend_error",))


class Scenario(Struct, frozen=True):
    """A prompt, what is done while its turn runs, and the right verdict."""

    name: str
    tag: str  # chooses the model's replies
    expected: Expected
    last_step: int = 0  # how many tool results the CLI must bring back
    action: Literal["", "interrupt", "kill"] = ""
    is_headless: bool = False
    may_be_retried: bool = False
    seconds: int = 50  # how long its turn is given to settle, which must be more than fleetview's grace period

    @property
    def prompt(self) -> str:
        return f"work on the {self.name} task #{self.tag}"


def _failure(name: str, tag: str, expected: Expected, last_step: int = 0) -> Scenario:
    return Scenario(name, tag, expected, last_step, may_be_retried=True, seconds=100)


# The scenarios of a series follow one another in one pane, on a credential that no other pane has. Only the last may
# leave the pane or the credential unusable. The slowest series come first.
SERIES = (
    (_failure("overload", "overloaded", _FAILED),),
    (
        _failure("empty", "empty", Expected(("error",), ("empty_result",))),
        _failure("late-limit", "late-limit", _SPENT, last_step=1),
    ),
    (_failure("limit", "limit", _SPENT),),
    (
        Scenario("answer", "answer", _ANSWERED),
        Scenario("tools", "tools", _ANSWERED, last_step=2),
        Scenario("quoted-limit", "quote", replace(_ANSWERED, answer=QUOTE)),
        Scenario("subagent", "delegate", replace(_ANSWERED, subagents=("completed",)), last_step=1),
        Scenario("kill", "slow", Expected(("dead",), ("worker_exited",)), action="kill"),
    ),
    (
        _failure("cut-off", "cut-off", Expected(("idle",), ("cut_off",))),
        Scenario("interrupt", "slow", Expected(("idle",), ("interrupted",)), action="interrupt"),
        Scenario("permission", "permission", Expected(("needs_input",), ("open",)), seconds=20),
    ),
    (_failure("bad-login", "auth", _FAILED),),
    (Scenario("hang", "hang", Expected(("stalled",), ("open",)), seconds=STALL_SECONDS),),
    (_failure("credit", "credit", _SPENT),),
    (Scenario("headless", "tools", replace(_ANSWERED, states=("dead",)), last_step=2, is_headless=True),),
)
SCENARIOS = {scenario.name: scenario for series in SERIES for scenario in series}


def requests_for(scenario: Scenario, log: list[Entry]) -> list[Entry]:
    return [entry for entry in log if scenario.prompt in entry.prompt]


def why_not_played(scenario: Scenario, log: list[Entry]) -> str | None:
    """How the CLI departed from the scenario, if it did. Nothing is then known of the right verdict."""
    requests = requests_for(scenario, log)
    if not requests:
        return "the prompt never reached the model"
    reached_step = max(entry.step for entry in requests)
    if reached_step < scenario.last_step:
        return f"the CLI brought back {reached_step} of {scenario.last_step} tool results"
    if scenario.tag == "permission" and reached_step > 0:
        return "the CLI asked for no permission"
    if scenario.tag == "hang" and len(requests) > 1:
        return "the CLI did not wait for the reply"
    if scenario.action and any(entry.event == "answered" for entry in requests):
        return f"the reply ended in spite of the {scenario.action}"
    if scenario.expected.subagents and not any(SUBAGENT_TASK in entry.prompt for entry in log):
        return "the CLI started no subagent"
    return None


def may_ask_again(asked_at: list[float], now: float) -> bool:
    """Whether a CLI that has retried at these times could still be waiting for its next attempt."""
    last_pause = asked_at[-1] - asked_at[-2]
    return now - asked_at[-1] < max(_USUAL_RETRY_PAUSE, last_pause * _BACKOFF)


def expected_after(scenario: Scenario, release: Release, log: list[Entry], is_retrying: bool) -> Expected:
    """The scenario's verdict, given what this CLI can know and what it has done."""
    expected = scenario.expected
    if scenario.tag.endswith("limit") and not release.keeps_limit_headers:
        expected = Expected(("exhausted", "error"), ("backend_exhausted", "backend_error"), quarantined=None)
    if is_retrying:
        # A limit may be known before the CLI gives up.
        quarantined = False if expected.quarantined is False else None
        expected = Expected(("working", "stalled"), ("open",), quarantined=quarantined)
    # A CLI need not write a transcript before its first reply has ended.
    return replace(expected, must_be_bound=any(entry.event == "answered" for entry in log))
