"""Which replies read as errors. The labels are model-labelled."""

import pytest

from fleetview.agents.rulebooks import load_rulebook
from fleetview.core.screen.replies import fault_in_reply
from tests.agents.screens.cases import WORDINGS

ERRORS = [
    "Error: the provider closed the connection",
    "AI_APICallError: upstream said no",
    "Provider error (502)",
    "Request failed with status 503",
    '429 {"message": "slow down"}',
    '{"type":"error","error":{"type":"new_kind"}}',
    "Unauthorized",
    "Failed to send request: connection refused",
    "Here is the plan:\n\n1. Migrate\n\nHalf is written.\n\nAPI Error: 400 Your credit balance is too low",
    "An unexpected error occurred. Try again.",
    "Half of the migration is written.\n\nYour credit balance is too low to access the Anthropic API.",
]
ANSWERS = [
    "Error handling is in place now.",
    "Fixed the error: the buffer was never flushed.",
    "3 tests failed.",
    "No error.",
    "I fixed both crashes.\n\n- `KeyError`: the loader has a default\n- `ValueError`: empty rows are skipped",
    "I added two pages.\n\n- 404: shows a search box\n- 500: shows a link",
    "Retries are in place.\n\nRate limit errors are now retried three times.",
    "I made the overloaded method private.",
    "Failed to reproduce the bug.",
    "The client must recognise:\n\nYou've hit your session limit · resets 3pm (UTC)\n\nYou've hit your usage limit."
    " Try again at 3:00 PM.\n\nAPI Error: 429 rate_limit_error\n\nCredit balance is too low",
    "500 rows were imported.",
    'The log says "Your credit balance is too low", so I stopped the job.',
    "I looked into why the nightly job stops, and it is that the credit balance is too low.",
    "The client must recognise these:\n\nAPI Error: 429\n\nCredit balance is too low",
    "Error: was the first line of the log.\n\nI fixed its cause.",
]


@pytest.mark.parametrize("reply", ERRORS)
def test_an_error(reply):
    assert fault_in_reply(reply, load_rulebook("opencode")).text == reply.rpartition("\n")[2]


@pytest.mark.parametrize("reply", ANSWERS)
def test_an_answer(reply):
    assert fault_in_reply(reply, load_rulebook("opencode")) is None


def test_an_error_above_a_line_of_advice():
    reply = "Error: 400 Your credit balance is too low\n\nRun /login to switch accounts."
    assert fault_in_reply(reply, load_rulebook("opencode")).cause == "doubtful"


def test_every_known_limit_reads_as_an_error_and_none_quarantines():
    limits = [wording for wording in WORDINGS if wording.cause == "spent"]
    faults = {wording.text: fault_in_reply(wording.text, load_rulebook(wording.agent)) for wording in limits}
    assert [text for text, fault in faults.items() if fault is None] == []
    assert {fault.cause for fault in faults.values()} == {"doubtful"}
