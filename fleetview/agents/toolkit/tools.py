"""Records of tool calls and their results, cut down to what is worth showing."""

from fleetview.agents.toolkit.edits.arguments import edits_asked
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.model.records import ToolCall, ToolResult
from fleetview.core.text.format import one_line

_LONGEST_RESULT = 4000
_MAIN_ARGUMENTS = ("command", "cmd", "file_path", "filePath", "path", "pattern", "query", "url", "description")


def main_argument(arguments: JsonObject) -> str:
    """The argument that says most about a tool call, on one line."""
    for name in (*_MAIN_ARGUMENTS, *arguments.names()):
        value = arguments.text(name) or " ".join(arguments.texts(name))
        if value:
            return one_line(value)
    return ""


def tool_call(call_id: str, at: float | None, name: str, arguments: JsonObject, folder: str = "") -> ToolCall:
    """`folder` is the one that the CLI's shell is in, where the transcript says."""
    return ToolCall(call_id, at, name, main_argument(arguments), edits_asked(name, arguments, folder))


def tool_result(call_id: str, at: float | None, text: str, failed: bool = False) -> ToolResult:
    """Output is only ever glanced at, and can run to megabytes, so only its beginning is kept."""
    if len(text) > _LONGEST_RESULT:
        text = f"{text[:_LONGEST_RESULT]}…"
    return ToolResult(call_id, at, text, failed)
