import os
import subprocess
import sys
from dataclasses import replace

import pytest

from fleetview.host import processes
from fleetview.host.processes import Process, ProcessTable


@pytest.mark.parametrize("has_proc", [True, False])
def test_children_and_open_files_are_found_with_proc_or_without(tmp_path, monkeypatch, has_proc):
    if not has_proc:
        monkeypatch.setattr(processes, "_PROC", tmp_path / "missing")
    path = tmp_path.resolve() / "held"
    with (
        path.open("w") as held,
        subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE, stdout=held) as child,
    ):
        process = Process.find(child.pid)
        assert child.pid in [found.pid for found in Process.find(os.getpid()).children()]
        assert child.pid in [found.pid for found in ProcessTable().family(os.getpid())]
        assert str(path) in process.open_files()
        assert Process.revive(process.id).pid == child.pid
        assert Process.revive(replace(process.id, started_at=1.0)) is None
        child.communicate(b"\n")
    assert (process.is_alive(), process.children(), process.open_files(), process.start_ticks) == (False, [], [], None)
