"""Compares what fleetview reported with what really happened."""

from msgspec import Struct


class Expected(Struct, frozen=True):
    """What fleetview must report after a scenario. Of several states or outcomes, any is right."""

    states: tuple[str, ...]
    outcomes: tuple[str, ...]
    answer: str | None = None
    quarantined: bool | None = False  # None if the CLI keeps no proof either way
    must_be_bound: bool = True
    subagents: tuple[str, ...] = ()  # their outcomes

    def __str__(self) -> str:
        words = [" or ".join(self.states), " or ".join(self.outcomes)]
        if self.quarantined:
            words.append("quarantined")
        words += [f"subagent {outcome}" for outcome in self.subagents]
        return ", ".join(words)


class Reported(Struct, frozen=True):
    """What fleetview said about a pane, and about the turns that it found since a scenario began."""

    state: str
    outcomes: tuple[str, ...]
    answer: str | None
    quarantined: bool
    is_bound: bool
    subagents: tuple[str, ...] = ()


class Miss(Struct, frozen=True):
    """One thing that fleetview got wrong. The worst are those that a script would act on, and never notice."""

    text: str
    is_worst: bool = False


def compare(expected: Expected, reported: Reported) -> list[Miss]:
    misses = _compare_turns(expected, reported)
    if reported.quarantined and expected.quarantined is False:
        misses.append(Miss("FALSE QUARANTINE: the credential is healthy", is_worst=True))
    if expected.quarantined and not reported.quarantined:
        misses.append(Miss("quarantine: the spent credential is not quarantined"))
    if reported.state not in expected.states:
        misses.append(Miss(f"state: {reported.state}"))
    if expected.must_be_bound and not reported.is_bound:
        misses.append(Miss("binding: the pane is not bound"))
    if reported.subagents != expected.subagents:
        misses.append(Miss(f"subagents: {', '.join(reported.subagents) or 'none'}"))
    return misses


def _compare_turns(expected: Expected, reported: Reported) -> list[Miss]:
    if "completed" in reported.outcomes and "completed" not in expected.outcomes:
        return [Miss(f"FALSE COMPLETED: with the answer {reported.answer!r}", is_worst=True)]
    if not reported.outcomes:
        return [Miss("outcome: no turn")]
    if len(reported.outcomes) > 1:
        return [Miss(f"outcome: one prompt made several turns: {', '.join(reported.outcomes)}")]
    [outcome] = reported.outcomes
    if outcome not in expected.outcomes:
        return [Miss(f"outcome: {outcome}")]
    if outcome == "completed" and reported.answer != expected.answer:
        return [Miss(f"answer: {reported.answer!r}")]
    return []
