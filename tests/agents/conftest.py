import subprocess
import sys

import pytest

from fleetview.host.processes import Process

STAND_IN = """import os, sys
held = [open(path, "a") for path in os.environ["HOLD"].splitlines()]
print(flush=True)
for line in sys.stdin:
    held[0].write(line) if line.strip() else [file.close() for file in held]
    held[0].closed or held[0].flush()
    print(flush=True)
"""


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path.resolve() / "project").mkdir()
    return folder


@pytest.fixture
def start(home, project, tmp_path):
    """Runs a real process under an agent's name. `tell` appends a line to its first file, or with none closes all."""
    started = []

    def run(name, *arguments, hold=(), **environment):
        (script := tmp_path / name).write_text(STAND_IN)
        environment |= {"HOME": str(home), "HOLD": "\n".join(map(str, hold))}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        child = subprocess.Popen([sys.executable, "-S", script, *arguments], cwd=project, env=environment, **pipes)
        started.append(child)
        child.stdout.readline()
        process = Process.find(child.pid)
        process.tell = lambda line="": (print(line, file=child.stdin, flush=True), child.stdout.readline())
        process.end = child.communicate
        return process

    yield run
    for child in started:
        child.kill()
        with child:
            pass
