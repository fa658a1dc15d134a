"""Checking what a peer has sent. It may be of another release, or broken."""

import re

from msgspec.structs import replace

from fleetview.core.credentials.readings import reading_fact
from fleetview.core.model.fact import (
    LOAD_LIFETIME,
    MOST_FACTS,
    MOST_LOADS,
    MOST_REFERENCES,
    AccountLoad,
    Fact,
    FactKind,
    HostLoad,
    News,
)
from fleetview.core.model.values import Meter
from fleetview.core.model.view import WATCHER
from fleetview.core.text.format import one_line

_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
_KINDS = frozenset(kind.value for kind in FactKind)
_LAST_TIME = 2.5e11  # later ones have no date
_LONGEST_NAME = 200
_LONGEST_CAUSE = 1000
_MOST_ACCOUNTS = 1000
_MOST_AGENTS = 100_000
_MOST_PERCENT = 10_000


def checked(news: News, now: float) -> News:
    """Without what is malformed, of an unknown kind, or too old to matter, and with every text printable."""
    facts = [_printable(fact) for fact in news.facts[:MOST_FACTS] if _is_sound(fact)]
    current = [fact for fact in facts if fact.keep_until is None or fact.keep_until > now]
    loads = [_bounded(load) for load in news.loads[:MOST_LOADS] if _is_current(load)]
    return replace(news, facts=tuple(current), loads=tuple(loads))


def _is_sound(fact: Fact) -> bool:
    if fact.kind not in _KINDS or max(len(fact.ends), len(fact.follows), len(fact.resets)) > MOST_REFERENCES:
        return False
    if not all(_ID.fullmatch(name) for name in (fact.id, fact.account, *fact.ends, *fact.follows)):
        return False
    times = (fact.until, fact.keep_until, *(reset.at for reset in fact.resets))
    if not all(at is None or 0 < at < _LAST_TIME for at in times):
        return False
    if fact.kind == FactKind.LIMIT:
        return fact.by == WATCHER and fact.until is not None
    if fact.kind == FactKind.READING:
        return fact.meter is not None and _is_sound_meter(fact.meter) and fact == reading_fact(fact.account, fact.meter)
    if fact.kind == FactKind.GOOD_TURN:
        return fact.by == WATCHER
    return _name(fact.by) not in ("", WATCHER)


def _is_sound_meter(meter: Meter) -> bool:
    has_sound_times = 0 < meter.as_of < _LAST_TIME and 0 <= (meter.resets_at or 0) < _LAST_TIME
    is_printable = all(_name(text) == text for text in (meter.window, meter.model or ""))
    return has_sound_times and is_printable and 0 <= meter.used_percent <= _MOST_PERCENT


def _printable(fact: Fact) -> Fact:
    if fact.kind == FactKind.READING:
        return fact
    return replace(
        fact,
        host=_name(fact.host) or "another host",
        by=_name(fact.by),
        cause=one_line(fact.cause, _LONGEST_CAUSE),
        model=fact.model and _name(fact.model),
        resets=tuple(replace(reset, model=reset.model and _name(reset.model)) for reset in fact.resets),
    )


def _name(text: str) -> str:
    return one_line(text, _LONGEST_NAME)


def _is_current(load: HostLoad) -> bool:
    return bool(_ID.fullmatch(load.host_id)) and 0 <= load.serial < 2**63 and load.seconds_left > 0


def _bounded(load: HostLoad) -> HostLoad:
    accounts = {entry.account: entry for entry in load.accounts[:_MOST_ACCOUNTS] if _is_plausible(entry)}
    return replace(load, seconds_left=min(load.seconds_left, LOAD_LIFETIME), accounts=tuple(accounts.values()))


def _is_plausible(load: AccountLoad) -> bool:
    return bool(_ID.fullmatch(load.account)) and 0 <= load.busy <= load.agents <= _MOST_AGENTS
