import os
import subprocess
import sys
import time
from dataclasses import replace

import psutil
import pytest

from fleetview.core.model.ids import ProcessId
from fleetview.host import proc
from fleetview.host.liveness import is_alive, is_pid_alive
from fleetview.host.processes import Process, ProcessTable, exact_start
from tests.support.waiting import wait_for


@pytest.mark.parametrize("has_proc", [True, False])
def test_children_and_open_files_are_found_with_proc_or_without(tmp_path, monkeypatch, has_proc):
    if not has_proc:
        monkeypatch.setattr(proc, "ROOT", tmp_path / "missing")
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
        assert Process.revive(ProcessId(child.pid, process.id.started_at + 1)).pid == child.pid
        assert Process.revive(ProcessId(child.pid, 1.0)) is None
        child.communicate(b"\n")
    assert (process.is_alive(), process.children(), process.open_files()) == (False, [], [])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux gives a start token")
def test_a_process_is_known_by_its_start_token_after_a_step_of_the_clock(monkeypatch):
    before = Process.find(os.getpid())
    monkeypatch.setattr(psutil.Process, "create_time", lambda _: before.id.started_at + 3600)
    assert Process.find(os.getpid()).id.started_at == before.id.started_at + 3600
    assert Process.revive(before.id).id == before.id
    assert Process.revive(replace(before.id, start_token=None)) is None


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux gives a start token")
def test_a_process_of_another_boot_or_start_is_not_revived():
    known = Process.find(os.getpid()).id
    boot, ticks = known.start_token.split(":")
    for token in (f"another-boot:{ticks}", f"{boot}:{int(ticks) + 1}"):
        assert Process.revive(replace(known, start_token=token)) is None


def test_the_exact_start_lies_between_the_moments_before_and_after_it():
    before = time.time()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        after = time.time()
        started = Process.find(child.pid).id
    one_tick = 0.011
    assert before - one_tick <= exact_start(started) <= after + one_tick
    long_ago = ProcessId(started.pid, started.started_at - 3600, started.start_token)
    assert exact_start(long_ago) == long_ago.started_at


@pytest.mark.parametrize("has_proc", [True, False])
def test_the_quick_test_of_life_knows_a_zombie_and_a_reused_pid(tmp_path, monkeypatch, has_proc):
    if not has_proc:
        monkeypatch.setattr(proc, "ROOT", tmp_path / "missing")
        monkeypatch.setattr(proc, "boot_id", lambda: "")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        known = Process.find(child.pid).id
        earlier = ProcessId(known.pid, 1.0, known.start_token and f"{known.start_token}0")
        assert (is_pid_alive(child.pid), is_alive(known), is_alive(earlier)) == (True, True, False)
        child.kill()
        wait_for(lambda: psutil.Process(child.pid).status() == psutil.STATUS_ZOMBIE)
        assert (is_pid_alive(child.pid), is_alive(known)) == (False, False)
    assert (is_pid_alive(child.pid), is_alive(known)) == (False, False)


def test_what_two_environments_have_in_common_is_in_memory_once():
    command = [sys.executable, "-c", "print(flush=True); input()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    values = []
    for _ in range(2):
        with subprocess.Popen(command, env=os.environ | {"COMMON": "a long value"}, **pipes) as child:
            child.stdout.readline()
            values.append(Process.find(child.pid).environment["COMMON"])
            child.communicate(b"\n")
    assert values[0] == "a long value"
    assert values[0] is values[1]
