"""The prompt that tells an agent to wind down, shortly before its step budget is spent."""

from fleetview.core.text.match import same_text

NUDGE = "Your step budget is nearly spent. Start nothing new: wind down now, and report what you have."


def is_nudge(prompt: str) -> bool:
    return len(prompt) < 2 * len(NUDGE) and same_text(prompt, NUDGE)
