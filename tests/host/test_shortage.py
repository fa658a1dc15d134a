"""With few file descriptors left, each question gets its true answer or `NoNewsError`, and never an empty one."""

import errno
import multiprocessing
import os
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from datetime import datetime

import psutil
import pytest

from fleetview.core.model.errors import NoNewsError
from fleetview.host.activity import TerminalListener
from fleetview.host.databases import is_database, snapshot
from fleetview.host.environment import git_branch, time_zone
from fleetview.host.keyboard import is_in_foreground
from fleetview.host.liveness import is_alive, is_pid_alive
from fleetview.host.panes import find_target
from fleetview.host.processes import Process, ProcessTable
from fleetview.host.tail import files_like, head_of, open_tail, stamp_of
from fleetview.host.tmux import Server
from fleetview.host.waker import Waker

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a process is read without descriptors")


def count_rows(path):
    with snapshot(str(path)) as database:
        return database.execute("SELECT count(*) FROM rows").fetchone()[0]


def size_of(path):
    with open_tail(path) as tail:
        return tail.size


# Each is asked of a child process and a folder, and is true when it gets the right answer.
QUESTIONS = {
    "find": lambda child, _: Process.find(child.pid),
    "revive": lambda child, _: Process.revive(child.id),
    "is_alive": lambda child, _: child.is_alive(),
    "liveness": lambda child, _: is_alive(child.id) and is_pid_alive(child.pid),
    "is_suspended": lambda child, _: not child.is_suspended(),
    "name": lambda child, _: child.name,
    "argv": lambda child, _: child.argv,
    "environment": lambda child, _: child.environment["MARK"],
    "open_files": lambda child, folder: str(folder / "held") in child.open_files(),
    "positions_in": lambda child, folder: child.positions_in(str(folder / "held")) == [0],
    "children": lambda child, _: child.children(),
    "family": lambda child, _: len(list(ProcessTable().family(child.pid))) == 2,
    "is_in_foreground": lambda child, _: not is_in_foreground(child.pid),
    "head_of": lambda _, folder: head_of(folder / ".git/HEAD", 3) == b"ref",
    "open_tail": lambda _, folder: size_of(folder / ".git/HEAD"),
    "files_like": lambda _, folder: files_like(folder, "*/HE*"),
    "is_database": lambda _, folder: is_database(str(folder / "store.db")),
    "snapshot": lambda _, folder: count_rows(folder / "store.db") == 1,
    "git_branch": lambda _, folder: git_branch(str(folder)) == "topic",
    "time_zone": lambda *_: time_zone("Asia/Kathmandu").utcoffset(datetime(2026, 1, 1)).seconds == 20700,
    "find_target": lambda _, folder: find_target(Server(str(folder / "no-socket")), "work") is None,
    "waker": lambda *_: Waker(),
}

CHILD = """
import sqlite3, subprocess, sys
database = sqlite3.connect("store.db", isolation_level=None)
database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE rows(n); INSERT INTO rows VALUES (1)")
held = open("held", "w")
with subprocess.Popen(["cat"]) as grandchild:
    print(flush=True)
"""


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shortage").resolve()
    (folder / ".git").mkdir()
    (folder / ".git/HEAD").write_text("ref: refs/heads/topic\n")
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": folder, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", CHILD], env={"MARK": "x", "PATH": os.defpath}, **options) as child:
        child.stdout.readline()
        yield child.pid, folder


def use_up_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    held = []
    with suppress(OSError):
        while True:
            held.append(os.open(os.devnull, os.O_RDONLY))
    return held


def ask_as_descriptors_come_back(name, pid, folder):
    """The same objects are asked each time, so an empty answer that was cached shows too."""
    time_zone.cache_clear()
    child = Process.find(pid)
    held = use_up_descriptors()
    with pytest.raises(NoNewsError, match="Too many open files"):
        QUESTIONS[name](child, folder)
    while True:
        os.close(held.pop())
        with suppress(NoNewsError):
            assert QUESTIONS[name](child, folder)
            return


def listen_after_a_shortage(folder):
    held = use_up_descriptors()
    listener = TerminalListener()
    assert not listener.listen("%1", str(folder / "held"))
    os.close(held.pop())
    assert listener.listen("%1", str(folder / "held"))


def succeeds_in_a_child(function, *arguments):
    child = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    child.start()
    child.join()
    return child.exitcode == 0


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_lack_of_descriptors_is_no_news_and_is_not_remembered(name, subject):
    assert succeeds_in_a_child(ask_as_descriptors_come_back, name, *subject)


def test_panes_are_heard_once_descriptors_are_back(subject):
    assert succeeds_in_a_child(listen_after_a_shortage, subject[1])


@pytest.mark.parametrize("error", [OSError(errno.ENOMEM, os.strerror(errno.ENOMEM)), MemoryError()])
def test_a_lack_of_memory_is_no_news(error, monkeypatch):
    def fail(*_):
        raise error

    process = Process.find(os.getpid())
    monkeypatch.setattr(psutil.Process, "cwd", fail)
    monkeypatch.setattr(os, "pread", fail)
    with pytest.raises(NoNewsError, match="memory"):
        _ = process.cwd
    with pytest.raises(NoNewsError, match="memory"):
        head_of(__file__, 1)


def test_what_is_really_absent_or_broken_is_still_reported_as_that(tmp_path):
    for path in (tmp_path / "missing", tmp_path / ("x" * 300), f"{__file__}/below"):
        assert (stamp_of(path), head_of(path, 1)) == (None, b"")
    with closing(sqlite3.connect(tmp_path / "other.db")) as database:
        database.execute("CREATE TABLE other(n)")
    with pytest.raises(sqlite3.OperationalError, match="no such table"):
        count_rows(tmp_path / "other.db")
