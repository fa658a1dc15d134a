"""Hosts that run another release, or something that is no fleetview at all."""

import json
import sys

import pytest

from fleetview.core.model.enums import State
from fleetview.core.model.subscription import Subscription
from tests.support.sites import states, view_when

CHANGED = """
import sys
{change}
from fleetview.__main__ import main
main()
"""

IMPOSTOR = r"""
import json, os, sys, time, zlib
out = sys.stdout.buffer
deflater = zlib.compressobj()
def raw(data):
    out.write(deflater.compress(data) + deflater.flush(zlib.Z_SYNC_FLUSH))
    out.flush()
def send(**message):
    raw(json.dumps(message).encode() + b"\n")
def requests():
    inflater, text = zlib.decompressobj(), b""
    while data := os.read(0, 65536):
        *lines, text = (text + inflater.decompress(data)).split(b"\n")
        raw(b"\n")
        yield from map(json.loads, filter(None, lines))
def followed():
    return next(request["id"] for request in incoming if request["type"] == "Follow")
incoming = requests()
out.write(b"\nfleetview serve 1\n")
send(type="Hello", release="9.9", methods=["servers", "case_files", "resolve", "teleport"], new=1)
"""


def host_running(here, program, environment=None):
    variables = [f"{name}={value}" for name, value in (environment or {}).items()]
    here.configure(
        f'[[hosts]]\nname = "odd"\ncommand = {json.dumps(["env", *variables, sys.executable, "-c", program])}'
    )


def test_an_action_that_a_host_lacks_is_refused_alone(here, build, fleetview):
    build.sim.start("claude", "api")
    change = "from fleetview.engine.hosts.wire.methods import METHODS; del METHODS['rename']"
    host_running(here, CHANGED.format(change=change), build.environment)
    refusal = fleetview("rename", "odd/api", "other")
    assert (refusal.exit_code, "cannot do that: upgrade it" in refusal.stderr) == (1, True)
    assert fleetview("send", "odd/api", "go #short", "--wait").exit_code == 0
    assert "its release lacks rename" in fleetview("hosts").stdout


def test_a_release_from_before_hosts_is_to_be_upgraded(here, fleetview):
    host_running(here, CHANGED.format(change="from fleetview.cli.commands import hosts; hosts.COMMANDS = ()"))
    assert "too old to be a host" in fleetview("hosts").stdout


def test_what_a_later_release_adds_stops_nothing_else(here, console):
    pane = {"id": "%1", "name": "api", "state": "daydreaming", "reason": "kept", "mood": "new"}
    panes = {"keys": ["%1"], "patches": {"%1": pane}}
    events = [{"seq": 1, "at": 1, "type": "teleported"}, {"seq": 2, "at": 1, "type": "state"}]
    server = {"panes": panes, "events": events}
    pushing = f"id = followed(); send(type='Gossip'); send(type='Push', id=id, servers=[{server}])"
    host_running(here, f"{IMPOSTOR}{pushing}; list(incoming)")
    view = view_when(console(), lambda view: view.panes)
    assert (view.panes[0].state, view.panes[0].reason) == (State.UNKNOWN, "kept")
    assert [event.seq for event in view.events] == [2]


def test_what_a_host_pushes_is_text(here, console):
    pane = {"id": "%1", "name": "a\x1b]0;title\x07\x9b2J\\u001b", "since": 1e300}
    line = [["\x1b[2J\nx", ["[red]", 999, False, False, False, False, False, False]]]
    drawing = {"screens": {"%1": {"width": 9, "height": 1, "lines": [[0, line]]}}}
    server = {"panes": {"keys": ["%1"], "patches": {"%1": pane}}, "drawing": drawing}
    host_running(here, f"{IMPOSTOR}send(type='Push', id=followed(), servers=[{server}]); list(incoming)")
    fleet = console()
    [shown] = view_when(fleet, lambda view: view.panes).panes
    assert (shown.name, shown.since) == ("a\ufffd]0;title\ufffd\ufffd2J\\u001b", 2.0**35)
    [[span]] = fleet.fetch(Subscription(mirrors=(shown.id,))).screens[shown.id].lines
    assert (span.text.isprintable(), span.ink.foreground, span.ink.background) == (True, None, None)


NONSENSE = {
    "no greeting": ("import sys\nwhile True: sys.stdout.write('y' * 9999)", "no greeting"),
    "not compressed": (
        IMPOSTOR + "out.write(b'\\xff' * 9999); out.flush(); list(incoming)",
        "not fleetview's protocol",
    ),
    "not JSON": (IMPOSTOR + "raw(b'hello\\n'); list(incoming)", "not fleetview's"),
    "too deep": (IMPOSTOR + "raw(b'[' * 999999 + b'\\n'); list(incoming)", "not fleetview's"),
    "one endless message": (IMPOSTOR + "while True: raw(b'x' * 9999999)", "more than 32 MB"),
    "too many rows": (
        IMPOSTOR + "send(type='Push', id=followed(), servers=[dict(panes=dict(keys=list(map(str, range(99999)))))])\n"
        "list(incoming)",
        "more than 20,000 rows",
    ),
}


@pytest.mark.parametrize("kind", NONSENSE)
def test_nonsense_ends_that_link_and_no_more(here, console, kind):
    program, error = NONSENSE[kind]
    here.sim.start("claude", "api")
    host_running(here, program)
    view = view_when(console(), lambda view: states(view)["odd"] == "attention")
    assert (error in view.sources[1].error, [pane.id for pane in view.panes]) == (True, ["%0"])


def test_a_flood_starves_no_other_source(here, console):
    pane = here.sim.start("claude", "api")
    host_running(here, IMPOSTOR + "id = followed()\nwhile True: send(type='Push', id=id, servers=[{}] * 50)")
    fleet = console()
    view_when(fleet, lambda view: states(view)["odd"] == "live")
    here.sim.say(pane, "go #permission")
    view_when(fleet, lambda view: view.panes[0].state is State.NEEDS_INPUT)


ANSWERING = """
for request in incoming:
    if request["type"] == "Call":
        send(type="Reply", id=request["id"], result={answers}.get(request["method"]))
"""


def test_a_host_chooses_no_path_and_no_command_here(here, fleetview, tmp_path):
    pane = {"id": "%1; reboot", "name": "", "target": "", "agent": "", "state": "idle"}
    answers = {"servers": [None], "case_files": {"../escaped": "text"}, "resolve": pane}
    host_running(here, IMPOSTOR + ANSWERING.format(answers=answers))
    assert fleetview("save-case", "odd/api", tmp_path / "case").exit_code == 1
    assert not (tmp_path / "escaped").exists()
    assert "not plain" in fleetview("attach", "odd/api").stderr
