"""Whether a resumed agent has loaded its conversation.

Some CLIs show their input box first. Gemini CLI answers a prompt that comes then without the conversation, and records
neither the prompt nor the answer in it.
"""

from fleetview.core.model.enums import Activity
from fleetview.core.model.view import Pane
from fleetview.engine.monitor import Monitor
from fleetview.engine.orders.input import PaneInput

LONGEST_LOADING = 20.0
"""Seconds after which an agent that shows none of its conversation is taken to have it all the same."""


def has_loaded(monitor: Monitor, pane: Pane) -> bool:
    """A dialog counts, because it keeps prompts away by itself."""
    parsed = PaneInput(monitor.context, monitor.checkpoint(pane).run, pane.name).parse_now()
    if parsed.activity is Activity.DIALOG:
        return True
    return bool(parsed.prompts or parsed.reply or parsed.ending or parsed.fault)
