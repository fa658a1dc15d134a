"""One request to the stand-in model, and the means to answer it."""

import json
import random
import time
import uuid
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from tests.lab.model import script
from tests.lab.model.keys import credential_in
from tests.lab.model.log import Entry, Usage, append_entry

_KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key")


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


class Exchange:
    """Chooses the reply to a request, writes the response, and logs both."""

    def __init__(self, handler: BaseHTTPRequestHandler, lab_folder: Path) -> None:
        self._handler = handler
        self._lab_folder = lab_folder
        self.path = handler.path.partition("?")[0]
        self.credential = credential_in(" ".join(handler.headers.get(name, "") for name in _KEY_HEADERS))
        self._entry = Entry("asked", time.time(), self.credential)

    def reply_to(self, prompt: str, step: int) -> script.Reply:
        """Returns once the reply is due to begin."""
        reply = self._ordered_failure() or script.reply_to(prompt, step)
        self._entry = replace(self._entry, prompt=prompt, step=step, failure=reply.failure)
        self.log("asked")
        time.sleep(reply.wait)
        return reply

    def _ordered_failure(self) -> script.Reply | None:
        """The failure that `Lab.fail` has set for this credential, while it lasts."""
        order = self._lab_folder / "failing" / self.credential
        if not order.is_file():
            return None
        failure, end = order.read_text().split()
        if end == "0" or time.time() < int(end):
            return script.Reply(failure=failure, reset=int(end))
        return None

    def bill(self, writes_cache: bool = False) -> Usage:
        """The counts differ with each request, so that a sum which drops or repeats one is wrong."""
        usage = Usage(random.randrange(10, 900), random.randrange(40, 400), random.randrange(2000, 9000))
        if writes_cache:
            usage = replace(usage, cache_write=random.randrange(100, 3000), cache_write_1h=random.randrange(100, 3000))
        self._entry = replace(self._entry, usage=usage)
        return usage

    def log(self, event: Literal["asked", "answered", "abandoned"]) -> None:
        append_entry(self._lab_folder, replace(self._entry, event=event, at=time.time()))

    def send_json(self, status: int, body: object, headers: dict[str, str] | None = None) -> None:
        data = json.dumps(body).encode()
        self._start(status, {"content-type": "application/json", "content-length": str(len(data)), **(headers or {})})
        self._handler.wfile.write(data)

    def start_events(self, headers: dict[str, str] | None = None) -> None:
        self._start(200, {"content-type": "text/event-stream", **(headers or {})})

    def send_event(self, data: dict) -> None:
        """An event is named after its `type`, if it has one."""
        name = f"event: {data['type']}\n" if "type" in data else ""
        self._handler.wfile.write(f"{name}data: {json.dumps(data)}\n\n".encode())
        self._handler.wfile.flush()

    def _start(self, status: int, headers: dict[str, str]) -> None:
        self._handler.send_response(status)
        for name, value in headers.items():
            self._handler.send_header(name, value)
        self._handler.end_headers()
