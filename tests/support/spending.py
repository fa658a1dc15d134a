"""Claude Code's rows with tokens in them, for a `Scripted` pane. A test tells responses apart by their output."""

from fleetview.core.model.usage import Grouping
from tests.support.scripted import prompt, row


def reply(output, at=None, model="claude-opus-5-6", content="Done.", stop="end_turn", message_id=None, **usage):
    written = row("assistant", content, stop, at)
    message = written["message"]
    message |= {"id": message_id or message["id"], "model": model, "usage": {"output_tokens": output, **usage}}
    return [written]


def turn(output, at=None, text="go", **fields):
    return [*prompt(text, at=at), *reply(output, at, **fields), row("system", at=at, subtype="turn_duration")]


def usage_by(fleet, by="credential", since=None, zone=None):
    return {found.key: found.usage.output for found in fleet.usage(Grouping(by), since, zone)}
