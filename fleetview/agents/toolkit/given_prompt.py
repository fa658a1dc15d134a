"""The prompt on a headless run's command line, which keeps it from claiming a neighbour's conversation."""

from fleetview.agents.toolkit.summary import TranscriptSummary
from fleetview.core.text.match import letters

_COMPARED_LETTERS = 48


def may_have_prompt(summary: TranscriptSummary, given: str | None) -> bool:
    """A prompt that a shell or the CLI expands, such as a command or a file's name, may be recorded as anything."""
    if not given or given.startswith("/") or any(sign in given for sign in "@$`\\"):
        return True
    beginning = letters(given)[:_COMPARED_LETTERS]
    return any(beginning in letters(prompt.text) for prompt in summary.prompts)
