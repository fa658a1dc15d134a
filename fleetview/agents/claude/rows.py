"""The kinds of row in Claude Code's transcript."""

from fleetview.agents.toolkit.json_object import JsonObject

_BOOKKEEPING = {
    "agent-name",
    "ai-title",
    "atis-latch",
    "bridge-session",
    "call-started",
    "continued-in",
    "cost-state",
    "custom-title",
    "declined-call",
    "file-history-snapshot",
    "last-prompt",
    "mode",
    "permission-mode",
    "pr-link",
    "progress",
    "queue-operation",
    "session-owner",
    "summary",
    "tag",
    "tools-used",
    "worktree-state",
}


def is_bookkeeping(kind: str) -> bool:
    return kind in _BOOKKEEPING or kind.startswith("api-request")


def is_inline_subagent_row(row: JsonObject) -> bool:
    """The oldest releases write a subagent's rows among its parent's."""
    return row.flag("isSidechain") and "agentId" not in row


def blocks_of(row: JsonObject, kind: str) -> list[JsonObject]:
    """The content blocks of one kind in a row's message."""
    return [block for block in row.children("message", "content") if block.text("type") == kind]
