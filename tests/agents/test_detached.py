"""A turn that outlives its pane is stopped where it runs, and no other is."""

import json
import tempfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from websockets.sync.server import unix_serve

from fleetview.agents.base import TranscriptError
from fleetview.agents.opencode.v2.server import stop_session
from fleetview.agents.registry import load_agents
from fleetview.core.model.ids import TranscriptRef
from fleetview.host.processes import DescribedProcess
from tests.agents.samples import write_rows

THREADS = [f"01a2c3fc-aac2-70b2-89d0-ab83a6083a2{digit}" for digit in "012"]


@contextmanager
def serving(server):
    thread = Thread(target=server.serve_forever)
    thread.start()
    try:
        yield
    finally:
        server.shutdown()
        thread.join()


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def test_codexs_daemon_stops_the_thread_and_its_subagent(home, start):
    own, child, other = THREADS
    rollouts = [home / f".codex/sessions/2026/12/29/rollout-1-{thread}.jsonl" for thread in THREADS]
    rollouts[0].parent.mkdir(parents=True)
    for path, thread in zip(rollouts, THREADS, strict=True):
        write_rows(path, [{"type": "session_meta", "payload": {"id": thread}}])
    write_rows(rollouts[0], [{"type": "event_msg", "payload": {"item": {"agent_thread_id": child}}}], "a")
    daemon = start("codex", "app-server", hold=rollouts)
    write_json(home / ".codex/app-server-daemon/daemon.pid", {"pid": daemon.pid})
    active = set(THREADS)

    def answer(connection):
        for request in map(json.loads, connection):
            thread = request.get("params", {}).get("threadId")
            if request["method"] == "turn/interrupt" and request["params"]["turnId"] == f"turn of {thread}":
                active.remove(thread)
            status = {"type": "active" if thread in active else "idle"}
            result = {"thread": {"status": status}, "data": [{"id": f"turn of {thread}"}]}
            connection.send(json.dumps({"method": "a/notification"}))
            if "id" in request:
                connection.send(json.dumps({"id": request["id"], "result": result}))

    def stop():
        load_agents()["codex"].stop_detached(TranscriptRef(str(rollouts[0]), own), DescribedProcess(["codex"], {}, "/"))

    with pytest.raises(TranscriptError, match="does not answer"):
        stop()
    with tempfile.TemporaryDirectory() as short, serving(unix_serve(answer, f"{short}/socket")):
        link = home / ".codex/app-server-control/app-server-control.sock"
        link.parent.mkdir()
        link.symlink_to(f"{short}/socket")
        stop()
    assert active == {other}


@pytest.mark.parametrize(("replied_at", "is_handed_over"), [("00:00:01", True), ("00:01:00", False)])
def test_claudes_job_is_stopped_although_a_reply_was_written_after_the_handover(
    home, start, replied_at, is_handed_over
):
    rows = [
        {"type": "continued-in", "timestamp": "2026-12-29T00:00:00Z", "continuedInSessionId": "copy"},
        {"type": "assistant", "timestamp": f"2026-12-29T{replied_at}Z", "message": {"content": []}},
    ]
    transcript = write_rows(home / ".claude/projects/-work/original.jsonl", rows)
    job = start("claude")
    write_json(home / ".claude/daemon/roster.json", {"workers": {"job": {"pid": job.pid, "sessionId": "copy"}}})
    program = home / "claude"
    program.write_text(f'#!/bin/sh\n[ "$*" = "stop job" ] && kill {job.pid}\n')
    program.chmod(0o700)
    ended = DescribedProcess(["claude"], {"PATH": str(home)}, "/")
    load_agents()["claude"].stop_detached(TranscriptRef(str(transcript)), ended)
    assert job.is_alive() is not is_handed_over


def test_opencodes_server_stops_one_session(home, start):
    active = {"ses_own": {}, "ses_other": {}}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.headers["Authorization"] == "Basic b3BlbmNvZGU6cHc=" else 401)
            self.end_headers()
            self.wfile.write(json.dumps({"data": active}).encode())

        def do_POST(self):
            del active[self.path.removeprefix("/api/session/").removesuffix("/interrupt")]
            self.do_GET()

    database = home.resolve() / "opencode.db"
    process = start("opencode", "serve", hold=[database])
    client = DescribedProcess(["opencode"], {"HOME": str(home)}, "/")
    with HTTPServer(("127.0.0.1", 0), Handler) as server, serving(server):
        service = {"pid": process.pid, "url": f"http://127.0.0.1:{server.server_port}"}
        write_json(home / ".local/state/opencode/service.json", {**service, "password": "stale"})
        with pytest.raises(TranscriptError, match="401"):
            stop_session(client, str(database), "ses_own")
        write_json(home / ".local/state/opencode/service.json", {**service, "password": "pw"})
        stop_session(client, str(database), "ses_own")
    assert list(active) == ["ses_other"]
