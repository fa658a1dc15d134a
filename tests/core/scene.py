"""One agent under a clock that the test turns, with no tmux and no files. It goes through the real `step`."""

from itertools import count

from msgspec.structs import replace

from fleetview.core.model.enums import Activity, Cause, Outcome
from fleetview.core.model.inputs import ForceSettle, SendPrompt, TranscriptPart, Witnessed
from fleetview.core.model.observation import Observation, Timers, TranscriptStatus
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.records import Ending, Prompt, Step, Stop, Text, ToolCall, ToolResult
from fleetview.core.model.turn import ForcedBy, Turn
from fleetview.core.model.turn_state import TurnState
from fleetview.core.model.values import Fault
from fleetview.core.status.pane import PaneFacts, build_pane
from fleetview.core.status.verdict import decide
from fleetview.core.turns.step import keys_in, step

START = 1_800_000_000.0
LIMIT = Fault(Cause.SPENT, "You've hit your limit", reset_at=START + 7200)
OVERLOADED = Fault(Cause.OTHER, "API Error: 529 Overloaded")
TEMPLATE = Turn("", "%1", "api", "claude", 0.0, model="opus", transcript="/t.jsonl")


def busy(*prompts, **fields):
    return ParsedScreen(Activity.BUSY, prompts=prompts, **fields)


def ready(*prompts, **fields):
    return ParsedScreen(Activity.READY, prompts=prompts, **fields)


def pane_of(scene):
    return build_pane(PaneFacts("%1", "api", "claude"), scene.turn_state, scene.observation, Timers())


class Scene:
    def __init__(self, transcript=TranscriptStatus.BOUND):
        self.now = START
        self.process_started_at = START - 100
        self.taken_over_at = None
        self.credentials = {}
        self.turn_state = TurnState()
        self.observation = Observation(self.now, ready(), transcript=transcript)
        self.stored = {}  # in place of the ledger
        self.settlements = []
        self.changes = None  # of the last step
        self._numbers = count(1)

    @property
    def turns(self):
        return list(self.stored.values())

    @property
    def turn(self):
        return self.turns[-1]

    @property
    def outcomes(self):
        return [turn.outcome for turn in self.turns]

    @property
    def verdict(self):
        return decide(self.turn_state, self.observation, Timers())

    @property
    def state(self):
        return self.verdict.state

    def step(self, inputs):
        self.turn_state, self.changes = step(self.turn_state, inputs)
        self.stored |= {turn.id: turn for turn in self.changes.turns}
        self.settlements += [event for event in self.changes.events if not event.turn.is_open]
        return self

    def read(self, *records):
        return self.look(records=records)

    def look(self, parsed=None, after=0.0, records=(), **fields):
        self.now += after
        self.observation = replace(self.observation, now=self.now, parsed=parsed or self.observation.parsed, **fields)
        parts = (TranscriptPart(TEMPLATE.transcript, self.observation.session_id, tuple(records)),)
        keys = keys_in(TEMPLATE.agent, parts, self.turn_state)
        inputs = Witnessed(
            self.observation,
            TEMPLATE,
            next_turn_number=len(self.stored) + 1,
            interpret=lambda fault, _: fault,
            timers=Timers(),
            parts=parts,
            known_turns={turn.key: turn for turn in self.turns if turn.key in keys},
            credentials=self.credentials,
            process_started_at=self.process_started_at,
            taken_over_at=self.taken_over_at,
        )
        return self.step(inputs)

    def hold(self, seconds, parsed=None):
        """Look at an unchanging screen for this long."""
        self.look(parsed)
        for _ in range(4):
            self.look(after=seconds / 4)
        return self

    def lose_screen(self):
        self.observation = replace(self.observation, parsed=None)
        return self

    def send(self, prompt, max_steps=None):
        self.step(SendPrompt(self.now, TEMPLATE, len(self.stored) + 1, prompt, max_steps))
        return self.turn

    def force(self, outcome=Outcome.FAILED, reason=""):
        return self.step(ForceSettle(self.now, self.turn.id, outcome, ForcedBy("operator", reason)))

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
