"""The commands, on a host behind a real sshd."""

import json
import os
import shlex
import sys

import pytest

from fleetview.api import Fleet, UsageError
from fleetview.core.model.ids import Ref
from tests.support.nights import received
from tests.support.waiting import wait_for


def pane_on(fleetview, host, name):
    return next((pane for pane in fleetview.json("--host", host, "status")["panes"] if pane["name"] == name), {})


def test_status_lists_each_host_with_the_ids_that_it_has_there(here, build, fleetview):
    here.sim.start("claude", "api")
    build.sim.start("claude", "api")
    assert [pane["host"] for pane in fleetview.json("status")["panes"]] == ["local"]
    assert build.ssh.connections == 0

    status = fleetview.json("--all", "status")
    assert [(pane["host"], pane["id"], pane["ref"], pane["credential"]) for pane in status["panes"]] == [
        ("local", "%0", "%0", "claude-a"),
        ("build", "%0", "build/%0", "claude-a"),
    ]
    assert [(each["name"], each["ref"], each["panes"]) for each in status["credentials"]] == [
        ("claude-a", "claude-a", ["%0"]),
        ("claude-a", "build/claude-a", ["%0"]),
    ]
    assert [(each["host"], each["state"]) for each in status["sources"]] == [("local", "live"), ("build", "live")]
    assert build.ssh.connections == 1
    wait_for(lambda: not build.ssh.processes())


def test_a_turn_on_a_host_is_the_same_as_it_is_there(build, fleetview):
    build.sim.start("claude", "api")
    assert fleetview("send", "build/api", "fix `it`; $HOME 中文 #tools").stdout == "build/t1\n"
    turn = fleetview.json("wait", "build/t1")
    assert turn == build.json("turns")[0] | {"host": "build", "ref": "build/t1"}
    assert received(turn["transcript"]) == ["fix `it`; $HOME 中文 #tools"]
    assert fleetview.json("turns", "build/api") == fleetview.json("--all", "turns") == [turn]
    assert fleetview("--host", "build", "send", "api", "go #limit", "--wait").exit_code == 10
    assert fleetview("send", "build/api", "again").exit_code == 3
    assert fleetview("wait", "t1").exit_code == 2


def test_answering_explaining_interrupting_and_settling(build, fleetview, tmp_path):
    build.sim.start("claude", "api")
    assert fleetview("send", "build/api", "go #permission", "--wait", "--until-input").exit_code == 18
    assert fleetview.json("explain", "build/api")["state"] == "needs_input"
    assert fleetview("save-case", "build/api", tmp_path / "case").exit_code == 0
    assert any("Do you want" in path.read_text() for path in (tmp_path / "case").iterdir())
    assert fleetview.json("answer", "build/api", "yes")["choice"] == "Yes"
    assert fleetview("wait", "build/api").exit_code == 0

    fleetview("send", "build/api", "go #hang")
    assert fleetview.json("settle", "build/api", "--as", "failed")["forced"]
    assert "has had its interrupt key" in fleetview("interrupt", "build/api").stderr


def test_workers_and_orders(build, fleetview):
    build.configure(f"[[credentials]]\nname = 'a'\nagent = 'codex'\nfolder = '{build.sim.folder('codex')}'")
    worker = fleetview.json("--host", "build", "start", "codex", "--name", "docs", "--dir", "~/project")
    assert (worker["ref"], worker["cwd"], worker["credential"]) == ("build/w1", str(build.home / "project"), "a")
    queued = fleetview("send", "build/docs", "one #short", "--queue")
    assert (queued.stdout, "build: " in queued.stderr) == ("build/o1\n", True)
    fleetview("send", "build/docs", "two #short", "--queue")
    assert fleetview.json("cancel", "build/o2")[0]["state"] == "cancelled"
    assert fleetview.json("wait", "build/o1")["prompt"] == "one #short"
    assert fleetview.json("restart", "build/docs", "--credential", "build/a")["ref"] == "build/w1"
    assert fleetview.json("rename", "build/w1", "manual")["name"] == "manual"
    assert fleetview.json("--all", "recover") == fleetview.json("--all", "restore") == []
    assert fleetview.json("close", "build/manual")["state"] == "closed"
    assert [order["ref"] for order in fleetview.json("--all", "orders")] == ["build/o1", "build/o2", "build/o3"]


def test_orders_of_two_hosts_are_cancelled_all_or_none(here, build, fleetview):
    here.sim.start("codex", "api")
    build.sim.start("codex", "docs")
    for pane in ("api", "build/docs"):
        fleetview("send", pane, "go #short", "--queue")
    fleetview("wait", "build/o1")
    assert fleetview("cancel", "o1", "build/o1").exit_code == 1
    assert fleetview.json("orders")[0]["state"] == "waiting"


def test_a_word_that_names_a_pane_here_still_does(here, build, fleetview):
    pane = here.sim.start("claude", "api")
    here.tmux("set", "-p", "-t", pane, "@fleetview-name", "build/api")
    build.sim.start("claude", "api")
    assert fleetview.json("--all", "send", "build/api", "go #short")["host"] == "local"
    assert fleetview.json("--all", "send", "api", "go #short")["host"] == "local"  # its tmux session
    assert fleetview.json("send", "build/%0", "go #short")["host"] == "build"


def test_a_living_agent_on_a_host_goes_before_a_closed_worker_here(here, build, fleetview):
    here.sim.start("claude", "api")
    fleetview("close", "api")
    build.sim.start("claude", "api")
    wait_for(lambda: not fleetview.json("status")["panes"])
    assert fleetview.json("--all", "send", "api", "go #short")["host"] == "build"


def test_a_hosts_other_servers_are_part_of_it(build, fleetview):
    build.add_server("work").start("claude", "docs")
    assert pane_on(fleetview, "build", "docs")["ref"] == "build/%0@work"
    assert fleetview.json("send", "build/docs", "go #short")["ref"] == "build/t1@work"
    assert fleetview("wait", "build/t1").exit_code == 0


def test_a_prompt_for_any_agent_goes_to_the_idle_one_wherever_it_is(here, build, fleetview):
    here.sim.start("claude", "api")
    build.sim.start("claude", "docs")
    build.sim.start("codex", "other")
    fleetview("send", "api", "go #hang")
    assert fleetview.json("--all", "send", "--agent", "claude", "go #hang", "--key", "k")["name"] == "docs"
    assert fleetview("--all", "send", "--agent", "claude", "go", "--timeout", "1s").exit_code == 124
    assert fleetview("--all", "send", "--agent", "gemini", "go").exit_code == 1

    fleetview("interrupt", "api")
    fleetview.until("api", state="idle")
    assert fleetview.json("--all", "send", "--agent", "claude", "go #hang", "--key", "k")["ref"] == "build/t1"
    build.proxy.refuse()
    assert fleetview("--all", "send", "--agent", "claude", "go #hang", "--key", "k").exit_code == 1
    assert len(fleetview.json("turns")) == 1


def test_a_key_is_typed_on_one_host_however_its_pane_is_chosen(here, build, fleetview):
    here.sim.start("claude", "api")
    build.sim.start("claude", "docs")
    assert fleetview.json("send", "api", "go #short", "--key", "first", "--wait")["ref"] == "t1"
    assert fleetview.json("send", "build/docs", "go #short", "--key", "first")["ref"] == "t1"
    assert fleetview.json("send", "build/docs", "go #short", "--key", "second")["ref"] == "build/t1"
    assert fleetview.json("send", "api", "go #short", "--key", "second")["ref"] == "build/t1"

    build.proxy.refuse()
    for words in (("send", "api"), ("send", "--agent", "claude"), ("--all", "send", "--agent", "claude")):
        assert fleetview(*words, "go #short", "--key", "second").exit_code == 1
    assert (len(fleetview.json("turns")), len(build.json("turns"))) == (1, 1)


def test_a_key_whose_prompt_was_refused_can_go_to_another_host(here, build, fleetview):
    here.sim.start("claude", "api")
    build.sim.start("claude", "docs")
    assert fleetview("send", "build/missing", "go #short", "--key", "k").exit_code != 0
    assert fleetview.json("send", "api", "go #short", "--key", "k")["ref"] == "t1"


def test_status_names_a_hosts_lost_workers_with_the_command_for_them(build, fleetview):
    build.sim.start("claude", "api")
    build.json("status")
    build.tmux("kill-server")
    wait_for(lambda: "Lost: build/api. `fleetview --all restore`" in fleetview("--all", "status").stderr)


def test_a_queued_prompt_for_any_agent_goes_to_the_shortest_queue(here, build, fleetview):
    here.sim.start("claude", "api")
    build.sim.start("claude", "docs")
    hosts = [fleetview.json("--all", "send", "--agent", "claude", "go", "--queue")["host"] for _ in range(4)]
    assert sorted(hosts[:2]) == sorted(hosts[2:]) == ["build", "local"]


def test_waiting_for_turns_of_two_hosts(here, build, fleetview):
    here.sim.start("claude", "api")
    build.sim.start("claude", "docs")
    fleetview("send", "api", "go #hang")
    fleetview("send", "build/docs", "go #slow")
    assert fleetview.json("wait", "t1", "build/t1", "--any")["ref"] == "build/t1"
    both = fleetview("wait", "build/docs", "api", "--timeout", "1s", "--json")
    assert (both.exit_code, [turn["ref"] for turn in json.loads(both.stdout)]) == (124, ["build/t1", "t1"])

    fleetview("send", "build/docs", "go #hang")
    fleetview("interrupt", "api")
    assert fleetview("wait", "t1", "build/t2", "--any").exit_code == 15


def test_a_host_that_is_down_is_named_and_the_others_are_reported(here, build, fleetview):
    here.sim.start("claude", "api")
    build.proxy.refuse()
    for command in ("status", "turns", "workers", "orders", "credentials", "pick"):
        done = fleetview("--all", command, "--json")
        assert (done.exit_code, done.stderr.count("build cannot be reached")) == (0, 1), command
    [_, source] = fleetview.json("--all", "status")["sources"]
    assert (source["state"], "refused" in source["error"]) == ("reconnecting", True)
    assert "1 unreachable" in fleetview("--all", "status", "--summary").stdout
    for words in (("send", "build/api", "go"), ("--host", "build", "turns"), ("hosts",), ("doctor",)):
        assert fleetview(*words).exit_code == 1, words


def test_a_name_goes_to_no_other_host_while_one_that_may_have_it_is_down(add_host, fleetview):
    one, two = add_host("one"), add_host("two")
    one.sim.start("claude", "api")
    two.sim.start("claude", "api")
    assert fleetview("--all", "send", "api", "go").exit_code == 2
    one.proxy.refuse()
    refused = fleetview("--all", "send", "api", "go")
    assert (refused.exit_code, "give two/api" in refused.stderr) == (1, True)
    assert two.json("turns") == []


def test_doctor_says_how_to_mend_the_host_that_it_is_asked_about(build, fleetview):
    build.ssh.revoke_key()
    checked = fleetview("--host", "build", "doctor")
    assert (checked.exit_code, "ssh-copy-id" in checked.stdout) == (1, True)


def test_a_mistyped_host_is_named(here, build, fleetview):
    here.sim.start("claude", "api")
    assert "no host is called 'biuld'; there are local, build" in fleetview("send", "biuld/api", "go").stderr


def test_a_worker_starts_on_the_host_of_the_credential_that_was_picked(build, fleetview):
    build.sim.start("claude", "api")
    picked = fleetview("--all", "pick").stdout.strip()
    assert fleetview.json("start", "claude", "--credential", picked)["host"] == "build"


def test_hosts_warns_of_a_host_that_is_this_machine(here, fleetview):
    here.sim.start("claude", "api")
    here.configure(f"[[hosts]]\nname = 'me'\ncommand = ['{sys.executable}', '-m', 'fleetview']")
    [local, report] = fleetview.json("hosts")
    assert local["warnings"] == []
    assert ["the same tmux server as local" in warning for warning in report["warnings"]] == [True]


def test_a_snapshot_names_a_host_that_is_down(build, fleetview, tmp_path):
    build.proxy.refuse()
    drawn = fleetview("snapshot", tmp_path / "fleet.txt")
    assert (drawn.exit_code, "build cannot be reached" in drawn.stderr) == (0, True)


def test_a_host_may_be_any_command(here, build, fleetview):
    build.sim.start("claude", "api")
    words = ["env", "-i", *(f"{name}={value}" for name, value in build.environment.items())]
    here.configure(f'[[hosts]]\nname = "box"\ncommand = {json.dumps([*words, sys.executable, "-m", "fleetview"])}')
    assert fleetview.json("send", "box/api", "go #short", "--wait")["ref"] == "box/t1"
    assert build.ssh.connections == 0


@pytest.mark.parametrize("command", ["fleetview --read-only serve --stdio", "fleetview serve --stdio --read-only"])
def test_a_forced_command_that_is_read_only_shows_all_and_does_nothing(build, fleetview, command):
    pane = build.sim.start("claude", "api")
    build.ssh.force_command(command)
    assert pane_on(fleetview, "build", "api")["state"] == "idle"
    for words in (("send", "build/api", "typed"), ("quarantine", "build/claude-a"), ("close", "build/api")):
        refusal = fleetview(*words)
        assert (refusal.exit_code, "--read-only" in refusal.stderr) == (2, True)
    assert "typed" not in build.tmux.show(pane)
    assert not (build.home / ".local/state").exists()
    assert fleetview.json("hosts")[1]["read_only"]


def test_work_is_not_placed_on_a_host_that_is_read_only(add_host, fleetview):
    watched, other = add_host("watched"), add_host("other")
    watched.sim.start("claude", "api")
    watched.ssh.force_command("fleetview --read-only serve --stdio")
    other.sim.start("claude", "docs")
    assert fleetview.json("--all", "pick")["host"] == "other"
    assert fleetview.json("--all", "send", "--agent", "claude", "go #short")["host"] == "other"
    assert fleetview.json("--all", "send", "--agent", "claude", "go", "--queue")["host"] == "other"
    assert fleetview("--all", "recover").exit_code == 0


def test_read_only_here_is_read_only_there(build, fleetview):
    build.sim.start("claude", "api")
    assert fleetview("--read-only", "send", "build/api", "go").exit_code == 2
    assert fleetview.json("--read-only", "--all", "status")["panes"]
    assert not (build.home / ".local/state").exists()


def test_a_host_that_is_given_a_server_offers_no_other(build, fleetview, console):
    build.sim.start("claude", "private")
    build.add_server("work").start("claude", "docs")
    build.ssh.force_command("fleetview -L work serve --stdio")
    assert [pane["ref"] for pane in fleetview.json("--all", "status")["panes"]] == ["build/%0"]
    assert fleetview("send", "build/private@default", "go").exit_code == 2
    with pytest.raises(UsageError, match="it has no tmux server default"):
        console().resolve(Ref("private", "build", "default"))


def test_hosts_warns_where_recovery_is_on_and_no_daemon_runs(build, fleetview):
    build.sim.start("claude", "api")
    build.configure("[recovery]\nresume = true")
    [local, report] = fleetview.json("hosts")
    assert (local["warnings"], report["agents"], report["servers"]) == ([], 1, [build.tmux.socket])
    assert ["no daemon runs" in warning for warning in report["warnings"]] == [True]


def test_a_command_that_a_host_suggests_is_one_for_that_host(build, fleetview):
    refusal = fleetview("wait", "build/t9")
    assert "build: there is no turn t9: `fleetview --host build turns` lists them" in refusal.stderr


def test_attach_goes_to_a_pane_on_a_host_and_returns_if_the_link_hangs(here, build):
    build.add_server("work").start("claude", "docs")
    command = shlex.join([sys.executable, "-m", "fleetview", "attach", "build/docs"])
    terminal = here.tmux.spawn("env", f"PATH={os.environ['PATH']}", "sh", "-c", f"{command}; echo back; cat")
    here.tmux.wait_to_show(terminal, "[docs]")
    build.proxy.stall()
    here.tmux.wait_to_show(terminal, "back")


def test_the_python_interface(build):
    build.sim.start("claude", "api")
    with Fleet(all=True) as fleet:
        events = fleet.events()
        assert next(events)["pane"]["ref"] == "build/%0"
        turn = fleet.wait(fleet.send("go #short", agent="claude")["ref"])
        assert next(event["turn"] for event in events if event["type"] == "turn_settled") == turn
        assert [host["state"] for host in fleet.hosts()] == ["live", "live"]
        events.close()
    assert build.ssh.connections == 1
    with pytest.raises(UsageError, match="no host 'biuld'; the nearest: build"):
        Fleet(host="biuld")


def test_the_python_interface_starts_no_daemon_here_for_a_host(build):
    with Fleet(host="build") as fleet, pytest.raises(UsageError, match="its own daemon"):
        fleet.daemon()


def test_doctor_counts_the_agents_of_a_host(build, fleetview):
    build.sim.start("claude", "api")
    wait_for(lambda: "with 1 agent\n" in fleetview("--host", "build", "doctor").stdout)
