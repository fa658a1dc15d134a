"""The server that runs the turns of an opencode 2 pane. One serves all of a user's panes, unless a pane has its own."""

from pathlib import Path

from fleetview.agents.toolkit.accounts import folder_of
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.programs import Command
from fleetview.host.processes import Process

_REGISTRATION = "opencode/service.json"


def server_of(client: Process) -> Process | None:
    """None if no server is running. Only the server's environment counts: it is that of the pane which started it."""
    if Command.parse(client.argv).has("--standalone"):
        return next((child for child in client.children() if _is_server(child)), None)
    registration = _registration(client)
    pid = JsonObject.load(registration).count("pid") if registration else 0
    server = Process.find(pid) if pid else None
    # The file outlives a server that was killed, and its pid may have gone to another process.
    return server if server and _is_server(server) else None


def _registration(client: Process) -> Path | None:
    state_home = folder_of(client, "XDG_STATE_HOME", ".local/state")
    return state_home / _REGISTRATION if state_home else None


def _is_server(process: Process) -> bool:
    command = Command.parse(process.argv)
    return "opencode" in command.program and command.first_argument == "serve" and process.is_alive()
