"""For tests of orders and recovery: a daemon, settings that waste no time, and what the agents really received."""

import json
import os
import shutil
import signal

from fleetview.host.processes import Process
from tests.support.waiting import wait_for

GO_ON = "Continue where you left off."
QUICK = {"margin": 0, "stagger": 0, "backoff": 0.1}


def configure(sim, fleetview, agent="codex", accounts="a", pools=None, extra="", **recovery):
    lines = ["[recovery]", *(f"{name} = {json.dumps(value)}" for name, value in (QUICK | recovery).items())]
    for account in accounts:
        lines += ["[[credentials]]", f"name = '{agent}-{account}'", f"agent = '{agent}'"]
        lines += [f"folder = '{sim.folder(agent, account)}'"]
        lines += [f"pool = '{pools[account]}'"] if pools and account in pools else []
    fleetview.configure("\n".join([*lines, extra]))


def start_daemon(fleetview, env=None):
    daemon = fleetview.start("daemon", env=env)
    assert "watching" in (line := daemon.stderr.readline()), line
    return daemon


def kill(pid, number=signal.SIGKILL):
    os.kill(pid, number)
    wait_for(lambda: not ((process := Process.find(pid)) and process.is_alive()))


def worker(fleetview, name):
    return [found for found in fleetview.json("workers") if found["name"] == name][-1]


def until_worker(fleetview, name, **expected):
    wait_for(lambda: expected.items() <= worker(fleetview, name).items())
    return worker(fleetview, name)


def orders(fleetview, *fields):
    return [tuple(order[field] for field in fields) for order in fleetview.json("orders")]


def until_orders(fleetview, expected, *fields):
    try:
        wait_for(lambda: orders(fleetview, *(fields or ("kind", "state"))) == expected)
    except AssertionError:
        raise AssertionError(f"expected {expected}, and there are {fleetview.json('orders')}") from None
    return fleetview.json("orders")


def received(transcript):
    """The prompts in a simulated agent's own transcript."""
    prompts = []
    with open(transcript) as lines:  # noqa: PTH123
        for row in map(json.loads, lines):
            payload = row.get("payload", {})
            if row.get("type") == "user" and isinstance(row["message"]["content"], str):
                prompts.append(row["message"]["content"])
            elif payload.get("type") == "message" and payload.get("role") == "user":
                prompts.append(payload["content"][0]["text"])
    return [prompt.strip() for prompt in prompts]


def received_by(fleetview, name):
    return received(wait_for(lambda: fleetview.panes().get(name, {}).get("transcript")))


# A tmux that kills its caller before or after one use of a command.
KILLING_TMUX = """#!/bin/sh
case "$*" in *{command}*)
    echo >> {count}
    if [ $(wc -l < {count}) = {number} ]; then
        [ {when} = after ] && {tmux} "$@"
        kill -9 $PPID
        exit 1
    fi
esac
exec {tmux} "$@"
"""


def killed_at(sim, fleetview, command, number, when, env=None):
    """Run a daemon until it is killed at that use of a tmux command."""
    folder = sim.home / "killing"
    folder.mkdir()
    script = KILLING_TMUX.format(
        command=command, count=folder / "count", number=number, when=when, tmux=shutil.which("tmux")
    )
    (folder / "tmux").write_text(script)
    (folder / "tmux").chmod(0o700)
    assert (
        fleetview.start("daemon", env={"PATH": f"{folder}:{os.environ['PATH']}", **(env or {})}).wait(timeout=30) == -9
    )
