"""Turns, played step by step. A turn is a generator that yields how many seconds to wait."""

import re
from collections.abc import Generator, Iterable

from fleetview.demo.simulator.account import Account
from fleetview.demo.simulator.behaviours import DELEGATE, FOR_EVER, Step, tagged_behaviour
from fleetview.demo.simulator.edits import write_file
from fleetview.demo.simulator.state import AgentState, Clock, Doing, Entry, Records

RunningTurn = Generator[float, None, None]

_WORDS_AT_ONCE = 3
_FEW_WORDS = re.compile(rf"(?:\S+\s*){{1,{_WORDS_AT_ONCE}}}")


class TurnPlayer:
    """Carries out a behaviour's steps: it changes what the agent shows, and has its records written."""

    def __init__(self, records: Records, clock: Clock) -> None:
        self.records = records
        self.clock = clock
        self.state = AgentState()
        self._account = Account(records.folder)
        self._has_replied = False

    def play(self, prompt: str, behaviour: Iterable[Step], is_typed: bool = True) -> RunningTurn:
        """A turn that is not typed is one that the CLI starts by itself, without a prompt."""
        self.state.began = self.clock()
        self.state.resumes_at = None
        self._has_replied = not is_typed
        if is_typed:
            self.records.prompt(prompt)
            self._account.note("prompt", prompt)
            self.state.entries.append(Entry("prompt", prompt))
        steps = iter(behaviour)
        while True:
            step = next(steps, None)
            if step is None:
                self._end(Step())
                return
            if step.spends_for:
                self._account.spend(step.spends_for)
            refusal = self._account.refusal()
            if refusal:
                step = Step(failure=refusal)
            yield from self._reply(step)
            if not step.command:
                self._end(step)
                return
            if step.tool == DELEGATE:
                yield from self._delegate(step)
            else:
                yield from self._run_tool(step)
            steps = iter(self._take_queued_prompts() or steps)

    def interrupt(self) -> None:
        state = self.state
        if self.records.takes_back_prompts and not self._has_replied:
            state.draft = state.entries.pop().text
        else:
            self.records.interrupt(state.entries[-1].text if state.doing == "streaming" else "")
            state.entries.append(Entry("interrupted"))
        self._set_doing("nothing")

    def _set_doing(self, doing: Doing) -> None:
        self.state.doing = doing
        self.records.status(doing)

    def _reply(self, step: Step) -> RunningTurn:
        self._set_doing("working")
        yield step.thinks
        self._has_replied = True
        if step.text:
            self.state.entries.append(Entry("text", step.text))
        if step.text and step.word:
            yield from self._stream(step)
        if step.text or step.command:
            self.records.reply(step)

    def _stream(self, step: Step) -> RunningTurn:
        self._set_doing("streaming")
        for words in _FEW_WORDS.finditer(step.text):
            self.state.entries[-1] = Entry("text", step.text[: words.end()].rstrip())
            yield step.word * _WORDS_AT_ONCE

    def _run_tool(self, step: Step) -> RunningTurn:
        self.state.entries.append(Entry("running", step=step))
        if step.asks:
            self.state.choice = 0
            self._set_doing("asking")
            yield FOR_EVER
        self._set_doing("working")
        yield step.runs
        if step.patch:
            write_file(step)
        self.records.result(step)
        self.state.entries[-1] = Entry("tool", step=step)

    def _delegate(self, step: Step) -> RunningTurn:
        self.state.entries.extend(self.records.spawn(step))
        self._set_doing("awaiting")
        yield step.runs
        self.state.entries.append(self.records.collect(step, self._account.reset_time()))

    def _take_queued_prompts(self) -> Iterable[Step] | None:
        """A prompt that came during a tool call joins the turn, and its tag changes the behaviour."""
        behaviour = None
        while self.state.queued:
            prompt = self.state.queued.pop(0)
            self.records.prompt(prompt, steering=True)
            self.state.entries.append(Entry("prompt", prompt))
            behaviour = tagged_behaviour(prompt) or behaviour
        return behaviour

    def _end(self, step: Step) -> None:
        now = self.clock()
        if step.failure:
            resets_at = self._account.reset_time()
            self.state.entries.extend(self.records.fail(step.failure, resets_at))
            self._account.note("failure", step.failure)
            if step.failure == "limit" and self.records.waits_out_limits:
                self.state.resumes_at = resets_at
        else:
            seconds = now - self.state.began
            self._account.note("answer", step.text)
            self.records.finish(step.text, seconds)
            self.state.entries.append(Entry("closing", seconds=seconds, at=now))
        self._set_doing("nothing")
