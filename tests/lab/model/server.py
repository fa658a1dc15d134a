"""The stand-in model's process: `python -m tests.lab.model.server LAB_FOLDER`. It writes its port to that folder."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.lab.model import anthropic, gemini, openai
from tests.lab.model.exchange import Exchange
from tests.lab.model.log import LOG_NAME

# Each API is known by the end of its path.
_APIS = {
    "/v1/messages": anthropic.answer,
    "/responses": openai.answer,
    ":generateContent": gemini.answer,
    ":streamGenerateContent": gemini.answer,
}


class ModelServer(ThreadingHTTPServer):
    """Listens on a free port of loopback, and logs to a lab's folder."""

    def __init__(self, lab_folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.lab_folder = lab_folder
        (lab_folder / LOG_NAME).touch()


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        exchange = Exchange(self, self.server.lab_folder)
        answer = next((answer for ending, answer in _APIS.items() if exchange.path.endswith(ending)), None)
        if answer is None:
            exchange.send_json(404, {})
            return
        try:
            answer(exchange, json.loads(body))
        except ConnectionError:
            exchange.log("abandoned")
        else:
            exchange.log("answered")

    def do_GET(self) -> None:
        Exchange(self, self.server.lab_folder).send_json(404, {})

    def do_HEAD(self) -> None:
        self.do_GET()


def main() -> None:
    server = ModelServer(Path(sys.argv[1]))
    # The lab waits for this file, so it must never be seen empty.
    unfinished = server.lab_folder / "port.new"
    unfinished.write_text(str(server.server_port))
    unfinished.rename(server.lab_folder / "port")
    server.serve_forever()


if __name__ == "__main__":
    main()
