"""What is pasted for a prompt or a command."""

import pytest

from fleetview.agents.gemini.agent import AGENT as GEMINI
from fleetview.agents.opencode.agent import AGENT as OPENCODE


@pytest.mark.parametrize(
    ("agent", "text", "pasted"),
    [
        (OPENCODE, "/clear", "/clear"),  # With a space its picker closes, and the model is sent the text.
        (OPENCODE, "/new \n", "/new"),
        (OPENCODE, "/review @parser", "/review @parser "),
        (OPENCODE, "/etc/hosts", "/etc/hosts "),
        (OPENCODE, "look at @parser", "look at @parser "),
        (GEMINI, "/clear", "/clear "),
    ],
)
def test_a_picker_is_left_open_only_where_a_command_needs_it(agent, text, pasted):
    assert agent.spec.as_pasted(text) == pasted
