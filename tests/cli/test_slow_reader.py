"""A command on an overloaded machine does not blame its own delay on the watcher."""

import time

from fleetview.engine.read import view
from fleetview.ledger.runs import RunTable
from tests.support.engine import monitor_of
from tests.support.scripted import Scripted
from tests.support.waiting import wait_for


def test_a_pass_that_grew_old_while_it_was_read_is_replaced_by_a_fresh_one(tmux, fleetview, monkeypatch):
    Scripted(tmux, "api")
    watcher = fleetview.watch()
    wait_for(lambda: watcher.events)
    read_panes = RunTable.panes

    def read_slowly_once(table, runs):
        monkeypatch.setattr(RunTable, "panes", read_panes)
        too_late = time.monotonic() + view._LATE
        wait_for(lambda: time.monotonic() > too_late)
        return read_panes(table, runs)

    monkeypatch.setattr(RunTable, "panes", read_slowly_once)
    with monitor_of(tmux) as monitor:
        found = monitor.refresh()
    assert ([pane.name for pane in found.panes], found.stale) == (["api"], None)
