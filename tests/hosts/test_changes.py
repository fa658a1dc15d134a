"""A worker's changes, on a host behind a real sshd."""

import os

from fleetview.core.model.changes import ChangeCount
from tests.support.repository import Repository
from tests.support.waiting import wait_for


def test_a_hosts_changes_reach_the_command_and_the_row(build, fleetview, console):
    repository = Repository(build.sim.project, {"a.txt": "one\n"})
    build.sim.start("claude", "api")
    repository.write({"a.txt": "two\n", os.fsdecode(b"caf\xe9"): b"\xff\n"})
    files = fleetview.json("changes", "build/api", "--diff")
    assert [file["path"] for file in files] == ["a.txt", "caf\\xe9"]
    assert files[0]["diff"].endswith("-one\n+two\n")

    fleet = console()
    wait_for(lambda: [pane.changes for pane in fleet.poll().panes] == [ChangeCount(2, 2, 1)])
    repository.write({"b.txt": "new\n"})
    fleetview("send", "build/api", "go #short", "--wait")
    wait_for(lambda: [pane.changes for pane in fleet.poll().panes] == [ChangeCount(3, 3, 1)])
    assert fleetview.json("changes", "build/t1") == []
