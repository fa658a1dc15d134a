"""Stopping one thread in Codex's daemon, which goes on with a turn after its pane has gone.

The daemon speaks JSON-RPC over a WebSocket, on a Unix socket in its home folder.
"""

import json
import time
from collections.abc import Collection, Mapping
from importlib.metadata import version
from itertools import count
from pathlib import Path

from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, unix_connect

from fleetview.agents.base import TranscriptError
from fleetview.agents.toolkit.json_object import JsonObject

_SOCKET = "app-server-control/app-server-control.sock"
_REPLY_WAIT = 10.0
_STOP_WAIT = 15.0
_BETWEEN_LOOKS = 0.1


def stop_threads(home: Path, thread_ids: Collection[str]) -> None:
    """Returns once none of them has a turn running. The daemon's other threads are left alone."""
    try:
        # The link's own path may be too long for a socket's address.
        address = str((home / _SOCKET).resolve())
        with unix_connect(address, compression=None, max_size=None, open_timeout=_REPLY_WAIT) as connection:
            daemon = _Daemon(connection)
            for thread_id in thread_ids:
                daemon.stop(thread_id)
    except (OSError, WebSocketException) as error:
        raise TranscriptError(f"Codex's daemon in {home} does not answer: {error}") from error


class _Daemon:
    """One connection."""

    def __init__(self, connection: ClientConnection) -> None:
        self._connection = connection
        self._numbers = count(1)
        client = {"name": "fleetview", "version": version("fleetview")}
        self._ask("initialize", {"clientInfo": client, "capabilities": {"experimentalApi": True}})
        connection.send(json.dumps({"method": "initialized"}))

    def stop(self, thread_id: str) -> None:
        thread = {"threadId": thread_id}
        deadline = time.monotonic() + _STOP_WAIT
        while self._ask("thread/read", thread).text("thread", "status", "type") == "active":
            if time.monotonic() > deadline:
                raise TranscriptError("Codex's daemon has not stopped its turn")
            turns = self._call("thread/turns/list", {**thread, "limit": 1}).children("result", "data")
            # An error may mean that the turn has just ended, which the next look tells.
            self._call("turn/interrupt", {**thread, "turnId": turns[0].text("id") if turns else ""})
            time.sleep(_BETWEEN_LOOKS)

    def _ask(self, method: str, parameters: Mapping[str, object]) -> JsonObject:
        reply = self._call(method, parameters)
        if "error" in reply:
            raise TranscriptError(f"Codex's daemon refused {method}: {reply.text('error', 'message')}")
        return reply.child("result")

    def _call(self, method: str, parameters: Mapping[str, object]) -> JsonObject:
        number = next(self._numbers)
        self._connection.send(json.dumps({"id": number, "method": method, "params": parameters}))
        deadline = time.monotonic() + _REPLY_WAIT
        while True:
            message = JsonObject.parse(self._connection.recv(max(0.0, deadline - time.monotonic())))
            if message.count("id") == number and "method" not in message:
                return message
