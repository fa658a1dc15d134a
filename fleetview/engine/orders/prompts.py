"""What a direct prompt and a queued one have in common: their text, and the panes that they may go to."""

from fleetview.core.credentials.candidates import is_match
from fleetview.core.model.errors import FleetviewError, UsageError
from fleetview.core.model.view import Pane
from fleetview.core.text.format import CONTROL_PICTURES
from fleetview.engine.fleet import LONGEST_PROMPT
from fleetview.engine.monitor import Monitor

_WITHOUT_PICTURES = dict.fromkeys([*range(0x80, 0xA0), *range(0xD800, 0xE000)], 0xFFFD)
_HARMLESS = CONTROL_PICTURES | {0x7F: 0x2421} | _WITHOUT_PICTURES


def as_prompt(text: str) -> str:
    """Control characters become their visible symbols, so that none can end the paste or act as a key."""
    if len(text) > LONGEST_PROMPT:
        raise UsageError(f"the prompt has {len(text):,} characters, and the limit is {LONGEST_PROMPT:,}")
    with_newlines = text.replace("\r\n", "\n").replace("\r", "\n")
    prompt = with_newlines.translate(_HARMLESS).strip("\n")
    if not prompt.strip():
        raise UsageError("the prompt is empty")
    return prompt


def matching_panes(monitor: Monitor, agent: str | None, words: str) -> list[Pane]:
    fitting = [pane for pane in monitor.view.panes if is_match(pane, agent, words)]
    if not fitting:
        raise FleetviewError("no living agent matches")
    return fitting
