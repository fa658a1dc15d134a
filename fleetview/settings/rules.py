"""Each agent's screen rules, loaded when first needed, and what they say about an error's wording."""

from datetime import tzinfo

from msgspec.structs import replace

from fleetview.agents.rulebooks import load_rulebook
from fleetview.core.model.enums import Cause
from fleetview.core.model.errors import UsageError
from fleetview.core.model.values import Fault
from fleetview.core.screen.reader import classify
from fleetview.core.screen.rules import Rulebook
from fleetview.settings.paths import settings_folder, user_rule_files

_TOO_SLOW = "the pattern took too long, so this entry is switched off until fleetview restarts"


class Rules:
    """The packaged screen rules with the user's changes. Threads may share one."""

    def __init__(self) -> None:
        self._books: dict[str, Rulebook] = {}

    def of(self, agent: str) -> Rulebook:
        if agent not in self._books:
            # If two threads load it at once, both must go on with the same one, which knows what is switched off.
            self._books.setdefault(agent, load_rulebook(agent, settings_folder() / "rules"))
        return self._books[agent]

    def problems(self, agent: str) -> tuple[str, ...]:
        """A sentence for each of the user's rules for this agent that has run out of time in this process."""
        origins = self._books[agent].switched_off() if agent in self._books else ()
        return tuple(f"{origin}: {_TOO_SLOW}" for origin in origins)

    def check(self) -> None:
        """A mistake in the user's rules is reported at the start, rather than when that agent first appears."""
        for path in user_rule_files():
            try:
                self.of(path.stem.lower())
            except UsageError as error:
                if str(path) in str(error):
                    raise
                raise UsageError(f"{path}: {error}") from None

    def interpret(self, agent: str, zone: tzinfo, fault: Fault, seen_at: float) -> Fault:
        """A record's own fields come first. The wording fills in what they leave open."""
        worded = classify(fault.text, self.of(agent)) if fault.cause in (Cause.OTHER, Cause.SPENT) else None
        if worded and fault.cause is Cause.OTHER:
            fault = replace(fault, cause=worded.cause)
        if worded and fault.model is None:
            fault = replace(fault, model=worded.model)
        if fault.cause is Cause.SPENT and fault.reset_at is None:
            from fleetview.core.credentials.resets import read_reset  # `send` has rules, and needs no time zones

            fault = replace(fault, reset_at=read_reset(fault.text, seen_at, zone))
        return fault
