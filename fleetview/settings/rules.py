"""Each agent's screen rules, loaded when first needed, and what they say about an error's wording."""

from dataclasses import replace
from datetime import tzinfo

from fleetview.agents.rulebooks import load_rulebook
from fleetview.core.credentials.resets import read_reset
from fleetview.core.model.enums import Cause
from fleetview.core.model.errors import UsageError
from fleetview.core.model.values import Fault
from fleetview.core.screen.reader import classify
from fleetview.core.screen.rules import Rulebook
from fleetview.settings.paths import settings_folder


class Rules:
    def __init__(self) -> None:
        self._books: dict[str, Rulebook] = {}

    def of(self, agent: str) -> Rulebook:
        if agent not in self._books:
            self._books[agent] = load_rulebook(agent, settings_folder() / "rules")
        return self._books[agent]

    def check(self) -> None:
        """A mistake in the user's rules is reported at the start, rather than when that agent first appears."""
        for path in sorted((settings_folder() / "rules").glob("[!.]*.[tT][oO][mM][lL]")):
            try:
                self.of(path.stem.lower())
            except UsageError as error:
                raise error if str(path) in str(error) else UsageError(f"{path}: {error}") from None

    def interpret(self, agent: str, zone: tzinfo, fault: Fault, seen_at: float) -> Fault:
        """A record's own fields come first. The wording fills in what they leave open."""
        if fault.cause in (Cause.OTHER, Cause.SPENT) and (worded := classify(fault.text, self.of(agent))):
            cause = worded.cause if fault.cause is Cause.OTHER else fault.cause
            fault = replace(fault, cause=cause, model=worded.model if fault.model is None else fault.model)
        if fault.cause is Cause.SPENT and fault.reset_at is None:
            fault = replace(fault, reset_at=read_reset(fault.text, seen_at, zone))
        return fault
