"""Who is notified, and running the user's command."""

import json
import logging
import subprocess
import threading
from collections.abc import Sequence

from fleetview.core.model.following import Audience
from fleetview.core.model.view import Event
from fleetview.public.serialize import export_event
from fleetview.settings.schema import Notifications

# They are told separately, because a `watch` has no terminal to ring.
TERMINAL = "terminal"
COMMAND = "command"


def audience_called(name: str, settings: Notifications) -> Audience:
    return Audience(name, settings.on, settings.debounce)


def run_command_for(settings: Notifications, events: Sequence[Event]) -> None:
    """Once for each event, in the background."""
    if events:
        threading.Thread(target=_run_for_each, args=(settings, events), daemon=True).start()


def _run_for_each(settings: Notifications, events: Sequence[Event]) -> None:
    for event in events:
        line = json.dumps(export_event(event)) + "\n"
        try:
            subprocess.run(
                settings.command,
                input=line.encode(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=settings.timeout,
                check=True,
            )
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            # The error's own text would repeat the arguments, and those may hold a token.
            logging.getLogger(__name__).warning("%s failed: %s", settings.command[0], type(error).__name__)
