"""Whether a screen shows a conversation. Wrapping and Markdown change everything but the letters and digits."""

import re
from functools import cached_property

from fleetview.agents.base import BindRequest
from fleetview.agents.toolkit.summary import PROMPTS_KEPT, TranscriptSummary
from fleetview.core.model.enums import Activity
from fleetview.core.model.records import Ending
from fleetview.core.text.match import letters

_PLACEHOLDER = re.compile(r"\[(pasted|paste|image)\b[^\]]*\]", re.IGNORECASE)
_FEWEST_LETTERS = 16  # fewer than this turn up on a screen by chance
_EXCERPT_LETTERS = 48
_ENDING_CHARACTERS = 2000
_ENDING_LINES = 3
_CLOCK_SLACK = 1.0  # the kernel gives the time of its boot, and so of a process's start, in whole seconds


class ScreenMatch:
    """Compares one pane's screen with conversations."""

    def __init__(self, request: BindRequest) -> None:
        self.request = request
        self.prompts = _comparable_prompts(request)

    @cached_property
    def _screen_letters(self) -> str:
        return letters("".join(self.request.rows))

    def fits(self, summary: TranscriptSummary) -> bool:
        """Whether the screen's newest turn could be the conversation's."""
        if not summary.prompts:
            return False
        is_busy = self.request.parsed.activity is Activity.BUSY
        if is_busy and summary.stop and summary.stop.ending is Ending.FINISHED:
            return False
        if self.prompts and not self.shared_prompts(summary):
            return False
        if not self.is_since_process_start(summary.prompted_at):
            # Only a resumed conversation is older than its process, and then its end is on the screen too.
            return not is_busy and self.shows_output(summary)
        return bool(self.prompts) or self.shows_output(summary) or self._shows(summary.prompts[-1].text)

    def contradicts(self, summary: TranscriptSummary) -> bool:
        """Whether the screen shows a conversation that has nothing in common with this one."""
        if not self.prompts or not summary.prompts:
            return False
        for shown in self.prompts:
            if any(_is_same_prompt(shown, prompt.text) for prompt in summary.prompts):
                return False
        return not self.shows_output(summary)

    def shared_prompts(self, summary: TranscriptSummary) -> int:
        """How many prompts the two have in common, counting back from the newest."""
        count = 0
        for shown, recorded in zip(reversed(self.prompts), reversed(summary.prompts), strict=False):
            if not _is_same_prompt(shown, recorded.text):
                break
            count += 1
        return count

    def shares_history(self, summary: TranscriptSummary) -> bool:
        """Whether all the prompts that can be compared are the same."""
        return self.shared_prompts(summary) >= min(len(self.prompts), PROMPTS_KEPT)

    def shows_output(self, summary: TranscriptSummary) -> bool:
        """Whether the last turn's message, error or tool call is on the screen."""
        error = summary.stop.fault.text if summary.stop and summary.stop.fault else ""
        return self._shows(summary.last_message) or self._shows(error) or self._shows(summary.last_tool)

    def is_since_process_start(self, moment: float | None) -> bool:
        """An unknown time passes."""
        return moment is None or moment >= self.request.process.id.started_at - _CLOCK_SLACK

    def _shows(self, text: str) -> bool:
        # Lines are looked for singly, because a code fence or a hyperlink between two is drawn as something else.
        lines = [letters(line) for line in text[-_ENDING_CHARACTERS:].splitlines()]
        long_lines = [line for line in lines if len(line) >= _FEWEST_LETTERS]
        return any(line[-_EXCERPT_LETTERS:] in self._screen_letters for line in long_lines[-_ENDING_LINES:])


def _comparable_prompts(request: BindRequest) -> list[str]:
    """The letters of the prompts on the screen, without its commands."""
    prompts = [prompt for prompt in request.parsed.prompts if not prompt.startswith(("/", "!"))]
    if prompts and _PLACEHOLDER.search(prompts[-1]):
        return []  # a placeholder hides what was asked, and then only the model's words can tell
    return [letters(prompt) for prompt in prompts]


def _is_same_prompt(shown: str, recorded: str) -> bool:
    """A long prompt may be shown cut at either end."""
    whole = letters(recorded)
    if shown == whole:
        return True
    return len(shown) >= _EXCERPT_LETTERS and (whole.startswith(shown) or whole.endswith(shown))
