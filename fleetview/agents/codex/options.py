"""Codex's options, by whether they go with an agent that is restarted, and its chores."""

from fleetview.agents.base import Options
from fleetview.agents.toolkit.programs import Command

OPTIONS = Options.named(
    switches="""
        --approve-for-me --dangerously-bypass-approvals-and-sandbox --dangerously-bypass-hook-trust --full-auto
        --no-alt-screen --no-daemon --oss --search --strict-config --yolo
    """,
    valued="""
        -a --add-dir --ask-for-approval -C -c --cd --config --disable --enable --local-provider -m --model -p --profile
        --remote --remote-auth-token-env -s --sandbox
    """,
    left="--all --ephemeral --include-non-interactive --json --last --skip-git-repo-check --worktree",
    left_valued="--color -i --image -o --output-last-message --output-schema",
)
VALUED_FLAGS = OPTIONS.valued | OPTIONS.left_valued | {"--env"}
_SWITCHES = OPTIONS.switches | {"--cloud", "--worktree"}

_CHORES = """
    a agents app app-server apply archive cloud cloud-tasks completion debug delete doctor exec-server execpolicy
    features generate-ts help login logout mcp mcp-server migrate-nfs-db migrate-rollouts plugin proto queue
    remote-control responses-api-proxy sandbox stdio-to-uds unarchive update
"""
_CHORE_FLAGS = ("--version", "-V", "--help", "-h", "--codex-run-as-apply-patch")


def is_chore(command: Command) -> bool:
    """Whether it shows no conversation."""
    if command.has(*_CHORE_FLAGS) or command.arguments[:2] == ("exec", "help"):
        return True
    return command.certain_subcommand(_SWITCHES) in _CHORES.split()


def is_headless(command: Command) -> bool:
    return command.subcommand(VALUED_FLAGS) in ("exec", "e", "review")
