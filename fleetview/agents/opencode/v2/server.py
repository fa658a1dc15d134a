"""The server that runs the turns of an opencode 2 pane. One serves all of a user's panes, unless a pane has its own."""

import os
import time
from base64 import b64encode
from collections.abc import Sequence
from contextlib import closing
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote, urlsplit

from fleetview.agents.base import TranscriptError
from fleetview.agents.toolkit.accounts import folder_of
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.programs import Command
from fleetview.host.processes import Process

_REGISTRATION = "opencode/service.json"
_STOP_WAIT = 15.0
_BETWEEN_LOOKS = 0.1


def server_of(client: Process) -> Process | None:
    """None if no server is running. Only the server's environment counts: it is that of the pane which started it."""
    if Command.parse(client.argv).has("--standalone"):
        return next((child for child in client.children() if _is_server(child)), None)
    registration = _registration(client)
    pid = JsonObject.load(registration).count("pid") if registration else 0
    server = Process.find(pid) if pid else None
    # The file outlives a server that was killed, and its pid may have gone to another process.
    return server if server and _is_server(server) else None


def needs_own_server(planned: Process, key_variables: Sequence[str]) -> bool:
    """Whether the shared server has another data folder or other keys than a client that is about to be started."""
    server = server_of(planned)
    if server is None:
        return False
    folders = [folder_of(process, "XDG_DATA_HOME", ".local/share") for process in (server, planned)]
    has_same_folder = len({os.path.realpath(folder or "") for folder in folders}) == 1
    keys = {name: planned.environment[name] for name in key_variables if planned.environment.get(name)}
    return not has_same_folder or any(server.environment.get(name) != key for name, key in keys.items())


def stop_session(client: Process, database: str, session_id: str) -> None:
    """Interrupt one session in the shared server, and wait for that. A server of the pane's own ends with the pane."""
    server = server_of(client)
    registration = _registration(client)
    if server is None or registration is None or os.path.realpath(database) not in server.open_files():
        return
    service = JsonObject.load(registration)
    deadline = time.monotonic() + _STOP_WAIT
    while session_id in _request(service, "GET", "/api/session/active").child("data").names():
        if time.monotonic() > deadline:
            raise TranscriptError("opencode's server has not stopped its turn")
        _request(service, "POST", f"/api/session/{quote(session_id, safe='')}/interrupt")
        time.sleep(_BETWEEN_LOOKS)


def _request(service: JsonObject, method: str, path: str) -> JsonObject:
    """No proxy is asked, so that the server's password stays on this machine."""
    from http.client import HTTPConnection, HTTPException  # slow to import, and seldom needed

    login = b64encode(f"opencode:{service.text('password')}".encode()).decode()
    try:
        with closing(HTTPConnection(urlsplit(service.text("url")).netloc, timeout=_STOP_WAIT)) as connection:
            connection.request(method, path, headers={"Authorization": f"Basic {login}"})
            response = connection.getresponse()
            body = response.read()
    except (OSError, HTTPException, ValueError) as error:
        raise TranscriptError(f"opencode's server does not answer: {error}") from error
    if response.status >= HTTPStatus.MULTIPLE_CHOICES:
        raise TranscriptError(f"opencode's server refused {path}: {response.status} {response.reason}")
    return JsonObject.parse(body)


def _registration(client: Process) -> Path | None:
    state_home = folder_of(client, "XDG_STATE_HOME", ".local/state")
    return state_home / _REGISTRATION if state_home else None


def _is_server(process: Process) -> bool:
    command = Command.parse(process.argv)
    return "opencode" in command.program and command.first_argument == "serve" and process.is_alive()
