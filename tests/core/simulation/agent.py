"""An agent that really works on tasks, and so knows the truth about each. It leaves a transcript and a screen."""

from dataclasses import dataclass, field
from itertools import count

from fleetview.core.model.enums import Activity, Cause, Outcome
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.records import (
    AutoResume,
    Ending,
    Gap,
    Prompt,
    Step,
    Stop,
    SubagentUpdate,
    Text,
    ToolCall,
    ToolResult,
)
from fleetview.core.model.values import Fault, Subagent

PROMPTS_ON_SCREEN = 3
LIMIT_LASTS = 50_000.0


def as_drawn(text):
    """A screen never has a text to the letter, so an answer shows which witness it came from."""
    return f"{text} │"


def _is_subagents_end(record):
    return isinstance(record, SubagentUpdate) and record.subagent.outcome is not Outcome.OPEN


@dataclass
class Clock:
    now: float  # can be set
    elapsed: float = 0.0  # cannot

    def advance(self, seconds):
        self.now += seconds
        self.elapsed += seconds


@dataclass
class Task:
    """What really came of one prompt."""

    prompt: str
    is_history: bool  # an earlier process ran it
    answer: str | None = None  # its committed final answer
    replies: list[str] = field(default_factory=list)  # every message after which the model stopped
    reply_before_report: str | None = None  # it stands as the answer, if the model says nothing after the report
    last_words: str | None = None  # unless a tool call follows them
    ending: Ending | None = None
    fault: Fault | None = None
    is_fault_recorded: bool = False
    subagent: str | None = None  # one that has yet to report
    has_delegated: bool = False
    has_retried: bool = False
    has_lost_opening: bool = False  # the row of its prompt, or of its subagent's report


class Agent:
    def __init__(self, random, clock):
        self.random = random
        self.clock = clock
        self.tasks = []
        self.running = None
        self.transcript = []
        self.started_at = None  # of its process; None while an earlier one writes the history
        self.is_alive = True
        self.is_asking = False
        self.rows_to_lose = 0
        self.has_lost_rows = False
        self._is_gap_due = False
        self._shown = None  # the task whose output is at the bottom of the screen
        self._changes = 0
        self._numbers = count(1)

    def new_prompt(self):
        return self._name("task ")

    def task_with(self, prompt):
        return next((task for task in self.tasks if task.prompt == prompt), None)

    # Between tasks

    def start(self, prompt=None):
        task = Task(prompt or self.new_prompt(), is_history=self.started_at is None)
        self.tasks.append(task)
        self.running = task
        self._shown = task
        self._write(Prompt(self._name("p"), self.clock.now, task.prompt))

    def hear_from_subagent(self):
        task = next((task for task in self.tasks if task.subagent), None)
        if task is None:
            return
        report = Subagent(task.subagent, outcome=Outcome.COMPLETED, answer="found it")
        notice = AutoResume(self._name("n"), self.clock.now, "a subagent has ended", task.subagent)
        task.subagent = None
        task.ending = None
        task.reply_before_report = task.last_words
        self.running = task
        self._shown = task
        self._write(SubagentUpdate(self.clock.now, report), notice)

    # Within a task

    def use_tool(self):
        words = self._name("interim ") + self.random.choice(["", "", "", " and so on" * 300])
        self._say(words)
        call = self._name("c")
        self._write(ToolCall(call, self.clock.now, "Bash", "ls"), ToolResult(call, self.clock.now, "ok"))
        self.running.last_words = None

    def ask(self):
        self._write(ToolCall(self._name("c"), self.clock.now, "Bash", "rm -r build"))
        self.running.last_words = None
        self.is_asking = True

    def delegate(self):
        task = self.running
        if not task.has_delegated:
            task.has_delegated = True
            task.subagent = self._name("s")
            self._write(SubagentUpdate(self.clock.now, Subagent(task.subagent, awaited=True)))

    def retry(self):
        self.running.has_retried = True
        self._write(Stop(self.clock.now, Ending.FAILED, final=False, fault=Fault(Cause.OTHER, "overloaded")))

    def answer(self):
        task = self.running
        words = self._name("answer ")
        self._say(words)
        task.replies.append(words)
        if task.subagent is None:
            task.answer = words
        self._end(Ending.FINISHED, final=self.random.random() < 0.7)

    def end_without_answer(self):
        self.running.last_words = None
        self._end(self.random.choice([Ending.FINISHED, Ending.CUT_OFF, Ending.INTERRUPTED]))

    def fall_silent(self):
        self.running.last_words = None
        self._leave_task()

    def fail(self):
        task = self.running
        if self.random.random() < 0.7:
            reset_at = self.clock.now + self.random.choice([LIMIT_LASTS, LIMIT_LASTS, -LIMIT_LASTS])
            task.fault = Fault(Cause.SPENT, self._name("usage limit "), reset_at)
        else:
            task.fault = Fault(self.random.choice([Cause.OTHER, Cause.DOUBTFUL]), self._name("refused "))
        # A CLI that records the errors that it retries records the last one too.
        task.is_fault_recorded = self.random.random() < 0.7 or task.has_retried
        if task.is_fault_recorded:
            self._end(Ending.FAILED, final=self.random.random() < 0.7)
        else:
            self._leave_task()

    # What it leaves behind

    def screen(self):
        prompts = tuple(task.prompt for task in self.tasks[-PROMPTS_ON_SCREEN:])
        shared = {"prompts": prompts, "progress": self._changes, "earlier_reply": self._earlier_reply()}
        task = self._shown
        if task is None:
            return ParsedScreen(Activity.READY, **shared)
        reply = as_drawn(task.last_words) if task.last_words else None
        if self.is_asking:
            return ParsedScreen(Activity.DIALOG, "proceed?", in_turn=True, **shared)
        if self.running:
            return ParsedScreen(Activity.BUSY, reply=reply, **shared)
        ending = None if task.fault else task.ending
        return ParsedScreen(Activity.READY, reply=reply, fault=task.fault, ending=ending, **shared)

    def _earlier_reply(self):
        if len(self.tasks) < 2 or not self.tasks[-2].last_words:
            return None
        return as_drawn(self.tasks[-2].last_words)

    def _name(self, kind):
        return f"{kind}{next(self._numbers)}"

    def _say(self, words):
        message = self._name("m")
        self._write(Step(message, self.clock.now, "opus", 10), Text(message, self.clock.now, words))
        self.running.last_words = words
        self.running.reply_before_report = None

    def _end(self, ending, final=True):
        self.running.ending = ending
        self._write(Stop(self.clock.now, ending, final, self.running.fault))
        self._leave_task()

    def _leave_task(self):
        """A task that ends in any way but with a reply takes its subagent with it."""
        task = self.running
        if task.subagent and task.ending is not Ending.FINISHED:
            self._write(SubagentUpdate(self.clock.now, Subagent(task.subagent, outcome=Outcome.INTERRUPTED)))
            task.subagent = None
        self.running = None
        self.is_asking = False
        self._changes += 1

    def _write(self, *records):
        """After lost rows, a decoder puts a gap before the next output, unless a turn opens first."""
        self._changes += 1
        self.is_asking = False
        for record in records:
            if self.rows_to_lose:
                self.rows_to_lose -= 1
                self.has_lost_rows = True
                self._is_gap_due = True
                if isinstance(record, Prompt | AutoResume):
                    self.running.has_lost_opening = True
                continue
            if isinstance(record, Prompt | AutoResume):
                self._is_gap_due = False
            elif self._is_gap_due and not _is_subagents_end(record):
                self._is_gap_due = False
                self.transcript.append(Gap(self._name("gap:"), self.clock.now))
            self.transcript.append(record)
