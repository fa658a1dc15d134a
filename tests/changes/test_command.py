"""`changes`, the counts in a console's view, and the warning of two agents on one file."""

import time
from uuid import uuid4

import pytest

from fleetview.api import Fleet
from fleetview.core.model.subscription import Subscription
from fleetview.engine.changes import counter
from tests.support.engine import one_server_of
from tests.support.repository import Repository, put_git_on_path
from tests.support.scripted import Scripted, answer, at_work, prompt, row
from tests.support.waiting import wait_for

KEY = "sk-ant-api03-Zq7Lm2Xw9Rt4Vb6Ny1Kc8Hd3Fg5Js0Pe"


@pytest.fixture
def repository(tmux, home):
    tmux.folder = home / "project"
    return Repository(tmux.folder, {"a.txt": "one\n"})


def call(name, failed=False, returns=True, **arguments):
    call_id = str(uuid4())
    asked = row("assistant", [{"type": "tool_use", "id": call_id, "name": name, "input": arguments}], "tool_use")
    result = row("user", [{"type": "tool_result", "tool_use_id": call_id, "content": "", "is_error": failed}])
    return [asked, result] if returns else [asked]


def edit(path, new="two", **how):
    return call("Edit", file_path=str(path), old_string="one", new_string=new, **how)


def paths(fleetview, subject):
    return [file["path"] for file in fleetview.json("changes", subject)]


def test_a_worker_keeps_its_start_through_commits_a_restart_and_its_close(sim, fleetview, repository):
    start = repository.head
    sim.start("claude", "api")
    fleetview("send", "api", "hello #short", "--wait")
    assert fleetview.json("changes", "api") == []
    repository.commit({"a.txt": "two\nthree\n"}, at=1e9)  # by the reflog alone, it would be from before the start
    assert fleetview("restart", "api").exit_code == 0
    repository.write({"new.txt": "new\n"})
    expected = [
        {"path": "a.txt", "status": "modified", "added": 2, "removed": 1},
        {"path": "new.txt", "status": "added", "added": 1, "removed": 0},
    ]
    assert fleetview.json("changes", "api") == expected
    fleetview("close", "api")
    with Fleet(fleetview.tmux.socket) as fleet:
        assert fleet.changes("w1") == expected
    shown = fleetview("changes", "api")
    assert shown.stdout.splitlines()[1].split() == ["modified", "+2", "-1", "a.txt"]
    assert f"2 files, +3 -1, since {start[:8]}" in shown.stderr
    assert "has ended" in shown.stderr
    assert "-one\n+two\n+three\n" in fleetview("changes", "api", "--diff").stdout


@pytest.mark.parametrize("words", [(), ("--read-only",)], ids=["recorded", "read-only"])
def test_an_agent_that_was_there_first_is_traced_by_the_reflog(tmux, fleetview, repository, words):
    Scripted(tmux, "api")
    repository.commit({"b.txt": "b\n"}, at=time.time() + 2)
    assert [file["path"] for file in fleetview.json(*words, "changes", "api")] == ["b.txt"]


def test_a_start_that_is_gone_gives_way_to_head(tmux, fleetview, repository):
    Scripted(tmux, "api")
    fleetview.until("api")
    repository.write({"a.txt": "amended\n"})
    repository.git("commit", "--all", "--amend", "--message", "Other")
    repository.git("reflog", "expire", "--expire=now", "--all")
    repository.git("gc", "--prune=now")
    repository.write({"b.txt": "b\n"})
    assert paths(fleetview, "api") == ["b.txt"]
    assert "no longer in the repository" in fleetview("changes", "api", "--json").stderr


def test_what_cannot_be_answered_names_its_cause(tmux, fleetview, home):
    tmux.folder = home / "plain"
    tmux.folder.mkdir()
    Scripted(tmux, "api")
    for subject, code, cause in [("api", 1, "in no git repository"), ("t9", 2, "no turn t9"), ("x", 2, "no agent")]:
        result = fleetview("changes", subject)
        assert (result.exit_code, result.stdout, cause in result.stderr) == (code, "", True), result.stderr


def test_a_diff_is_masked_and_stays_text_also_after_its_agent_has_gone(tmux, fleetview, repository):
    api = Scripted(tmux, "api", env={"ANTHROPIC_API_KEY": KEY})
    repository.write({".env": f"KEY={KEY}\n", "\x1b[2J": "\x1b]0;title\x07\n"})
    api.write(prompt("go"), edit(".env", KEY), answer("Done."))
    fleetview.until("api", outcome="completed")
    for _ in range(2):
        for subject in ("w1", "t1"):
            shown = fleetview("changes", subject, "--diff").stdout
            assert ("*" * len(KEY) in shown, KEY[-12:] in shown, "\x1b" in shown) == (True, False, False)
        fleetview("close", "api")


def test_a_turn_has_only_its_own_calls_that_succeeded(tmux, fleetview, repository, home):
    api = Scripted(tmux, "api")
    api.write(prompt("first"), edit("a.txt"), edit("failed", failed=True), edit("unanswered", returns=False))
    api.write(edit(home / "outside"), edit(repository.folder / "a.txt"), answer("Done."))
    fleetview.until("api", outcome="completed")
    for number in range(12):
        api.write(prompt(f"later {number}"), edit(f"later-{number}"), answer("Done."))
    wait_for(lambda: len(fleetview.json("turns")) == 13)
    fleetview("close", "api")
    expected = [
        {"path": str(home / "outside"), "status": "modified", "added": 1, "removed": 1},
        {"path": "a.txt", "status": "modified", "added": 2, "removed": 2},
    ]
    assert fleetview.json("changes", "t1") == expected
    assert [paths(fleetview, f"t{number + 2}") for number in range(12)] == [[f"later-{n}"] for n in range(12)]

    api.transcript.unlink()
    assert fleetview.json("changes", "t1") == expected
    assert "Only the names and counts" in fleetview("changes", "t1").stderr


def test_two_working_agents_on_one_file_are_warned_of_until_one_has_finished(tmux, fleetview, repository, home):
    api, web, docs = (Scripted(tmux, name, at_work()) for name in ("api", "web", "docs"))
    scratch = call("Bash", command=f"make > {home}/log")
    api.write(prompt("go"), edit("a.txt"), scratch)
    web.write(prompt("go"), call("Bash", command="echo two >> ./a.txt"), call("Bash", command=f"make > {home}/log"))
    docs.write(prompt("go"), edit("a.txt", failed=True), edit("b.txt"))
    fleetview.until("api", overlaps=[{"path": "a.txt", "others": ["web"]}])
    fleetview.until("docs", state="working", overlaps=[])
    assert "web: api is also changing a.txt" in fleetview("status").stderr
    web.write(answer("Done."))
    fleetview.until("api", overlaps=[])


def shown(fleet):
    fleet.poll()
    fleet.wait_for_change(0.05)
    return {pane.name: pane for pane in fleet.fetch(Subscription()).view.panes}


def files_in_rows(fleet):
    return [pane.changes.files for pane in shown(fleet).values()]


def test_git_runs_once_for_a_checkout_only_for_a_console_and_only_after_news(
    tmux, fleetview, repository, home, monkeypatch
):
    monkeypatch.setattr(counter, "_LEAST_REST", 0)
    monkeypatch.setattr(counter, "_REST_PER_SECOND", 0)
    repository.write({"b.txt": "b\n"})
    api, _ = Scripted(tmux, "api"), Scripted(tmux, "web")
    calls = put_git_on_path(home / "counted", monkeypatch, "")
    for name in ("api", "web"):
        fleetview.until(name, state="idle")
    with one_server_of(tmux) as unseen:
        assert shown(unseen)["api"].changes is None
    assert calls.read_text() == ""

    with one_server_of(tmux, is_console=True) as fleet:
        wait_for(lambda: files_in_rows(fleet) == [1, 1])
        repository.write({"c.txt": "c\n"})
        for _ in range(10):
            assert files_in_rows(fleet) == [1, 1]
        assert calls.read_text().count(" diff ") == 1
        api.write(prompt("go"), answer("Done."))
        wait_for(lambda: files_in_rows(fleet) == [2, 2])


def test_a_verdict_does_not_wait_for_git(tmux, repository, home, monkeypatch):
    api = Scripted(tmux, "api")
    calls = put_git_on_path(home / "slow", monkeypatch, f'until [ -e "{home}/go" ]; do sleep 0.1; done')
    monkeypatch.setattr(counter, "_TIMEOUT", 60)
    with one_server_of(tmux, is_console=True) as fleet:
        wait_for(lambda: shown(fleet) and calls.read_text())
        api.write(prompt("go"), answer("Done."))
        wait_for(lambda: (turn := shown(fleet)["api"].turn) and turn.outcome == "completed")
        assert (shown(fleet)["api"].changes.is_pending, calls.read_text().count("\n")) == (True, 1)
        (home / "go").touch()
        wait_for(lambda: not shown(fleet)["api"].changes.is_pending)
