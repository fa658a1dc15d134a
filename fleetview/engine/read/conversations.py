"""The conversations that a console has open. They load from the end, a page at a time, and only a few are kept."""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field

from fleetview.agents.base import Agent, Cursor, TranscriptError
from fleetview.core.conversation import ConversationBuilder
from fleetview.core.model.checkpoint import Run
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.view import Conversation, Message, MessageKind, Pane
from fleetview.core.status.pane import unbound_words
from fleetview.engine.monitor import Monitor

_KEPT = 4
_LONGEST_STEP_BACK = 1000  # messages
_LONGEST_FOLLOWED = 20_000  # new messages; then it is loaded afresh, so that weeks of following use no more memory


@dataclass(slots=True)
class _Loaded:
    run: Run
    ref: TranscriptRef | None
    builder: ConversationBuilder  # from the first page loaded onwards
    earlier_messages: list[Message] = field(default_factory=list)
    first_page_length: int = 0  # in messages; a page is never less than a turn, however long that is
    earlier: Cursor | None = None
    later: Cursor | None = None
    made_from: tuple[Hashable, Pane] | None = None  # the transcript's change token, and the pane
    conversation: Conversation = field(default_factory=Conversation)

    @property
    def is_overgrown(self) -> bool:
        return len(self.builder.messages) - self.first_page_length > _LONGEST_FOLLOWED


class Conversations:
    """One that has not changed is the same object as before."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._intake = monitor.context.intake
        self._loaded: OrderedDict[int, _Loaded] = OrderedDict()

    def of(self, pane: Pane, earlier: bool) -> Conversation:
        agent = self._monitor.context.agents[pane.agent]
        run_id = self._monitor.runs[pane.id]
        loaded = self._loaded_for(pane, run_id)
        token = agent.change_token(loaded.ref) if loaded.ref else None
        if loaded.made_from == (token, pane) and not earlier:
            return loaded.conversation
        loaded.made_from = (token, pane)

        note = ""
        if loaded.ref is None:
            note = f"No transcript ({unbound_words(pane.why_unbound)}), so turns are read from the screen."
        else:
            try:
                self._load_newer(agent, loaded.ref, loaded)
                if earlier:
                    self._load_earlier(agent, loaded.ref, loaded)
            except TranscriptError as error:
                note = str(error)

        turns = self._monitor.ledgers.current.turns.changeable(run_id)
        messages = (*loaded.earlier_messages, *loaded.builder.with_ledger(turns, pane.turn))
        if pane.is_undone and pane.turn and pane.turn.transcript == pane.transcript:
            messages += (Message(MessageKind.NOTE, "↶ The pane has been cleared or rewound since."),)
        conversation = Conversation(messages, loaded.earlier is not None, note)
        if conversation != loaded.conversation:
            loaded.conversation = conversation
        return loaded.conversation

    def _loaded_for(self, pane: Pane, run_id: int) -> _Loaded:
        ref = TranscriptRef(pane.transcript, pane.session_id) if pane.transcript else None
        loaded = self._loaded.get(run_id)
        if loaded is None or loaded.ref != ref or loaded.is_overgrown:
            loaded = _Loaded(self._monitor.checkpoint(pane).run, ref, ConversationBuilder(folder=pane.cwd))
            self._loaded[run_id] = loaded
        self._loaded.move_to_end(run_id)
        if len(self._loaded) > _KEPT:
            self._loaded.popitem(last=False)
        return loaded

    def _load_newer(self, agent: Agent, ref: TranscriptRef, loaded: _Loaded) -> None:
        if loaded.later is None:
            page = self._intake.page(loaded.run, agent, ref, None)
            loaded.earlier = page.earlier
            loaded.later = page.later
            loaded.builder.feed(page.records)
            loaded.first_page_length = len(loaded.builder.messages)
            return
        batch = self._intake.read(loaded.run, agent, ref, loaded.later, with_hunks=True)
        loaded.later = batch.cursor
        loaded.builder.feed(batch.records)
        if batch.more:
            loaded.made_from = None

    def _load_earlier(self, agent: Agent, ref: TranscriptRef, loaded: _Loaded) -> None:
        """Each step goes twice as far back, so that a search of the whole does not crawl."""
        count = len(loaded.earlier_messages)
        enough = count + min(_LONGEST_STEP_BACK, count)
        while loaded.earlier is not None and len(loaded.earlier_messages) <= enough:
            page = self._intake.page(loaded.run, agent, ref, loaded.earlier)
            loaded.earlier = page.earlier
            messages = ConversationBuilder(page.records, loaded.run.cwd).messages
            loaded.earlier_messages = messages + loaded.earlier_messages
