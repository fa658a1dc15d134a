"""The failure of a headless Gemini, which only its error report has."""

import json
import os

import pytest

from fleetview.agents.gemini.reports import reported_failure
from fleetview.host.processes import DescribedProcess

QUOTA = "You have exhausted your daily quota on this model."


@pytest.mark.parametrize(
    ("is_rewound", "reports", "expected"),
    [
        (True, [(0, "job", QUOTA)], f"[API Error: {QUOTA}]"),
        (True, [(0, "job", QUOTA), (0, "other", "overloaded"), (9, "job", "overloaded")], f"[API Error: {QUOTA}]"),
        (True, [(0, "job", QUOTA), (0, "job", "overloaded")], None),
        (False, [(0, "job", QUOTA)], None),
    ],
)
def test_a_report_is_known_by_its_time_and_its_prompt(tmp_path, is_rewound, reports, expected):
    chat = tmp_path / "session.jsonl"
    chat.write_text('{"$rewindTo":"1"}\n' * is_rewound + '{"$set":{}}\n')
    os.utime(chat, (1000, 1000))
    for number, (delay, prompt, message) in enumerate(reports):
        file = tmp_path / f"gemini-client-error-Turn.run-sendMessageStream-{number}.json"
        file.write_text(json.dumps({"error": {"message": message}, "context": [{"parts": [{"text": prompt}]}]}))
        os.utime(file, (1000 + delay, 1000 + delay))
    stop = reported_failure(DescribedProcess(["gemini"], {"TMPDIR": str(tmp_path)}, "/"), str(chat), "job")
    assert (stop.fault.text if stop else None) == expected
