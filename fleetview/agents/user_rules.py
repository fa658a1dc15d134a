"""Checks what a user's rule file has changed, and puts a time limit on each pattern that it has touched.

Compiling is the slow part of loading, so packaged patterns are not checked here. Tests check those.
"""

import re
from pathlib import Path

from fleetview.agents.rule_files import WrittenRules, merge_file
from fleetview.core.model.errors import UsageError
from fleetview.core.screen.fragments import FragmentError, expand_fragments
from fleetview.core.screen.patterns import Pattern, Shape
from fleetview.core.screen.rules import NO_BLOCK_ABOVE, Layout, Mark, Region, Rule, Rulebook, RulebookPart, patterns_of
from fleetview.host.regex_timer import ProcessorTimeLimit, may_be_slow

_GROUP_OF_KEY = {"overlay": "overlay", "model": "model", "background": "background", "queued": "prompt"}


class UserRuleFile:
    """One user's file, merged into the packaged rules of its agent."""

    def __init__(self, path: Path, packaged: WrittenRules) -> None:
        self._path = path
        self._packaged = packaged
        self._merged = merge_file(path, packaged)
        self._packaged_patterns = {pattern for part in packaged.rulebook.parts for pattern in patterns_of(part)}

    def rulebook(self) -> Rulebook:
        """Raises `UsageError`, with the file and the key, for the first mistake."""
        for name, source in self._merged.fragments.items():
            if source != self._packaged.fragments.get(name):
                self._check_fragment(name, source)
        rulebook = self._merged.rulebook.with_patterns(self._prepare)
        for rule in rulebook.rules:
            self._check_rule(rule)
        for mark in rulebook.marks:
            self._check_after(mark)
        return rulebook

    def _prepare(self, part: RulebookPart, key: str, written: Pattern) -> Pattern:
        origin = f"{self._place_of(part)}: {key}"
        source = self._expand(written.source, origin) if isinstance(written, Shape) else written.source
        if self._is_as_packaged(written, source):
            return type(written)(source)
        pattern = type(written)(source, ProcessorTimeLimit(origin) if may_be_slow(source) else None)
        regex = _compile(pattern, origin)
        if isinstance(part, Mark) and key == "shape" and regex.groups:
            raise UsageError(f"{origin}: expected no capturing group: write (?:…)")
        if key in _GROUP_OF_KEY and _GROUP_OF_KEY[key] not in regex.groupindex:
            raise UsageError(f"{origin}: expected a group (?P<{_GROUP_OF_KEY[key]}>…)")
        return pattern

    def _is_as_packaged(self, written: Pattern, source: str) -> bool:
        """A packaged shape becomes the user's if the user has changed one of its fragments."""
        if written not in self._packaged_patterns:
            return False
        return not isinstance(written, Shape) or source == expand_fragments(written.source, self._packaged.fragments)

    def _place_of(self, part: RulebookPart) -> str:
        if isinstance(part, Layout):
            return f"{self._path}: layout"
        return f"{self._path}: {type(part).__name__.lower()} {part.id!r}"

    def _expand(self, source: str, origin: str, within: tuple[str, ...] = ()) -> str:
        try:
            return expand_fragments(source, self._merged.fragments, within)
        except FragmentError as error:
            raise UsageError(f"{origin}: {error}") from error
        except RecursionError as error:
            raise UsageError(f"{origin}: expected fewer fragments inside one another") from error

    def _check_fragment(self, name: str, source: str) -> None:
        origin = f"{self._path}: fragments: {name}"
        _compile(Shape(self._expand(source, origin, (name,))), origin)

    def _check_rule(self, rule: Rule) -> None:
        if not (rule.activity or rule.cause or rule.ending or rule.recovers or rule.view):
            keys = "activity, cause, ending, recovers and view"
            raise UsageError(f"{self._place_of(rule)}: expected one of the keys {keys}")

    def _check_after(self, mark: Mark) -> None:
        # A packaged mark that the user has switched off may still be named by the others.
        marks = (*self._merged.rulebook.marks, *self._packaged.rulebook.marks)
        names = {NO_BLOCK_ABOVE, *Region, *(other.id for other in marks)}
        for name in mark.after:
            if name not in names:
                raise UsageError(f"{self._place_of(mark)}: after: expected top, a region or a mark's id, not {name!r}")


def _compile(pattern: Pattern, origin: str) -> re.Pattern[str]:
    try:
        return pattern.regex
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise UsageError(f"{origin}: expected a regular expression: {getattr(error, 'msg', error)}") from error
