"""Which of an agent's options go with it when it is started again."""

import random
import shlex

import pytest

from fleetview.agents.registry import load_agents
from fleetview.agents.toolkit.options import kept_options

AGENTS = load_agents()
RESUMABLE = ["claude", "codex", "copilot", "cursor", "gemini", "opencode", "pi", "qwen"]


def kept_of(agent, words):
    return kept_options(words, AGENTS[agent].spec.options, lambda words: "SECRET" in " ".join(words))


@pytest.mark.parametrize(
    ("agent", "arguments", "kept", "gap"),
    [
        ("claude", "'fix it' --permission-mode plan -r 1234", "--permission-mode plan", None),
        ("claude", "--disallowedTools Bash 'Edit(*)' -c --bare", "--disallowedTools Bash 'Edit(*)' --bare", None),
        ("claude", "--tools '' --model=opus go", "--tools '' --model=opus", None),
        ("claude", "--tools=Read 'fix it'", "--tools=Read", None),
        ("claude", "--append-system-prompt '- be brief'", "--append-system-prompt '- be brief'", None),
        ("claude", "--restricted -- --bare", "--restricted", None),
        ("claude", "--novel --bare --other=1 go", "--novel --bare --other=1", None),
        ("claude", "--novel word --bare", "--bare", "the option --novel, which is not known"),
        ("claude", "-cd --bare", "--bare", "the option -cd, which is not known"),
        ("claude", "--settings SECRET --bare", "--bare", "the option --settings, which holds a secret"),
        ("claude", "--mcp-config /dev/fd/63", "", "the option --mcp-config, which names a pipe"),
        ("claude", "-p 'a SECRET prompt' --output-format json", "", None),
        ("codex", "resume --last -s read-only -c a=b go", "-s read-only -c a=b", None),
        ("codex", "-sread-only -ishot.png", "-sread-only", None),
        ("gemini", "--yolo false -i '- a list' --policy=a b", "--yolo false --policy=a b", None),
        ("copilot", "--deny-tool shell write -i go --resume=1", "--deny-tool shell write", None),
        ("opencode", "../project --agent plan --prompt go -s ses_1", "--agent plan", None),
        ("pi", "-nt -xt bash --session x go", "-nt -xt bash", None),
        ("pi", "--api-key plain -ne", "-ne", "the option --api-key, which holds a secret"),
        ("qwen", "--openai-api-key=plain -y", "-y", "the option --openai-api-key, which holds a secret"),
    ],
)
def test_an_option_is_kept_or_known_to_be_missing(agent, arguments, kept, gap):
    assert kept_of(agent, shlex.split(arguments)) == (tuple(shlex.split(kept)), (gap,) if gap else ())


@pytest.mark.parametrize("agent", RESUMABLE)
def test_a_prompt_is_never_kept_and_what_is_kept_survives_another_restart(agent):
    options = AGENTS[agent].spec.options
    pieces = [[flag] for flag in options.switches] + [[flag, "PROMPT"] for flag in options.left | options.left_valued]
    pieces += [[flag, "value"] for flag in options.valued | options.optional]
    pieces += [[flag, "one", "two"] for flag in options.lists]
    generator = random.Random(agent)
    for _ in range(100):
        chosen = generator.sample(sorted(pieces), 4)
        kept = kept_of(agent, ["PROMPT", *(word for piece in chosen for word in piece)])
        assert kept == (tuple(word for piece in chosen if "PROMPT" not in piece for word in piece), ())
        assert kept_of(agent, kept.words) == kept
