"""An agent with a part to play: it has earlier turns, and gives itself new prompts.

The part is a JSON file. `past`, `opening` and `later` are lists of jobs, each a `prompt` with its `steps`. A past job
says how many seconds `ago` it began. The later ones repeat, with `rest` seconds between them.
"""

import json
import os
import time
from itertools import chain, cycle
from pathlib import Path

from fleetview.demo.simulator.journal import Row
from fleetview.demo.simulator.plots import FOR_EVER, Step
from fleetview.demo.simulator.session import Session

PART_VARIABLE = "SIMULATED_PART"


class Performance(Session):
    def run(self) -> None:
        part = json.loads(Path(os.environ[PART_VARIABLE]).read_bytes())
        self._recall(part["past"])
        self._jobs, self._rest = chain(part["opening"], cycle(part["later"])), float(part["rest"])
        self._next_job_at = time.monotonic() + (0 if part["opening"] else self._rest)
        super().run()

    def _recall(self, past: list[Row]) -> None:
        """A watcher starts from a transcript's last turn, so all but the first wait for its cue, SIGUSR1."""
        clock = self._actor.clock
        for job in past:
            clock.behind = job["ago"]
            for seconds in self._actor.play(job["prompt"], _plot(job)):
                clock.behind -= seconds * 9  # a real model takes its time
            while not self._terminal.cues:
                self._display.draw()
                self._terminal.wait(None)
        clock.behind = 0

    def _is_free(self) -> bool:
        """What has failed, was interrupted or is being typed is left for the operator."""
        scene = self._scene
        return not (self._turn or scene.draft) and (not scene.entries or scene.entries[-1].kind == "closing")

    def _seconds_to_next_move(self) -> float:
        return self._next_job_at - time.monotonic() if self._is_free() else super()._seconds_to_next_move()

    def _go_on(self) -> None:
        if self._is_free() and self._next_job_at <= time.monotonic():
            if job := next(self._jobs, None):
                self.start(job["prompt"], _plot(job))
            self._next_job_at = time.monotonic() + (self._rest if job else FOR_EVER)
        if not self._is_free():
            self._next_job_at = time.monotonic() + self._rest
        super()._go_on()


def _plot(job: Row) -> list[Step]:
    return [Step(**step) for step in job["steps"]]
