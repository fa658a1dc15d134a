"""The calls about the past of a merged fleet."""

import heapq
from collections import deque
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from fleetview.core.model.errors import OutdatedHostError
from fleetview.core.model.history import Digest, Found, Hit, PruneResult, TurnFilter, TurnPage
from fleetview.core.model.ids import Ref, SourceId
from fleetview.core.model.turn import Turn
from fleetview.core.model.usage import Grouping, UsageReport
from fleetview.core.qualifying import Qualifier
from fleetview.core.text.usage_words import total_of
from fleetview.engine.fleet import WorkerResult
from fleetview.engine.hosts.host import ServerFleet
from fleetview.engine.merged.addresses import bare_credential, host_in_credential, locate
from fleetview.engine.merged.results import qualified_worker
from fleetview.engine.merged.usage import UsageCalls


class HistoryCalls(UsageCalls):
    """Each covers every source in scope, also a tmux server that has ended."""

    def history(self, pane: Ref | None, wanted: TurnFilter) -> Iterator[Turn]:
        sources = self._sources
        host = host_in_credential(sources, wanted.credential) if wanted.credential else None
        if host and wanted.credential:
            wanted = replace(wanted, credential=wanted.credential.partition("/")[2])
        if pane:
            source, name = locate(sources, pane)
            return self._pages(source, wanted, sources.ask(source, lambda fleet: _first_page(fleet, name, wanted)))

        hosts = [host] if host else None
        answers = sources.ask_everywhere(lambda fleet: _first_page(fleet, None, wanted), hosts, with_ended=True)
        lists = [self._pages(source, wanted, page) for source, page in sources.reported(answers).items()]
        if len(lists) == 1:
            return lists[0]
        merged = heapq.merge(*lists, key=lambda turn: turn.started_at)
        return merged if wanted.limit is None else iter(deque(merged, maxlen=wanted.limit))

    def _pages(self, source: SourceId, wanted: TurnFilter, page: TurnPage) -> Iterator[Turn]:
        qualifier = Qualifier(source)
        while True:
            yield from map(qualifier.turn, page.turns)
            if page.cursor is None:
                return
            with self._sources.fleet(source, is_quiet=True) as fleet:
                page = fleet.turn_page(None, wanted, page.cursor)

    def search(self, words: str, since: float | None, limit: int) -> Found:
        from fleetview.core.history.words import Words

        Words(words)  # once, rather than by every source
        answers = self._sources.ask_everywhere(lambda fleet: fleet.search(words, since, limit), with_ended=True)
        hits: list[Hit] = []
        for source, found in self._sources.reported(answers).items():
            hits += [replace(hit, turn=Qualifier(source).turn(hit.turn)) for hit in found.hits]
        hits.sort(key=lambda hit: (hit.score, hit.turn.started_at), reverse=True)
        return Found(tuple(hits[:limit]), tuple(map(str, answers.failures.values())))

    def digest(self, since: float, limit: int) -> Digest:
        from fleetview.core.history.digests import merged_digest, qualified_digest

        def usage_of(fleet: ServerFleet, without: Sequence[int] = ()) -> UsageReport:
            return fleet.usage_report(Grouping.MODEL, since, None, self._options.settings.prices, without)

        def both_of(fleet: ServerFleet) -> tuple[UsageReport, Digest]:
            return usage_of(fleet), fleet.digest(since, limit)

        answers = self._sources.ask_everywhere(both_of, with_ended=True)
        reported = self._sources.reported(answers)
        digests = [qualified_digest(Qualifier(source), digest) for source, (_, digest) in reported.items()]
        rows = self._summed({source: report for source, (report, _) in reported.items()}, usage_of, Grouping.MODEL)
        usage = total_of(rows)
        missing = tuple(map(str, answers.failures.values()))
        return replace(merged_digest(digests, since, limit), usage=usage, missing=missing)

    def prune(self, before: float | None, confirmed: bool = False) -> PruneResult:
        hosts = [SourceId(name) for name in self._sources.in_scope]
        answers = self._sources.ask_each(hosts, lambda _, fleet: fleet.prune(before, confirmed))
        ledgers = []
        for source, result in self._sources.reported(answers).items():
            ledgers += [replace(pruning, host=source.host) for pruning in result.ledgers]
        return PruneResult(tuple(ledgers), tuple(map(str, answers.failures.values())))

    def reopen(self, turn: Ref, name: str | None = None, credential: str | None = None) -> WorkerResult:
        source, there = locate(self._sources, turn)
        bare = bare_credential(source, credential)
        self._exchange(source)
        result = self._sources.ask(source, lambda fleet: fleet.reopen(there, name, bare))
        return qualified_worker(Qualifier(source), result)


def _first_page(fleet: ServerFleet, pane: Ref | None, wanted: TurnFilter) -> TurnPage:
    try:
        return fleet.turn_page(pane, wanted)
    except OutdatedHostError:
        turns = [turn for turn in fleet.turns(pane, wanted.extended) if wanted.allows(turn)]
        return TurnPage(tuple(turns[-wanted.limit :] if wanted.limit else turns))
