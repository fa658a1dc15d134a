"""What the counter keeps between two views never hides a count, or makes a wrong one."""

import time

import pytest

from fleetview.core.model.subscription import Subscription
from fleetview.engine.changes import counter
from tests.support.engine import one_server_of
from tests.support.repository import Repository, put_git_on_path
from tests.support.scripted import Scripted
from tests.support.waiting import wait_for


@pytest.fixture(autouse=True)
def without_rests(monkeypatch):
    monkeypatch.setattr(counter, "_LEAST_REST", 0)
    monkeypatch.setattr(counter, "_REST_PER_SECOND", 0)


def changed_files(fleet):
    """By the pane's name, for those that have been counted."""
    panes = fleet.fetch(Subscription()).view.panes
    return {pane.name: pane.changes.files for pane in panes if pane.changes and not pane.changes.is_pending}


def test_a_count_does_not_wait_for_a_slow_checkout_that_comes_after_it(tmux, home, monkeypatch):
    for name in ("api", "web"):
        tmux.folder = home / name
        Repository(tmux.folder, {"a.txt": "one\n"}).write({"b.txt": "b\n"})
        Scripted(tmux, name)
    stall = f'case "$PWD $* $GIT_WORK_TREE" in *"{home}/web"*) until [ -e "{home}/go" ]; do sleep 0.1; done;; esac'
    monkeypatch.setattr(counter, "_TIMEOUT", 60)
    with one_server_of(tmux, is_console=True) as fleet:
        fleet.poll()
        put_git_on_path(home / "slow", monkeypatch, stall)
        try:
            wait_for(lambda: changed_files(fleet) == {"api": 1})
        finally:
            (home / "go").touch()
        wait_for(lambda: changed_files(fleet) == {"api": 1, "web": 1})


def test_a_worker_does_not_get_the_start_of_the_one_that_had_its_id_in_an_earlier_ledger(tmux, fleetview, home):
    tmux.folder = home / "project"
    repository = Repository(tmux.folder)
    repository.commit({"a.txt": "one\n"}, at=time.time() - 100)
    early = Scripted(tmux, "early")
    with one_server_of(tmux, is_console=True) as fleet:
        wait_for(lambda: fleet.poll() and changed_files(fleet) == {"early": 0})
        [first] = fleet.poll().panes
        repository.commit({"b.txt": "b\n"}, at=time.time() - 50)
        repository.write({"c.txt": "c\n"})
        Scripted(tmux, "late")
        tmux("kill-pane", "-t", early.id)
        fleetview.ledger.unlink()
        wait_for(lambda: [(pane.name, pane.worker) for pane in fleet.poll().panes] == [("late", first.worker)])
        assert wait_for(lambda: changed_files(fleet).get("late")) == 1
