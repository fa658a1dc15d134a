"""Which of an agent's options go with its conversation."""

import shlex

import pytest

from fleetview.agents.registry import load_agents
from fleetview.agents.toolkit.options import kept_options


@pytest.mark.parametrize(
    ("agent", "command", "kept", "is_whole"),
    [
        ("claude", "claude", "", True),
        ("claude", "claude 'fix it' --permission-mode plan -r 1234", "--permission-mode plan", True),
        (
            "claude",
            "claude --disallowedTools Bash 'Edit(*)' -c --bare",
            "--disallowedTools Bash 'Edit(*)' --bare",
            True,
        ),
        ("claude", "claude --tools '' --model=opus go", "--tools '' --model=opus", True),
        ("claude", "claude --append-system-prompt '- be brief'", "--append-system-prompt '- be brief'", True),
        ("claude", "claude --restricted -- --bare", "--restricted", True),
        ("claude", "claude --novel --bare", "--bare", False),
        ("codex", "node --no-warnings /bin/codex resume --last -s read-only -c a=b go", "-s read-only -c a=b", True),
        ("codex", "codex -sread-only", "", False),
        ("pi", "pi '' '' ''", "", False),
        ("pi", "'pi      '", "", False),
        ("claude", "", "", False),
    ],
)
def test_what_restricts_an_agent_is_kept_or_known_to_be_missing(agent, command, kept, is_whole):
    options = load_agents()[agent].spec.options
    assert kept_options(shlex.split(command), options) == (tuple(shlex.split(kept)), is_whole)
