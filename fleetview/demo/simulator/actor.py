"""Turns, played step by step. A turn is a generator that yields how many seconds to wait."""

import json
import re
import time
from collections.abc import Generator, Iterable
from contextlib import suppress

from fleetview.demo.simulator.plots import DELEGATE, FOR_EVER, Step, tagged_plot
from fleetview.demo.simulator.scene import Clock, Doing, Entry, Records, Scene

Playing = Generator[float, None, None]
SPENT_MARKER = "spent"  # a file in the account's folder. It may hold the reset time, in seconds since the epoch


class Actor:
    def __init__(self, records: Records, clock: Clock) -> None:
        self.records, self.scene, self.clock = records, Scene(), clock
        self.has_spoken = False

    def play(self, prompt: str, plot: Iterable[Step], is_typed: bool = True) -> Playing:
        self.scene.began, self.scene.resumes_at, self.has_spoken = self.clock(), None, not is_typed
        if is_typed:
            self.records.prompt(prompt)
            self.scene.entries.append(Entry("prompt", prompt))
        steps = iter(plot)
        while step := next(steps, None):
            if (self.records.folder / SPENT_MARKER).exists():
                step = Step(failure="limit")
            yield from self._speak(step)
            if not step.command:
                break
            yield from self._delegate(step) if step.tool == DELEGATE else self._run(step)
            steps = iter(self._steer() or steps)
        self._end(step or Step())

    def _do(self, doing: Doing) -> None:
        self.scene.doing = doing
        self.records.status(doing)

    def _speak(self, step: Step) -> Playing:
        self._do("working")
        yield step.thinks
        self.has_spoken = True
        if step.text:
            self.scene.entries.append(Entry("text", step.text))
        if step.text and step.word:
            yield from self._stream(step)
        if step.text or step.command:
            self.records.reply(step)

    def _stream(self, step: Step) -> Playing:
        self._do("streaming")
        for words in re.finditer(r"(?:\S+\s*){1,3}", step.text):
            self.scene.entries[-1] = Entry("text", step.text[: words.end()].rstrip())
            yield step.word * 3

    def _run(self, step: Step) -> Playing:
        self.scene.entries.append(Entry("running", step=step))
        if step.asks:
            self.scene.choice = 0
            self._do("asking")
            yield FOR_EVER
        self._do("working")
        yield step.runs
        self.records.result(step)
        self.scene.entries[-1] = Entry("tool", step=step)

    def _delegate(self, step: Step) -> Playing:
        self.scene.entries.extend(self.records.spawn(step))
        self._do("awaiting")
        yield step.runs
        self.scene.entries.append(self.records.collect(step, self._reset_time()))

    def _steer(self) -> Iterable[Step] | None:
        """A prompt that came during a tool call joins the turn, and its tag changes the plot."""
        plot = None
        while self.scene.queued:
            prompt = self.scene.queued.pop(0)
            self.records.prompt(prompt, steering=True)
            self.scene.entries.append(Entry("prompt", prompt))
            plot = tagged_plot(prompt) or plot
        return plot

    def _end(self, step: Step) -> None:
        now = self.clock()
        if step.failure:
            resets_at = self._reset_time()
            self.scene.entries.extend(self.records.fail(step.failure, resets_at))
            if step.failure == "limit" and self.records.waits_out_limits and resets_at > now:
                self.scene.resumes_at = resets_at
        else:
            self.records.finish(step.text, now - self.scene.began)
            self.scene.entries.append(Entry("closing", seconds=now - self.scene.began, at=now))
        self._do("nothing")

    def _reset_time(self) -> int:
        with suppress(OSError, ValueError):
            return int(json.loads((self.records.folder / SPENT_MARKER).read_text()))
        return (int(time.time()) // 3600 + 2) * 3600

    def interrupt(self) -> None:
        scene = self.scene
        if self.records.takes_back_prompts and not self.has_spoken:
            scene.draft = scene.entries.pop().text
        else:
            self.records.interrupt(scene.entries[-1].text if scene.doing == "streaming" else "")
            scene.entries.append(Entry("interrupted"))
        self._do("nothing")
