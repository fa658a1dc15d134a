"""Whether a screen shows a conversation. Wrapping and Markdown change everything but the letters and digits."""

import re
from functools import cached_property

from fleetview.agents.base import BindRequest
from fleetview.agents.toolkit.gist import Gist
from fleetview.core.model.enums import Activity
from fleetview.core.model.records import Ending
from fleetview.core.text.match import letters

_PLACEHOLDER = re.compile(r"\[(pasted|paste|image)\b[^\]]*\]", re.IGNORECASE)
_TELLING = 16  # fewer letters than this turn up on a screen by chance
_EXCERPT = 48
_CLOCK_SLACK = 1.0  # the kernel gives the time of its boot, and so of a process's start, in whole seconds


def _same_prompt(shown: str, recorded: str) -> bool:
    """A long prompt may be shown cut at either end."""
    whole = letters(recorded)
    return shown == whole or (len(shown) >= _EXCERPT and (whole.startswith(shown) or whole.endswith(shown)))


class Likeness:
    """One seat's screen, to be held against conversations."""

    def __init__(self, seat: BindRequest) -> None:
        self.seat = seat
        asked = [prompt for prompt in seat.reading.prompts if not prompt.startswith(("/", "!"))]
        # A placeholder hides what was asked, and then only the model's words can tell.
        self.prompts = [] if asked and _PLACEHOLDER.search(asked[-1]) else [letters(prompt) for prompt in asked]

    @cached_property
    def _screen(self) -> str:
        return letters("".join(self.seat.rows))

    def fits(self, gist: Gist) -> bool:
        """The screen's newest turn could be the conversation's."""
        is_busy = self.seat.reading.activity is Activity.BUSY
        if not gist.prompts or (is_busy and gist.stop and gist.stop.ending is Ending.FINISHED):
            return False
        if self.prompts and not self.shared_prompts(gist):
            return False
        if not self.is_since_start(gist.prompts[-1].at):
            # Only a resumed conversation is older than its process, and then its end is on the screen too.
            return not is_busy and self.shows_output(gist)
        return bool(self.prompts) or self.shows_output(gist) or self._shows(gist.prompts[-1].text)

    def contradicts(self, gist: Gist) -> bool:
        """The screen shows a conversation that has nothing in common with this one."""
        known = any(_same_prompt(shown, prompt.text) for shown in self.prompts for prompt in gist.prompts)
        return bool(self.prompts and gist.prompts) and not known and not self.shows_output(gist)

    def shared_prompts(self, gist: Gist) -> int:
        """How many prompts the two have in common, counting back from the newest."""
        pairs = list(zip(reversed(self.prompts), reversed(gist.prompts), strict=False))
        return next((n for n, (shown, asked) in enumerate(pairs) if not _same_prompt(shown, asked.text)), len(pairs))

    def shares_history(self, gist: Gist) -> bool:
        return self.shared_prompts(gist) >= min(len(self.prompts), gist.prompts.maxlen or 0)

    def shows_output(self, gist: Gist) -> bool:
        fault = gist.stop.fault.text if gist.stop and gist.stop.fault else ""
        return self._shows(gist.message) or self._shows(fault) or self._shows(gist.tool)

    def is_since_start(self, moment: float | None) -> bool:
        return moment is None or moment >= self.seat.process.id.started_at - _CLOCK_SLACK

    def _shows(self, text: str) -> bool:
        # Single lines, because a code fence or a link between two is drawn as something else.
        lines = [line for line in map(letters, text[-2000:].splitlines()) if len(line) >= _TELLING]
        return any(line[-_EXCERPT:] in self._screen for line in lines[-3:])
