"""Claude Code's options, by whether they go with a conversation that is carried over."""

from fleetview.agents.base import Options

OPTIONS = Options.named(
    switches="""
        --allow-dangerously-skip-permissions --bare --chrome --dangerously-skip-permissions --disable-slash-commands
        --no-chrome --restricted --safe-mode --strict-mcp-config --verbose
    """,
    valued="""
        --agent --agents --append-system-prompt --append-system-prompt-file --effort --fallback-model --model
        --permission-mode --plugin-dir --setting-sources --settings --system-prompt --system-prompt-file
    """,
    lists="--add-dir --allowed-tools --allowedTools --disallowed-tools --disallowedTools --mcp-config --tools",
    left="-c --continue -d --debug --fork-session --from-pr --ide -n --name -r --resume --session-id -w --worktree",
)
HEADLESS_FLAGS = ("-p", "--print")

_LEFT_SWITCHES = {"-c", "--continue", "--fork-session", "--ide"}
# The word after one of these is never a subcommand. After a headless flag it is the prompt.
VALUED_FLAGS = OPTIONS.valued | (OPTIONS.left - _LEFT_SWITCHES) | set(HEADLESS_FLAGS)
