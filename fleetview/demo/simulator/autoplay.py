"""An agent that has earlier turns, and gives itself new prompts.

Its jobs are in a JSON file. `past`, `opening` and `later` are lists of jobs, each a `prompt` with its `steps`. A past
job says how many seconds `ago` it began. The later ones repeat, with a `pause` of some seconds between them.
Those under `known` are done when their prompt is typed or continued.
"""

import json
import os
import time
from itertools import chain, cycle
from pathlib import Path

from fleetview.demo.simulator.behaviours import FOR_EVER, Step
from fleetview.demo.simulator.jsonl import Row
from fleetview.demo.simulator.session import Session

AUTOPLAY_VARIABLE = "SIMULATED_AUTOPLAY"  # the path of that file

# Past turns are recorded as taking this many times as long as their steps say, as those of a real model would.
_PAST_SLOWDOWN = 9


class AutoplaySession(Session):
    """A session that starts its next job whenever it has been left alone for long enough."""

    def run(self) -> None:
        jobs = _read_jobs()
        is_resumed = bool(self._state.entries)
        opening = [] if is_resumed else jobs["opening"]
        if not is_resumed:
            self._play_past(jobs["past"])
        self._jobs = chain(opening, cycle(jobs["later"]))
        self._pause = float(jobs["pause"])
        self._next_job_at = time.monotonic() + (0 if opening else self._pause)
        super().run()

    def _plan_of(self, prompt: str) -> list[Step] | None:
        job = next((job for job in _read_jobs()["known"] if job["prompt"] == prompt), None)
        return _steps_of(job) if job else super()._plan_of(prompt)

    def _play_past(self, past: list[Row]) -> None:
        """A watcher starts from a transcript's last turn, so all but the first wait until SIGUSR1 says that it has."""
        clock = self._player.clock
        for count, job in enumerate(past, start=1):
            clock.behind = job["ago"]
            for seconds in self._player.play(job["prompt"], _steps_of(job)):
                clock.behind -= seconds * _PAST_SLOWDOWN
            past_marker(Path(os.environ[AUTOPLAY_VARIABLE]), count).touch()
            while not self._terminal.start_signals:
                self._display.draw()
                self._terminal.wait(None)
        clock.behind = 0

    def _is_free(self) -> bool:
        """What has failed, was interrupted or is being typed is left for the operator."""
        if self._turn or self._state.draft:
            return False
        entries = self._state.entries
        return not entries or entries[-1].kind == "closing"

    def _seconds_until_due(self) -> float:
        if self._is_free():
            return self._next_job_at - time.monotonic()
        return super()._seconds_until_due()

    def _do_what_is_due(self) -> None:
        if self._is_free() and self._next_job_at <= time.monotonic():
            job = next(self._jobs, None)
            if job:
                self.start(job["prompt"], _steps_of(job))
            self._next_job_at = time.monotonic() + (self._pause if job else FOR_EVER)
        if not self._is_free():
            self._next_job_at = time.monotonic() + self._pause
        super()._do_what_is_due()


def past_marker(jobs_file: Path, count: int) -> Path:
    """The file that says that so many past turns are written whole."""
    return jobs_file.with_suffix(f".past-{count}")


def _read_jobs() -> Row:
    jobs: Row = json.loads(Path(os.environ[AUTOPLAY_VARIABLE]).read_bytes())
    return jobs


def _steps_of(job: Row) -> list[Step]:
    return [Step(**step) for step in job["steps"]]
