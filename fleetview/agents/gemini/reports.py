"""Gemini's error reports. A headless run records no failure: it rewinds its chat, and writes one of these at once."""

from itertools import islice
from pathlib import Path

from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.listings import last_written
from fleetview.core.model.enums import Cause
from fleetview.core.model.records import Ending, Stop
from fleetview.core.model.values import Fault
from fleetview.host.processes import Process
from fleetview.host.tail import files_like, open_tail

_REPORTS = "gemini-client-error-Turn.run-*.json"
_SAME_MOMENT = 1.0
_LAST_ROWS = 3
_LAST_BYTES = 64 << 10


def reported_failure(process: Process, transcript: str, prompt: str) -> Stop | None:
    """A report names no chat, so it is known by its time and its prompt. Two that disagree say nothing."""
    rewound_at = last_written(transcript)
    if rewound_at is None or not _ends_in_rewind(transcript):
        return None
    messages = set()
    for file in files_like(Path(process.environment.get("TMPDIR") or "/tmp"), _REPORTS):
        if abs((last_written(file) or 0) - rewound_at) > _SAME_MOMENT:
            continue
        report = JsonObject.load(file)
        texts = [part.text("text") for message in report.children("context") for part in message.children("parts")]
        if any(prompt in text for text in texts):
            messages.add(report.text("error", "message"))
    if len(messages) != 1:
        return None
    return Stop(rewound_at, Ending.FAILED, fault=Fault(Cause.OTHER, f"[API Error: {messages.pop()}]"))


def _ends_in_rewind(transcript: str) -> bool:
    try:
        with open_tail(transcript) as tail:
            last_lines = islice(tail.lines_before(tail.size, _LAST_BYTES), _LAST_ROWS)
            return any("$rewindTo" in JsonObject.parse(line.data) for line in last_lines)
    except OSError:
        return False
