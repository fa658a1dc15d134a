"""The conversations that a console has open. They load from the end, a page at a time, and only a few are kept."""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field

from fleetview.agents.base import Agent, Cursor, TranscriptError, TranscriptRef
from fleetview.core.conversation import ConversationBuilder
from fleetview.core.model.records import Record
from fleetview.core.model.view import Conversation, Message, Pane
from fleetview.engine.desk import Desk
from fleetview.engine.following import READ_BUDGET

_KEPT = 4
_LONGEST_STEP = 1000  # messages
_LONGEST_FOLLOWED = 20_000  # messages; past that it is loaded afresh, so that weeks of following use no more memory


@dataclass(slots=True)
class _Open:
    binding: TranscriptRef | None
    dialogue: ConversationBuilder = field(default_factory=ConversationBuilder)
    before: list[Message] = field(default_factory=list)
    earlier: Cursor | None = None
    later: Cursor | None = None
    seen: tuple[Hashable, Pane] | None = None
    told: Conversation = field(default_factory=Conversation)


class Conversations:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._open: OrderedDict[int, _Open] = OrderedDict()

    def of(self, pane: Pane, earlier: bool) -> Conversation:
        agent, held = self._desk.kit.agents[pane.agent], self._held(pane)
        stamp = agent.change_token(held.binding) if held.binding else None
        if held.seen == (stamp, pane) and not earlier:
            return held.told
        held.seen, note = (stamp, pane), ""
        try:
            if held.binding:
                self._load(agent, held.binding, held, earlier)
            else:
                note = next((found.says for found in pane.evidence if found.says.startswith("unbound")), "unbound")
                note = f"No transcript ({note}), so turns are read from the screen."
        except TranscriptError as error:
            note = str(error)
        turns = self._desk.shift.ledger.turns.on_docket(self._desk.seat(pane))
        told = Conversation((*held.before, *held.dialogue.told_with(turns, pane.turn)), held.earlier is not None, note)
        held.told = held.told if told == held.told else told
        return held.told

    def _held(self, pane: Pane) -> _Open:
        seat, binding = (
            self._desk.seat(pane),
            TranscriptRef(pane.transcript, pane.session_id) if pane.transcript else None,
        )
        held = self._open.get(seat)
        if held is None or held.binding != binding or len(held.dialogue.messages) > _LONGEST_FOLLOWED:
            self._desk.dossier(pane)  # for the keys to mask
            held = self._open[seat] = _Open(binding)
        self._open.move_to_end(seat)
        if len(self._open) > _KEPT:
            self._open.popitem(last=False)
        return held

    def _load(self, agent: Agent, binding: TranscriptRef, held: _Open, earlier: bool) -> None:
        if held.later is None:
            page = agent.page(binding, None)
            held.earlier, held.later, records = page.earlier, page.later, page.records
        else:
            batch = agent.read(binding, held.later, READ_BUDGET)
            held.later, held.seen, records = batch.cursor, None if batch.more else held.seen, batch.records
        held.dialogue.feed(self._masked(records))
        # Each step goes twice as far back, so that a search of the whole does not crawl.
        enough = len(held.before) + min(_LONGEST_STEP, len(held.before)) if earlier else -1
        while held.earlier is not None and len(held.before) <= enough:
            page = agent.page(binding, held.earlier)
            held.earlier, held.before = (
                page.earlier,
                ConversationBuilder(self._masked(page.records)).messages + held.before,
            )

    def _masked(self, records: tuple[Record, ...]) -> list[Record]:
        return [self._desk.kit.secrets.mask_within(record) for record in records]
