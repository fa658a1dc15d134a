"""Binding each agent to its transcript, and reading what is new there."""

from dataclasses import dataclass, replace
from pathlib import Path

from fleetview.agents.base import Batch, BindResult, TranscriptError, TranscriptRef
from fleetview.core.model.enums import Outcome
from fleetview.core.model.records import AutoResume, Prompt, Record, SubagentUpdate
from fleetview.core.text.redact import Redactor
from fleetview.engine.containment import contained
from fleetview.engine.dossier import Delivery, Tally, Watched
from fleetview.engine.peers import Peers, seat_of

READ_BUDGET = 1 << 20  # bytes of one transcript in one pass
_CATCH_UP_PAGES = 20
_LAST_TRY = 3.0  # a short run may write its transcript only as it exits


@dataclass(frozen=True, slots=True)
class Following:
    secrets: Redactor

    def link(self, one: Watched, peers: Peers, now: float) -> None:
        dossier, one.linked_at = one.dossier, now
        with contained(one, "binding"):
            if named := one.listed.transcript_option.strip() if one.listed else "":
                self._bind_named(one, Path(dossier.cwd, Path(named).expanduser()))
            elif seat := seat_of(one, lately_dead=not dossier.is_bound and now - (dossier.died_at or now) < _LAST_TRY):
                self._accept(one, one.agent.bind(seat, peers.beside(one)))
        if rival := peers.update(one):
            one.troubles["sharing"] = f"pane {rival} has the same conversation open, so their turns may be mixed up"
        else:
            one.troubles.pop("sharing", None)

    def _bind_named(self, one: Watched, path: Path) -> None:
        """A file that is missing from the start is a slip, or a path on another machine, or has yet to appear."""
        if not path.exists() and not (one.dossier.binding and one.dossier.binding.path == str(path)):
            self._accept(one, BindResult(why_unbound="the file that @fleetview-transcript names does not exist"))
            raise TranscriptError(f"@fleetview-transcript names {path}, which does not exist")
        self._accept(one, BindResult(one.agent.bind_file(str(path))))

    def _accept(self, one: Watched, link: BindResult) -> None:
        dossier, is_first = one.dossier, one.seat is None and one.dossier.owed_from is None
        one.changed |= link != one.link
        one.link = link
        dossier.replays |= link.replays
        dossier.runner = link.runner or dossier.runner
        if link.binding and link.binding != dossier.binding:
            self.read(one)
            dossier.binding, dossier.cursor, dossier.tally = link.binding, None, Tally()
            one.is_behind = True
            if not is_first:
                with contained(one, "transcript"):
                    self._catch_up(one, link.binding)
        dossier.binding = link.binding or dossier.binding
        dossier.is_bound, dossier.why_unbound = link.binding is not None, link.why_unbound

    def _catch_up(self, one: Watched, binding: TranscriptRef) -> None:
        """A conversation that is bound late may hold several turns from the time that its pane was watched."""
        since = one.dossier.owed_from or one.dossier.first_seen
        page = one.agent.page(binding, None)
        cursor, records = page.later, page.records
        for _ in range(_CATCH_UP_PAGES):
            if page.earlier is None or any(record.at is None or record.at < since for record in records[:1]):
                break
            page = one.agent.page(binding, page.earlier)
            records = page.records + records
        starts = [index for index, record in enumerate(records) if _opens_turn(record)]
        first = next((index for index in starts if (records[index].at or 0) >= since), starts[-1] if starts else 0)
        self._deliver(one, binding, Batch(records[first:], cursor))

    def has_grown(self, one: Watched) -> bool:
        """Whether there is anything to read. It costs about one `stat`."""
        binding = one.dossier.binding
        if binding is None or not (one.dossier.is_bound or one.has_live_turns):
            return False
        try:
            stamp = one.agent.change_token(binding)
        except Exception:
            return True  # `read` will fail the same way, and report it
        one.is_behind |= stamp != one.stamp
        one.stamp = stamp
        return one.is_behind or "transcript" in one.troubles

    def read(self, one: Watched) -> None:
        binding = one.dossier.binding
        if binding is not None and self.has_grown(one):
            one.is_behind = False
            with contained(one, "transcript"):
                batch = one.agent.read(binding, one.dossier.cursor, READ_BUDGET)
                self._deliver(one, binding, batch)
                one.is_behind = batch.more
        else:
            one.is_behind = False

    def _deliver(self, one: Watched, binding: TranscriptRef, batch: Batch) -> None:
        one.dossier.cursor, one.changed = batch.cursor, True
        one.dossier.tally = counted(one.dossier.tally, batch)
        if batch.records:
            one.deliveries.append(Delivery(binding, tuple(map(self.secrets.mask_within, batch.records))))

    def follow_subagents(self, one: Watched) -> None:
        binding, turns = one.dossier.binding, one.docket.turns.values() if one.docket else ()
        running = {child.id: child for turn in turns for child in turn.running_subagents}
        # One that has only just been read may have ended already, and its parent may settle in this very pass.
        for record in (record for delivery in one.deliveries for record in delivery.records):
            if isinstance(record, SubagentUpdate) and record.subagent.outcome is Outcome.OPEN:
                running.setdefault(record.subagent.id, record.subagent)
            elif isinstance(record, SubagentUpdate):
                running.pop(record.subagent.id, None)
        if binding is None or not running:
            return
        with contained(one, "subagents"):
            found = (one.agent.follow_up(binding, child) for child in running.values())
            if news := tuple(self.secrets.mask_within(item) for item in found if item):
                one.deliveries.append(Delivery(binding, news))


def _opens_turn(record: Record) -> bool:
    return (isinstance(record, Prompt) and not record.steering) or (
        isinstance(record, AutoResume) and not record.subagent
    )


def counted(tally: Tally, batch: Batch) -> Tally:
    return replace(
        tally,
        records=tally.records + len(batch.records),
        unknown=tally.unknown + batch.unknown,
        unreadable=tally.unreadable + batch.unreadable,
        unreadable_in_a_row=0 if batch.records else tally.unreadable_in_a_row + batch.unreadable,
    )
