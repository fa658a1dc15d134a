"""One agent under a clock that the test turns, with no tmux and no files."""

from dataclasses import replace
from itertools import count

from fleetview.core.docket import Docket, Place
from fleetview.core.fold import Fold
from fleetview.core.model.enums import Activity, Cause
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.records import Ending, Prompt, Step, Stop, Text, ToolCall, ToolResult
from fleetview.core.model.turn import Turn
from fleetview.core.model.values import Fault
from fleetview.core.observation import observe
from fleetview.core.recheck import Recheck
from fleetview.core.sight import Memory, Sight, Timers, Transcript
from fleetview.core.status.verdict import decide

START = 1_800_000_000.0
LIMIT = Fault(Cause.SPENT, "You've hit your limit", reset_at=START + 7200)
OVERLOADED = Fault(Cause.OTHER, "API Error: 529 Overloaded")


def busy(*prompts, **fields):
    return ParsedScreen(Activity.BUSY, prompts=prompts, **fields)


def ready(*prompts, **fields):
    return ParsedScreen(Activity.READY, prompts=prompts, **fields)


class Scene:
    def __init__(self, transcript=Transcript.BOUND):
        self.now, self.born = START, START - 100
        self.stored = {}
        self._numbers = count(1)
        blank = Turn("", "%1", "api", "claude", 0.0, model="opus", transcript="/t.jsonl")
        self.docket, self.memory = Docket(self, Place(), blank), Memory()
        self.sight = Sight(self.now, ready(), transcript=transcript)
        self.settlements = []

    def new_turn_id(self):
        return f"t{len(self.stored.keys() | self.docket.turns.keys()) + 1}"

    def turn_with_key(self, key):
        return next((turn for turn in self.turns if turn.key == key), None)

    @property
    def turns(self):
        return list((self.stored | self.docket.turns).values())

    @property
    def turn(self):
        return self.turns[-1]

    @property
    def outcomes(self):
        return [turn.outcome for turn in self.turns]

    @property
    def verdict(self):
        return decide(self.docket, self.memory, self.sight, Timers())

    @property
    def state(self):
        return self.verdict.state

    def read(self, *records):
        Fold(self.docket, self.now, _as_it_is, self.born).feed(records)
        self.memory.hear_of_progress(self.now)
        return self.look()

    def look(self, reading=None, after=0.0, **fields):
        self.now += after
        self.sight = replace(self.sight, now=self.now, **fields, **({"reading": reading} if reading else {}))
        observe(self.memory, self.docket, self.sight, _as_it_is)
        Recheck(self.docket, self.memory, self.sight, Timers()).run()
        self.stored |= self.docket.turns
        self.settlements += [change for change in self.docket.changes if not change.turn.is_open]
        self.docket.forget_the_settled()
        return self

    def hold(self, seconds, reading=None):
        """Look at an unchanging screen for this long."""
        self.look(reading)
        for _ in range(4):
            self.look(after=seconds / 4)
        return self

    def prompt(self, text="fix it", **fields):
        return Prompt(f"p{next(self._numbers)}", self.now, text, **fields)

    def says(self, text):
        name = f"m{next(self._numbers)}"
        return Step(name, self.now, "opus", 10), Text(name, self.now, text)

    def uses_tool(self, command="ls"):
        name = f"c{next(self._numbers)}"
        return ToolCall(name, self.now, "Bash", command), ToolResult(name, self.now, "ok")

    def stop(self, ending=Ending.FINISHED, final=True, fault=None):
        return Stop(self.now, Ending.FAILED if fault else ending, final, fault)


def _as_it_is(fault, _):
    return fault
