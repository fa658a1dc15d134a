"""Passing on what another source has said."""

import shlex

from fleetview.core.model.ids import HERE, LOCAL_HOST, SourceId


def from_source(source: SourceId, message: str) -> str:
    return message if source == HERE else f"{source}: {with_options_for(source, message)}"


def with_options_for(source: SourceId, message: str) -> str:
    """The ids in a command that it suggests would mean other things here."""
    return message if source == HERE else message.replace("`fleetview ", f"`fleetview {_options_for(source)} ")


def _options_for(source: SourceId) -> str:
    if source.host != LOCAL_HOST or source.server is None:
        return f"--host {source.host}"
    flag = "-S" if source.server.startswith("/") else "-L"
    return f"{flag} {shlex.quote(source.server)}"
