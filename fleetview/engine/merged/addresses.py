"""From what a user types to the source that has it.

A word that names something on the default server always does. `HOST/NAME` is tried only after, and `@SERVER` may
follow it. An id is never looked for on another host than the one that it is given for, because each has its own t1.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from fleetview.core.model.errors import FleetviewError, UsageError
from fleetview.core.model.ids import HERE, LOCAL_HOST, Ref, SourceId
from fleetview.core.model.source import Match
from fleetview.core.text.format import one_line
from fleetview.engine.hosts.host import ServerFleet
from fleetview.engine.merged.sources import Answers, Sources

_PANE_ID = re.compile(r"%\d+")
_LEDGER_ID = re.compile(r"[two]\d+")

Knows = Callable[[ServerFleet, str], Match]


def locate(sources: Sources, ref: Ref) -> tuple[SourceId, Ref]:
    """For a pane, a worker, a turn or an order: its source, and what that source calls it."""
    source = SourceId(ref.host, ref.server)
    if source != HERE or ref.is_worker:
        return source, Ref(ref.name, is_worker=ref.is_worker)
    word = ref.name
    host, name = _split_host(sources, word, _knows_word)
    if host:
        return _on_host(sources, host, name)
    if sources.is_single or (sources.home == LOCAL_HOST and _PANE_ID.fullmatch(word.strip())):
        return HERE, ref
    if sources.in_scope == (sources.home,) or _LEDGER_ID.fullmatch(word.strip()):
        return _on_host(sources, sources.home, word)
    if _match_on(sources, HERE, word, _knows_word) is Match.PRESENT:
        return HERE, ref
    return _best(sources, sources.in_scope, word, _knows_word) or HERE, ref


def locate_credential(sources: Sources, ref: Ref) -> tuple[SourceId, Ref]:
    if ref.host != LOCAL_HOST:
        return SourceId(ref.host), Ref(ref.name)
    host, name = _split_host(sources, ref.name, _knows_credential)
    if host:
        return SourceId(host), Ref(name)
    if len(sources.in_scope) == 1 or _match_on(sources, HERE, ref.name, _knows_credential):
        return SourceId(sources.home), ref
    return _best(sources, sources.in_scope, ref.name, _knows_credential, is_of_host=True) or HERE, ref


def host_in_credential(sources: Sources, name: str) -> str | None:
    """For `build/NAME`, as `--all pick` prints it."""
    host, _ = _split_host(sources, name, _knows_credential)
    return host


def bare_credential(source: SourceId, name: str | None) -> str | None:
    """What a source calls a credential of its own host."""
    return SourceId(source.host).bare(name) if name else name


def grouped(sources: Sources, refs: Sequence[Ref]) -> tuple[list[SourceId], dict[SourceId, list[Ref]]]:
    """The source of each, and those of each source."""
    located = [locate(sources, ref) for ref in refs]
    groups: dict[SourceId, list[Ref]] = {}
    for source, ref in located:
        groups.setdefault(source, []).append(ref)
    return [source for source, _ in located], groups


def _split_host(sources: Sources, word: str, knows: Knows) -> tuple[str | None, str]:
    before, slash, name = word.partition("/")
    if not (before and slash and name):
        return None, word
    host = sources.host_called(before)
    may_be_mistyped = sources.in_scope == (LOCAL_HOST,) and len(sources.known) > 1
    if host is None and not may_be_mistyped:
        return None, word
    if sources.home == LOCAL_HOST and _match_on(sources, HERE, word, knows):
        return None, word
    if host is None:
        sources.options.warn(f"no host is called {one_line(before)!r}; there are {', '.join(sources.known)}")
        return None, word
    return host, name


def _on_host(sources: Sources, host: str, word: str) -> tuple[SourceId, Ref]:
    is_named = host == LOCAL_HOST and not sources.options.scope.every_server
    if is_named and sources.options.is_server_named:
        return HERE, Ref(word)
    servers = sources.local.all_servers(with_ended=True) if is_named else sources.host(host).servers(with_ended=True)
    for server in filter(None, servers):
        if word.endswith(f"@{server}"):
            return SourceId(host, server), Ref(word.removesuffix(f"@{server}"))
    default = SourceId(host)
    if len(servers) == 1 or _is_of_default_server(sources, default, word):
        return default, Ref(word)
    candidates = [SourceId(host, server) for server in servers]
    answers = sources.ask_each(candidates, lambda _, fleet: fleet.knows(word), is_quiet=True)
    return _only_best(sources, answers, word, default) or default, Ref(word)


def _is_of_default_server(sources: Sources, default: SourceId, word: str) -> bool:
    """Every server has a %0. So if that pane has just gone, another server's must not stand in for it."""
    if not _PANE_ID.fullmatch(word.strip()):
        return _match_on(sources, default, word, _knows_word) is Match.PRESENT
    return not sources.ask(default, lambda fleet: fleet.view(), is_quiet=True).no_server


def _best(sources: Sources, hosts: Sequence[str], word: str, knows: Knows, is_of_host: bool = False) -> SourceId | None:
    answers = sources.ask_everywhere(lambda fleet: knows(fleet, word), hosts, is_quiet=True)
    matches = {source: match for source, match in answers.results.items() if not (is_of_host and source.server)}
    return _only_best(sources, Answers(matches, answers.failures), word, HERE)


def _only_best(sources: Sources, answers: Answers[Match], word: str, preferred: SourceId) -> SourceId | None:
    """What a name means must not depend on which sources happen to answer."""
    best = max(answers.results.values(), default=Match.NONE)
    found = [source for source, match in answers.results.items() if match is best]
    if best is Match.NONE:
        sources.warn_of(failure for source, failure in answers.failures.items() if source != preferred)
        return None
    if preferred in found:
        return preferred
    name = one_line(word)
    if len(found) > 1:
        raise UsageError(f"{name!r} could be any of {', '.join(source.qualified(name) for source in found[:8])}")
    if answers.failures:
        failure = next(iter(answers.failures.values()))
        raise FleetviewError(f"{failure}. {name!r} may be there too, so give {found[0].qualified(name)} for the other")
    return found[0]


def _match_on(sources: Sources, source: SourceId, word: str, knows: Knows) -> Match:
    with suppress(FleetviewError):
        return sources.ask(source, lambda fleet: knows(fleet, word), is_quiet=True)
    return Match.NONE


def _knows_word(fleet: ServerFleet, word: str) -> Match:
    return fleet.knows(word)


def _knows_credential(fleet: ServerFleet, word: str) -> Match:
    names = [credential.name.casefold() for credential in fleet.credentials()]
    return Match.PRESENT if word.strip().casefold() in names else Match.NONE
