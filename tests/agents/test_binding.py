"""Real processes and files, with screens as the rules would have read them."""

import dataclasses
import hashlib
import re
import sqlite3
import sys
import time
import uuid
from contextlib import closing
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from fleetview.agents.base import BindRequest
from fleetview.agents.registry import load_agents
from fleetview.core.model.enums import Activity
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.host.processes import Process
from tests.agents.samples import rows_of, write_cursor_store, write_opencode, write_rows
from tests.support.waiting import wait_for

ANSWER = "The parser dropped the last row."


def pane_of(process, *prompts, rows=(ANSWER,), activity=Activity.READY, binding=None, prompted_at=None):
    parsed = ParsedScreen(activity, prompts=prompts)
    return BindRequest(f"%{process.pid}", process, "", (*prompts, *rows), parsed, binding, prompted_at)


def bind(name, request, *others):
    return load_agents()[name].bind(request, others)


def sessions(name, *requests):
    """What each pane is bound to at a first look, by itself."""
    session_ids = []
    for request in requests:
        found = bind(name, request, *(other for other in requests if other is not request))
        assert found.binding.evidence if found.binding else found.why_unbound
        session_ids.append(found.binding and found.binding.session_id)
    return session_ids


def stamp(at):
    return datetime.fromtimestamp(at, UTC).isoformat()


def test_claude_follows_its_session_file_through_a_clear(start, home, project):
    process, agent = start("claude", "--resume"), load_agents()["claude"]
    note = home / f".claude/sessions/{process.pid}.json"
    moved = write_rows(home / ".claude/projects/elsewhere/first.jsonl", [])
    write_rows(note, [{"sessionId": "first", "status": "waiting", "procStart": process.start_ticks}])
    found = agent.bind(pane_of(process), [])
    assert (found.binding.path, found.activity, found.replays) == (str(moved), Activity.DIALOG, True)
    write_rows(note, [{"sessionId": "second", "cwd": "/my work/a.b"}])
    cleared = agent.bind(pane_of(process, binding=found.binding), []).binding
    assert cleared.path == str(home / ".claude/projects/-my-work-a-b/second.jsonl")
    note.write_text("")
    assert agent.bind(pane_of(process, binding=cleared), []).binding == cleared


def test_claude_ignores_the_session_file_of_an_earlier_process_with_its_pid(start, home):
    process = start("claude")
    write_rows(home / f".claude/sessions/{process.pid}.json", [{"sessionId": "old", "procStart": "1", "startedAt": 5}])
    assert sessions("claude", pane_of(process)) == [None]


def test_an_old_claude_is_told_from_its_twin_by_its_debug_log(start, home, project):
    twins = {"a": start("claude"), "b": start("claude")}
    for name, process in twins.items():
        rows = [{"type": "user", "timestamp": stamp(time.time()), "message": {"content": "same"}}]
        write_rows(home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project)) / f"{name}.jsonl", rows)
        write_rows(home / f".claude/debug/{name}.txt", [f"Writing to .claude.json.tmp.{process.pid}.1798227422041"])
    assert sessions("claude", *(pane_of(process, "same") for process in twins.values())) == ["a", "b"]


@pytest.fixture
def pi_file(home, project):
    def write(name, *prompts, at=None, answer=ANSWER, created_at=None):
        at = stamp(at or time.time())
        rows = [
            {"type": "session", "id": name, "timestamp": stamp(created_at) if created_at else at, "cwd": str(project)}
        ]
        for prompt in prompts:
            rows.append({"type": "message", "timestamp": at, "message": {"role": "user", "content": prompt}})
            reply = {"role": "assistant", "content": answer, "stopReason": "stop"}
            rows += [{"type": "message", "timestamp": at, "message": reply}] if answer else []
        return write_rows(home / ".pi/agent/sessions" / f"-{str(project).replace('/', '-')}--" / f"{name}.jsonl", rows)

    return write


@pytest.fixture
def clock(monkeypatch):
    """Sets the time at which the panes are bound."""
    return lambda now: monkeypatch.setattr("fleetview.agents.toolkit.elimination.time.time", lambda: now)


def test_a_prompt_that_may_have_gone_to_a_neighbour_too_binds_nothing_at_first(start, pi_file, clock):
    drawn, not_yet_drawn, now = pane_of(start("pi"), "same"), pane_of(start("pi"), rows=()), time.time()
    pi_file("a", "same", at=now)
    clock(now + 0.1)
    assert (sessions("pi", drawn, not_yet_drawn), sessions("pi", drawn)) == ([None, None], ["a"])


def test_two_panes_that_were_given_each_others_files_are_put_right(start, pi_file, clock):
    first, second, now = start("pi"), start("pi"), time.time()
    files = [TranscriptRef(str(pi_file(name, "same", f"task {name}", at=now)), name, "a race") for name in "ab"]
    swapped = [pane_of(first, "same", "task a", binding=files[1]), pane_of(second, "same", "task b", binding=files[0])]
    clock(now + 0.1)
    assert sessions("pi", *swapped) == ["b", "a"]
    clock(now + 5)
    assert sessions("pi", *swapped) == ["a", "b"]


def test_panes_in_one_folder_get_the_files_that_their_screens_show(start, pi_file, clock):
    pi_file("a", "fix the parser", "go on")
    pi_file("b", "write the docs", "go on")
    pi_file("newest", "something else")
    requests = [pane_of(start("pi"), "write  the docs", "go on"), pane_of(start("pi"), "fix the parser", "go on")]
    clock(time.time() + 1)
    assert sessions("pi", *requests, pane_of(start("pi"), rows=())) == ["b", "a", None]


def test_twins_stay_unbound_until_the_watcher_has_seen_when_each_was_prompted(start, pi_file):
    first, second, now = start("pi"), start("pi"), time.time()
    pi_file("a", "same", at=now)
    assert sessions("pi", pane_of(first, "same"), pane_of(second, "same")) == [None, None]
    pi_file("b", "same", at=now + 2)
    assert sessions("pi", pane_of(first, "same"), pane_of(second, "same")) == [None, None]
    timed = [pane_of(first, "same", prompted_at=now + 0.3), pane_of(second, "same", prompted_at=now + 2.3)]
    assert sessions("pi", *timed) == ["a", "b"]


def test_a_working_pane_never_gets_a_finished_turn_or_a_file_that_another_holds(start, pi_file):
    pi_file("done", "same")
    assert sessions("pi", pane_of(start("pi"), "same", activity=Activity.BUSY)) == [None]
    owner = pane_of(start("pi"), "same")
    owner = replace(owner, binding=bind("pi", owner).binding)
    assert sessions("pi", owner, pane_of(start("pi"), "same")) == ["done", None]


def test_an_old_file_is_bound_only_if_its_end_is_on_the_screen(start, pi_file):
    pi_file("yesterday", "fix it", at=time.time() - 86400)
    process = start("pi")
    assert sessions("pi", pane_of(process, "fix it", rows=["Error: No API key found"])) == [None]
    resumed = bind("pi", pane_of(process, "fix it"))
    assert (resumed.binding.session_id, resumed.replays) == ("yesterday", True)


def test_a_binding_survives_scrolling_and_follows_a_new_conversation(start, pi_file):
    process, agent = start("pi"), load_agents()["pi"]
    pi_file("first", "fix it")
    held = agent.bind(pane_of(process, "fix it"), []).binding
    assert agent.bind(pane_of(process, rows=["tool output"], binding=held), []).binding == held
    assert agent.bind(pane_of(process, "not written yet", binding=held), []).binding == held
    moved_on = pane_of(process, "another thing", rows=(), activity=Activity.BUSY, binding=held)
    assert agent.bind(moved_on, []).binding is None
    pi_file("second", "another thing", answer=None)
    assert agent.bind(moved_on, []).binding.session_id == "second"


def test_the_same_prompt_in_a_new_conversation_moves_the_binding(start, pi_file):
    process, now = start("pi"), time.time()
    pi_file("first", "same", at=now)
    held = bind("pi", pane_of(process, "same")).binding
    pi_file("second", "same", at=now + 60)
    assert sessions("pi", pane_of(process, "same", binding=held, prompted_at=now + 60.2)) == ["second"]


def test_twins_started_apart_are_told_by_when_their_conversations_began(start, pi_file):
    early, late, now = start("pi"), start("pi"), time.time()
    late.id = dataclasses.replace(late.id, started_at=now + 10)
    pi_file("a", "same", at=now + 20, created_at=now)
    pi_file("b", "same", at=now + 20, created_at=now + 11)
    assert sessions("pi", pane_of(early, "same"), pane_of(late, "same")) == ["a", "b"]


def test_the_transcript_of_a_subagent_is_never_a_panes(start, pi_file, project):
    process = start("pi")
    write_rows(project / ".pi/fleet/conversations/run.jsonl", [{"backendSessionId": str(pi_file("child", "survey"))}])
    assert sessions("pi", pane_of(process, "survey")) == [None]


def test_a_headless_run_gets_the_conversation_that_began_with_it_unless_it_has_a_twin(start, pi_file):
    runs = [pane_of(start("pi"), rows=(), activity=Activity.UNKNOWN) for _ in range(2)]
    pi_file("run", "hi", answer=None)
    assert sessions("pi", runs[0]) == ["run"]
    assert sessions("pi", *runs) == [None, None]


def test_gemini_is_bound_by_its_screen_or_its_arguments(start, home, project):
    write_rows(home / ".gemini/projects.json", [{"projects": {str(project): "p"}}])
    fresh, resumed = start("gemini"), start("gemini", "--resume", "bbbbbbbb-2")
    for name in ("aaaaaaaa-1", "bbbbbbbb-2"):
        rows = [{"sessionId": name, "projectHash": "h"}, {"type": "user", "content": [{"text": f"task {name}"}]}]
        write_rows(home / f".gemini/tmp/p/chats/session-now-{name[:8]}.jsonl", rows)
    assert sessions("gemini", pane_of(fresh, "task aaaaaaaa-1"), pane_of(resumed)) == ["aaaaaaaa-1", "bbbbbbbb-2"]


@pytest.fixture
def rollout(home, project):
    def write(name, at, source="user"):
        events = [{"type": "task_started", "turn_id": name}, {"type": "user_message", "message": "same"}]
        rows = [{"type": "session_meta", "payload": {"id": name, "cwd": str(project), "thread_source": source}}]
        rows += [{"type": "event_msg", "timestamp": stamp(at), "payload": event} for event in events]
        return write_rows(home.resolve() / f".codex/sessions/{datetime.now(UTC):%Y/%m/%d}/rollout-{name}.jsonl", rows)

    return write


def start_daemon(start, home, held):
    daemon = start("codex", "app-server", hold=held)
    write_rows(home / ".codex/app-server-daemon/daemon.pid", [{"pid": daemon.pid}])
    return daemon


def write_log(home, words, processes, times):
    with closing(sqlite3.connect(home / ".codex/logs_2.sqlite")) as logs, logs:
        logs.execute("CREATE TABLE logs (ts, ts_nanos, feedback_log_body, thread_id, process_uuid)")
        for process, at in zip(processes, times, strict=True):
            logs.execute(
                "INSERT INTO logs VALUES (?, ?, ?, NULL, ?)",
                (int(at), int(at % 1 * 1e9), words, f"pid:{process.pid}:x"),
            )


def test_codex_panes_prompted_at_one_instant_are_told_apart_by_when_they_connected(start, home, rollout):
    panes, now = [start("codex") for _ in range(2)], time.time()
    threads = [str(uuid.UUID(int=int((now + delay) * 1000) << 80 | 7 << 76)) for delay in (1.04, 0.04)]
    start_daemon(start, home, [rollout(thread, now + 5) for thread in threads])
    write_log(home, "connected app-server platform", panes, (now + 1, now))
    assert sessions("codex", *(pane_of(process, "same") for process in panes)) == threads


def test_an_embedded_codex_gets_the_thread_that_it_used_last_and_no_daemon(start, home, rollout):
    start_daemon(start, home, [])
    process = start("codex", hold=[rollout("left", 1), rollout("current", 2), rollout("child", 3, "subagent")])
    found = bind("codex", pane_of(process))
    assert (found.binding.session_id, found.runner) == ("current", None)
    process.tell()
    assert bind("codex", pane_of(process, binding=found.binding)) == found


def test_codex_is_found_under_its_launcher(tmux, home, tmp_path, rollout):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/codex").write_text(f"held = open({str(rollout('own', 1))!r}); input()")
    (tmp_path / "codex").write_text(f"'{sys.executable}' '{tmp_path}/inner/codex'; exit")
    pane = tmux.spawn("sh", tmp_path / "codex", env={"HOME": home})
    pid = int(tmux("display", "-p", "-t", pane, "#{pane_pid}"))
    assert wait_for(lambda: bind("codex", pane_of(Process.find(pid))).binding).session_id == "own"


def test_codex_panes_with_one_daemon_and_one_prompt_are_told_apart_by_their_logs(start, home, rollout):
    panes, now = [start("codex") for _ in range(3)], time.time()
    daemon = start_daemon(start, home, [rollout(name, now + number) for number, name in enumerate("cab")])
    requests = [pane_of(process, "same") for process in panes]
    assert sessions("codex", *requests) == [None] * 3
    write_log(home, "runtime metrics reset skipped: no reader", panes, (now + 1.02, now + 2.02, now + 0.02))
    assert sessions("codex", *requests) == ["a", "b", "c"]
    assert bind("codex", *requests).runner == daemon.id
    daemon.end()
    dead = bind("codex", *requests).runner
    assert (dead.pid, Process.revive(dead)) == (daemon.pid, None)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells the offset of another process's descriptor")
def test_opencode_is_bound_by_its_own_lines_in_the_shared_log(start, home):
    rows = rows_of("opencode", "delegate") + rows_of("opencode", "empty")
    parent, child, other = (row["id"] for row in rows if row["table"] == "session")
    folder = write_opencode(home / ".local/share/opencode/opencode.db", rows).parent
    log = write_rows(folder / "log/opencode.log", [])
    first, second, fresh = (start("opencode", hold=[log]) for _ in range(3))
    for process, run, words in [
        (first, "a1", f"message=loop session.id={child}"),
        (second, "b2", f"message=loop session.id={other}"),
        (first, "a1", "message=tracking"),
        (fresh, "c3", "message=init"),
    ]:
        process.tell(f"timestamp=now level=INFO run={run} {words}")
    assert sessions("opencode", pane_of(first), pane_of(second), pane_of(fresh)) == [parent, other, None]


def test_opencode_without_offsets_is_bound_by_its_screen(start, home, project):
    rows = [*rows_of("opencode", "delegate"), *rows_of("opencode", "cut-off")]
    write_opencode(
        home / ".local/share/opencode/opencode.db",
        [{**r, "directory": str(project)} if r["table"] == "session" else r for r in rows],
    )
    assert sessions("opencode", pane_of(start("opencode"), "Survey it #delegate")) == [rows[0]["id"]]


def test_cursor_is_bound_by_its_open_store_its_arguments_or_its_screen(start, home, project):
    chats = home.resolve() / ".cursor/chats" / hashlib.md5(str(project).encode()).hexdigest()
    stores = [write_cursor_store(chats / name / "store.db", []) for name in ("held", "named")]
    child = write_cursor_store(chats / "child/store.db", [], subagentInfo={"parent": "held"})
    processes = [start("cursor-agent", hold=[stores[0], child]), start("cursor-agent", "--resume", "named")]
    shown = pane_of(start("cursor-agent"), "fix it")
    folder = home / ".cursor/projects" / re.sub(r"[^A-Za-z0-9]+", "-", str(project)).strip("-") / "agent-transcripts"
    write_rows(
        folder / "shown/shown.jsonl", [{"role": "user", "message": {"content": "<user_query>fix it</user_query>"}}]
    )
    assert sessions("cursor", *map(pane_of, processes), shown) == ["held", "named", "shown"]
