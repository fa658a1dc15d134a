"""Keeping the prompt of a `--key` to one host. This machine's ledger notes which, before the prompt is sent."""

from collections.abc import Sequence

from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.ids import LOCAL_HOST, SourceId
from fleetview.engine.merged.sources import Answers, Sources


class Key:
    """Two hosts cannot agree on which has had it, so a host that may have had it must answer."""

    def __init__(self, sources: Sources, key: str) -> None:
        self._sources = sources
        self._key = key

    def host(self) -> str | None:
        """The host that it was last given to."""
        return self._note(None, None)

    def claim(self, host: str, instead_of: str | None = None) -> bool:
        """False if it belongs to another."""
        return self._note(host, instead_of) == host

    def source_among(self, hosts: Sequence[str]) -> SourceId | None:
        """The server that has had its prompt, of those that answer."""
        return _first_that_knows(self._ask(hosts))

    def source_instead_of(self, named: str) -> SourceId | None:
        """For a prompt to a pane of the named host: another host's server that has had it."""
        noted = self.host()
        others = [host for host in dict.fromkeys([noted, LOCAL_HOST]) if host and host != named]
        if not others:
            return None
        answers = self._ask(others)
        earlier = _first_that_knows(answers)
        if earlier:
            return earlier
        if answers.failures:
            failure = next(iter(answers.failures.values()))
            raise FleetviewError(f"{failure}. It may have had a prompt with this key, so nothing was sent")
        if not self.claim(named, instead_of=noted):
            raise FleetviewError("this key has just been given to another host, so nothing was sent")
        return None

    def _ask(self, hosts: Sequence[str]) -> Answers[bool]:
        key = self._key
        return self._sources.ask_everywhere(lambda fleet: fleet.knows_key(key), hosts, with_ended=True, is_quiet=True)

    def _note(self, host: str | None, instead_of: str | None) -> str | None:
        with self._sources.local.fleet(None) as fleet:
            return fleet.host_of_key(self._key, host, instead_of)


def _first_that_knows(answers: Answers[bool]) -> SourceId | None:
    return next((source for source, knows in answers.results.items() if knows), None)
