"""Loads an agent's screen rules: those that all agents share, its own, and the user's changes to both."""

from functools import cache
from pathlib import Path

import msgspec

from fleetview.agents.rule_files import WrittenRules, merge_file
from fleetview.core.model.errors import UsageError
from fleetview.core.screen.fragments import expand_fragments
from fleetview.core.screen.patterns import Pattern, Shape
from fleetview.core.screen.rules import Rulebook, RulebookPart
from fleetview.host.tail import files_like

_PACKAGE = Path(__file__).parent
_SHARED_FILES = ("fragments.toml", "wordings.toml")


def load_rulebook(agent: str, user_folder: Path | None = None) -> Rulebook:
    """The packaged rules, changed by `user_folder/AGENT.toml` if there is one."""
    for path in files_like(user_folder, "*") if user_folder else []:
        if path.name.lower() == f"{agent}.toml":
            # Imported here, so that a user who has no rules does not wait for it.
            from fleetview.agents.user_rules import UserRuleFile

            return UserRuleFile(path, _written_for(agent)).rulebook()
    return _packaged(agent)


@cache
def _packaged(agent: str) -> Rulebook:
    written = _written_for(agent)

    def expand(_part: RulebookPart, _key: str, pattern: Pattern) -> Pattern:
        return Shape(expand_fragments(pattern.source, written.fragments)) if isinstance(pattern, Shape) else pattern

    return written.rulebook.with_patterns(expand)


@cache
def _written_for(agent: str) -> WrittenRules:
    path = _PACKAGE / agent / "rules.toml"
    if not path.is_file():
        known = ", ".join(sorted(found.parent.name for found in _PACKAGE.glob("*/rules.toml")))
        raise UsageError(f"there are no screen rules for {agent!r}: expected one of {known}")
    shared = _written_for_all()
    return merge_file(path, WrittenRules(msgspec.structs.replace(shared.rulebook, agent=agent), shared.fragments))


@cache
def _written_for_all() -> WrittenRules:
    written = WrittenRules(Rulebook(""), {})
    for name in _SHARED_FILES:
        written = merge_file(_PACKAGE / name, written)
    return written
