"""Codex's options, by whether they go with a conversation that is carried over, and its chores."""

from fleetview.agents.base import Options
from fleetview.agents.toolkit.programs import Command

OPTIONS = Options.named(
    switches="""
        --approve-for-me --dangerously-bypass-approvals-and-sandbox --full-auto --no-alt-screen --no-daemon --search
        --strict-config --yolo
    """,
    valued="-a --ask-for-approval --add-dir -c --config --disable --enable -m --model -p --profile -s --sandbox",
    left="--all -C --cd -i --image --last --worktree",
)
# All that take a value, whether they are carried over or not.
VALUED_FLAGS = OPTIONS.valued | {
    *("-C", "--cd", "--env", "-i", "--image"),
    *("--local-provider", "--remote", "--remote-auth-token-env"),
}
_SWITCHES = OPTIONS.switches | {"--cloud", "--dangerously-bypass-hook-trust", "--oss", "--worktree"}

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
