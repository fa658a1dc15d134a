"""Claude Code's options, by whether they go with an agent that is restarted, and its chores."""

from fleetview.agents.base import Options
from fleetview.agents.toolkit.programs import HELP_FLAGS, Command

OPTIONS = Options.named(
    switches="""
        --allow-account-switch --allow-dangerously-skip-permissions --ax-screen-reader --bare --brief --chrome
        --dangerously-skip-permissions --disable-slash-commands --exclude-dynamic-system-prompt-sections --ide
        --no-chrome --restricted --safe-mode --strict-mcp-config --verbose
    """,
    valued="""
        --agent --agents --append-system-prompt --append-system-prompt-file --autocompact --debug-file --effort
        --fallback-model --max-budget-usd --max-turns --model --permission-mode --plugin-dir --plugin-url
        --remote-control-session-name-prefix --setting-sources --settings --system-prompt --system-prompt-file
        --system-prompt-snapshot --teammate-mode
    """,
    optional="-d --debug --prompt-suggestions --remote-control",
    lists="""
        --add-dir --allowed-tools --allowedTools --betas --channels --disallowed-tools --disallowedTools --mcp-config
        --tools
    """,
    left="""
        -c --continue --file --fork-session --forward-subagent-text --from-pr --include-hook-events
        --include-partial-messages --no-session-persistence -p --print -r --replay-user-messages --resume --teleport
        --tmux -w --worktree
    """,
    left_valued="--input-format --json-schema -n --name --output-format --permission-prompts --session-id",
)
HEADLESS_FLAGS = ("-p", "--print")

# These take no value. A headless flag is not among them, because the word after it is the prompt.
_SWITCHES = OPTIONS.switches | {"-c", "--continue", "--fork-session"}
_LISTS = OPTIONS.lists | {"--file"}

_CHORES = """
    accept-program agents auth auto-mode bg-pty-host bg-spare config daemon doctor gateway import install kill login
    logout logs mcp migrate-installer plugin plugins purge rc remote-control respawn rm setup-token stop ultrareview
    update upgrade
"""
_CHORE_FLAGS = """
    --background --bg --bg-pty-host --bg-spare --chrome-native-host --claude-in-chrome-mcp --desktop --ripgrep
"""


def is_chore(command: Command) -> bool:
    """Whether it shows no conversation. With `--bg` it starts one elsewhere, and returns at once."""
    if command.has(*HELP_FLAGS, *_CHORE_FLAGS.split()):
        return True
    return command.certain_subcommand(_SWITCHES, _LISTS) in _CHORES.split()


def attached_to(command: Command) -> str | None:
    """The id or name after `attach`. Empty for `agents`, which that command becomes when it leaves its session."""
    subcommand = command.certain_subcommand(_SWITCHES, _LISTS)
    if subcommand == "attach":
        return command.value("attach") or ""
    return "" if subcommand == "agents" else None
