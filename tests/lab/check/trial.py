"""Plays one scenario in one pane, and judges what fleetview makes of it."""

import time
from collections.abc import Callable
from datetime import datetime

from tests.lab.check.comparison import Miss, compare
from tests.lab.check.fleetview import CommandError, Fleetview
from tests.lab.check.pane import Pane
from tests.lab.check.results import Result
from tests.lab.check.scenarios import Scenario, expected_after, may_ask_again, requests_for, why_not_played
from tests.lab.model.log import Entry
from tests.lab.releases import Release

# All in seconds.
_TO_START = 60
_TO_REACH_THE_MODEL = 120  # On a busy machine a first request can take a minute, which is no fault of fleetview's.
_TO_ARRIVE_AFTER_ALL = 20  # once `send` has failed
_TO_CATCH_UP = 12  # A state or a quarantine may follow its outcome by this much.
_TO_STAY_RIGHT = 2
_TO_STREAM = 2
_CLOCK_SLACK = 1


def wait_until(condition: Callable[[], object], seconds: float, pause: float = 0.25) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
    return True


def wait_for_start(pane: Pane, fleetview: Fleetview) -> None:
    """If this times out, the prompt is tried all the same. That shows whether the CLI or fleetview is to blame."""
    wait_until(lambda: pane.has_exited() or fleetview.state_of(pane.id) == "idle", _TO_START, pause=1.5)


class Trial:
    """One scenario in one pane."""

    def __init__(self, scenario: Scenario, release: Release, pane: Pane, fleetview: Fleetview) -> None:
        self._scenario = scenario
        self._release = release
        self._pane = pane
        self._fleetview = fleetview
        self._earlier_turns = 0
        self._misses: list[Miss] = []

    def run(self) -> Result:
        try:
            return self._play()
        except CommandError as error:
            return Result(self._scenario.name, self._scenario.expected, (Miss(str(error)),))

    def _play(self) -> Result:
        if not self._deliver():
            reason = "the CLI exited before it took a prompt" if self._pane.has_exited() else "the CLI took no prompt"
            return Result(self._scenario.name, self._scenario.expected, not_played=reason)
        if self._scenario.action:
            self._act()
        self._wait_for_the_end()
        wait_until(lambda: not self._judge().misses, _TO_CATCH_UP, pause=1.5)
        time.sleep(_TO_STAY_RIGHT)
        judged = self._judge()
        not_played = why_not_played(self._scenario, self._pane.log())
        if not not_played and self._pane.has_exited() and "dead" not in judged.expected.states:
            not_played = "the CLI exited"
        if not_played:
            return Result(judged.scenario, judged.expected, tuple(self._misses), not_played)
        return Result(judged.scenario, judged.expected, (*self._misses, *judged.misses))

    def _requests(self) -> list[Entry]:
        return requests_for(self._scenario, self._pane.log())

    def _reaches_the_model(self, seconds: float) -> bool:
        wait_until(lambda: self._requests() or self._pane.has_exited(), seconds)
        return bool(self._requests())

    def _deliver(self) -> bool:
        """Whether the prompt got to the model. Where `send` fails and plain typing works, that is a miss."""
        if self._scenario.is_headless:
            return self._reaches_the_model(_TO_REACH_THE_MODEL)
        self._earlier_turns = len(self._fleetview.turns_of(self._pane.id))
        sent = self._fleetview.run("send", self._pane.id, self._scenario.prompt, "--timeout", "40s")
        complaint = f"send: exit {sent.returncode}: {sent.stderr.strip()}"
        if self._reaches_the_model(_TO_ARRIVE_AFTER_ALL if sent.returncode else _TO_REACH_THE_MODEL):
            if sent.returncode != 0:
                self._misses.append(Miss(f"{complaint}, although the prompt arrived"))
            return True
        if self._pane.has_exited():
            return False
        self._earlier_turns = len(self._fleetview.turns_of(self._pane.id))
        self._pane.type_prompt(self._scenario.prompt)
        self._misses.append(Miss(f"{complaint}; the prompt arrived only when it was typed"))
        return self._reaches_the_model(_TO_REACH_THE_MODEL)

    def _act(self) -> None:
        """Interrupt or kill the agent while the model's reply is streaming."""
        time.sleep(_TO_STREAM)
        state = self._fleetview.state_of(self._pane.id)
        if state != "working":
            self._misses.append(Miss(f"state: {state} while the reply was streaming"))
        if self._scenario.action == "kill":
            self._pane.kill()
            return
        result = self._fleetview.run("interrupt", self._pane.id)
        if result.returncode != 0:
            self._misses.append(Miss(f"interrupt: exit {result.returncode}: {result.stderr.strip()}"))
        elif not wait_until(lambda: self._requests()[-1].event == "abandoned", _TO_CATCH_UP):
            self._misses.append(Miss("interrupt: the CLI went on reading the reply"))

    def _wait_for_the_end(self) -> None:
        if self._scenario.is_headless:
            wait_until(self._pane.has_exited, self._scenario.seconds)
            return
        # Until fleetview has seen the turn, `wait` would take the one before.
        wait_until(self._turns, _TO_CATCH_UP, pause=1.5)
        self._fleetview.run("wait", self._pane.id, "--until-input", "--timeout", f"{self._scenario.seconds}s")

    def _turns(self) -> list[dict]:
        return self._fleetview.turns_of(self._pane.id)[self._earlier_turns :]

    def _judge(self) -> Result:
        reported = self._fleetview.report_on(self._pane.id, self._earlier_turns)
        expected = expected_after(self._scenario, self._release, self._pane.log(), self._is_retrying())
        return Result(self._scenario.name, expected, tuple(compare(expected, reported)))

    def _is_retrying(self) -> bool:
        """Whether the model's log shows that the CLI had not given up when its turn was settled, or has not yet."""
        asked_at = [entry.at for entry in self._requests() if entry.event == "asked"]
        if not self._scenario.may_be_retried or len(asked_at) <= self._scenario.last_step + 1:
            return False
        settled_at = [turn["settled_at"] for turn in self._turns() if turn["settled_at"]]
        if settled_at:
            return asked_at[-1] > datetime.fromisoformat(settled_at[0]).timestamp() + _CLOCK_SLACK
        return may_ask_again(asked_at, time.time())
