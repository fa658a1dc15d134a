"""Work through the tasks on stdin, one a line, on whichever agents are idle and healthy."""

import json
import sys
from collections import deque

from fleetview.api import Fleet, NoCredentialError, TimedOutError

waiting = deque(line.strip() for line in sys.stdin if line.strip())
running = {}  # each open turn's id, and its task

with Fleet(*sys.argv[1:]) as fleet:  # a tmux socket's path may be given
    while waiting or running:
        patience = 5
        try:
            if waiting:
                turn = fleet.send(waiting[0], timeout=0 if running else 600)
                running[turn["ref"]], patience = waiting.popleft(), 0
        except (TimedOutError, NoCredentialError):  # no pane is free, and nothing was sent
            if not running:
                raise
        for turn in fleet.wait_any(list(running), timeout=patience):
            if turn["outcome"] == "open":
                continue
            task = running.pop(turn["ref"])
            if turn["outcome"] == "backend_exhausted":
                fleet.interrupt(turn["pane"])  # or it would do the task again when the limit resets
                waiting.appendleft(task)
            else:
                result = {"task": task, "outcome": turn["outcome"], "answer": turn["answer"], "error": turn["error"]}
                print(json.dumps(result), flush=True)
