"""Codex's options, by whether they go with a conversation that is carried over."""

from fleetview.agents.base import Options

OPTIONS = Options.named(
    switches="""
        --approve-for-me --dangerously-bypass-approvals-and-sandbox --full-auto --no-alt-screen --no-daemon --search
        --strict-config --yolo
    """,
    valued="-a --ask-for-approval --add-dir -c --config --disable --enable -m --model -p --profile -s --sandbox",
    left="--all -C --cd -i --image --last --worktree",
)
# All that take a value, whether they are carried over or not.
VALUED_FLAGS = OPTIONS.valued | {"-C", "--cd", "-i", "--image", "--local-provider", "--remote"}
