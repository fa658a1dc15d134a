"""A ledger with a long history, written by the ledger's own code from the events of real turns."""

import random
import sysconfig
import time
from contextlib import closing
from pathlib import Path
from pydoc_data.topics import topics
from uuid import UUID

from msgspec.structs import replace

from fleetview.core.model.enums import Outcome
from fleetview.core.model.turn import Turn
from fleetview.core.model.usage import Usage
from fleetview.core.model.view import Event
from fleetview.core.text.format import one_line
from fleetview.core.usage.charges import Charge, Line
from fleetview.ledger.ledger import Ledger

DAYS = 30
ANSWER_LENGTH = 1500
RESPONSES = 10  # of the model, in each turn
RARE_WORD = "read_rows()"

_PROMPT_LENGTH = 120
_FAILS_EVERY = 50
RARE_EVERY = 5000
_TURNS_IN_A_TRANSACTION = 1000


class _Texts:
    """Two thirds of an answer are English from Python's manual, and one third is code from its library."""

    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._prose = " ".join(" ".join(topics.values()).split())
        files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        self._code = "".join(file.read_text(errors="replace") for file in files)

    def _piece(self, source: str, length: int) -> str:
        start = self._chance.randrange(len(source) - length)
        return source[start : start + length]

    def prompt(self) -> str:
        return self._piece(self._prose, _PROMPT_LENGTH)

    def answer(self) -> str:
        return "\n".join(
            self._piece(source, ANSWER_LENGTH // 3 - 1) for source in (self._prose, self._code, self._prose)
        )


def fill(path: Path, socket: str, count: int, seed: int) -> None:
    """Add so many turns, evenly over the last `DAYS`. The ledger must have seen whole turns from their start."""
    chance = random.Random(seed)
    texts = _Texts(chance)
    began = time.time() - DAYS * 86400
    with closing(Ledger.open(path)) as ledger:
        models = _whole_turns(ledger, socket)
        # Events are pruned in their order, so those of today must not come before the old ones.
        ledger.database.run("DELETE FROM events")
        for first in range(0, count, _TURNS_IN_A_TRANSACTION):
            with ledger.transaction():
                for number in range(first, min(count, first + _TURNS_IN_A_TRANSACTION)):
                    answer = texts.answer() + (f" {RARE_WORD}" if number % RARE_EVERY == 0 else "")
                    at = began + (DAYS * 86400 - 60) * number / count
                    _copy(ledger, socket, chance.choice(models), at, texts.prompt(), answer, chance)


def _whole_turns(ledger: Ledger, socket: str) -> list[list[Event]]:
    by_turn: dict[str, list[Event]] = {}
    for event in ledger.events.after(socket, 0, 10_000)[0]:
        turn = event.pane.turn if event.pane else event.turn
        if turn and not event.historic:
            by_turn.setdefault(turn.id, []).append(event)
    return [events for events in by_turn.values() if len(events) >= 4]


def _copy(
    ledger: Ledger, socket: str, events: list[Event], at: float, prompt: str, answer: str, chance: random.Random
) -> None:
    model = ledger.turns.get(events[0].turn.id)
    number = ledger.turns.next_number()
    key = f"{model.agent}:{UUID(int=chance.getrandbits(128))}:{at:.3f}"
    shift = at - model.started_at

    def copied(turn: Turn) -> Turn:
        turn = replace(turn, id=f"t{number}", key=turn.key and key, prompt=prompt, started_at=at, revision=0)
        if turn.is_open:
            return turn
        turn = replace(turn, settled_at=turn.settled_at + shift)
        if number % _FAILS_EVERY == 0:
            return replace(turn, outcome=Outcome.CUT_OFF, answer=None, partial=answer, error="it was cut short")
        return replace(turn, answer=answer)

    ledger.turns.write(copied(model), ledger.turns.origin_of(model.id))
    line = Line(socket, model.worker, model.name, model.credential, model.cwd, model.model, "", 0)
    for response in range(RESPONSES):
        usage = Usage(*(chance.randrange(most) for most in (500, 2000, 90_000, 4000)))
        ledger.usage.charge([Charge(f"{key}:{response}", at + response, usage, line, number, is_inherited=False)])
    for event in events:
        pane = event.pane
        if pane:
            reason = pane.reason if pane.turn.is_open else one_line(answer)
            open_turn = pane.open_turn and f"t{number}"
            pane = replace(pane, turn=copied(pane.turn), since=pane.since + shift, reason=reason, open_turn=open_turn)
        ledger.events.add(
            socket, replace(event, at=event.at + shift, pane=pane, turn=event.turn and copied(event.turn))
        )
