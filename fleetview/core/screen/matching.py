"""Applies rules to one piece of text."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from fleetview.core.model.values import Fault
from fleetview.core.screen.patterns import Words, squeeze, unsqueeze
from fleetview.core.screen.rules import Region, Rule, Rulebook
from fleetview.core.screen.wrapping import join_rows

_LONGEST_ERROR = 8000


class Hit(NamedTuple):
    """A rule that matched."""

    rule: Rule
    found: re.Match[str]  # in the squeezed text
    text: str
    offset: int | None = None  # on the canvas

    def group(self, name: str) -> str | None:
        """What a named group matched, with its spaces back."""
        words = self.found.groupdict().get(name)
        return unsqueeze(words, join_rows(self.text)) if words else None

    def fault(self) -> Fault | None:
        if not self.rule.cause:
            return None
        model = self.group("model")
        if not model and self.rule.one_model:
            model = ""  # This stands for the turn's own model.
        return Fault(self.rule.cause, join_rows(self.text), model=model)


def veto(rule: Rule, squeezed: str) -> Words | None:
    """The first of the rule's `unless` that is in the text."""
    return next((words for words in rule.unless if words.search(squeezed)), None)


def first_hit(rules: Iterable[Rule], text: str, offset: int | None = None, *, at_start: bool = False) -> Hit | None:
    squeezed = squeeze(text)
    for rule in rules:
        found = rule.match.match(squeezed) if at_start else rule.match.search(squeezed)
        if found and not veto(rule, squeezed):
            return Hit(rule, found, text, offset)
    return None


def classify(text: str, rulebook: Rulebook) -> Fault | None:
    """What an error's words say about its cause, or None where no rule knows them. The text is kept as it is."""
    hit = rulebook.apply(lambda rules: first_hit(rules.notice_rules[Region.ERROR], text[:_LONGEST_ERROR]))
    fault = hit.fault() if hit else None
    return Fault(fault.cause, text, model=fault.model) if fault else None
